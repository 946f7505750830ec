package knn

import (
	"context"

	"github.com/knnpipe/knnpipe/knn/internal/filter"
	"github.com/knnpipe/knnpipe/knn/internal/search"
)

// JoinsSelf reports whether an exact search of all rows for their k nearest would measure each pair once. It does
// where a sample shows that the index rules out few rows.
func (ix *Index) JoinsSelf(ctx context.Context, k int) (bool, error) {
	index, filters := (*ix.method.Load()).(*filter.Index)
	if !filters || k >= ix.rows.Rows {
		return false, nil
	}
	probe := &joinProbe{Index: index}
	_, err := ix.run(ctx, probe, task{queries: &ix.rows, keys: ix.opts.Keys, k: ix.withSelf(k), self: true})
	return probe.joins, err
}

// joinProbe is a search method that only asks how its index would search.
type joinProbe struct {
	*filter.Index
	joins bool
}

func (p *joinProbe) Search(ctx context.Context, request *search.Request) error {
	pairing, err := p.PairingFor(ctx, request)
	p.joins = pairing.Width > 0
	return err
}
