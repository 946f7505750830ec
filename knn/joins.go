package knn

import (
	"context"

	"github.com/knnpipe/knnpipe/knn/internal/filter"
	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// JoinSelf is an exact FindSelf of all rows that measures each pair once. It returns nil, at the cost of
// a small sample, where that would not be quicker: for instance where the index rules out many rows.
func (ix *Index) JoinSelf(ctx context.Context, k int) (*Result, error) {
	if err := (Request{K: k}).check(); err != nil {
		return nil, err
	}
	index, filters := (*ix.method.Load()).(*filter.Index)
	if !filters || k >= ix.rows.Rows {
		return nil, nil
	}
	method := &onlyJoin{Index: index}
	t := task{queries: &ix.rows, keys: ix.opts.Keys, k: ix.withSelf(k), self: true, progress: ix.opts.Progress}
	found, err := ix.run(parallel.WithThreads(ctx, ix.opts.Threads), method, t)
	if err != nil || !method.joined {
		return nil, err
	}
	return result.LeaveOut(found, ix.opts.FirstRow, k), nil
}

// onlyJoin is a search method that leaves the queries unanswered unless its index would join them.
type onlyJoin struct {
	*filter.Index
	joined bool
}

func (m *onlyJoin) Search(ctx context.Context, request *search.Request) error {
	pairing, err := m.PairingFor(ctx, request)
	if m.joined = pairing.Width > 0; !m.joined {
		return err
	}
	return m.Paired(pairing).Search(ctx, request)
}
