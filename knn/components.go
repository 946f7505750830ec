package knn

import (
	"context"
	"errors"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/pipeline/indices"
)

// Components returns, for each reference row, the lowest position among the rows that are joined to it
// by steps of at most radius, itself included. Steps stay inside the groups of Keys.Within. The index must
// have no other keys.
//
// The pairs within the radius can be far too many to list, so this follows Borůvka: each row joins its few
// nearest, and only the rows that may have more look again, outside their own component.
func (ix *Index) Components(ctx context.Context, radius float64) ([]int32, error) {
	if keys := ix.opts.Keys; keys.Before != nil || keys.Apart != nil {
		return nil, errors.New("components need an index with no keys but Within")
	}
	sets, rows := make(disjointSets, ix.rows.Rows), make([]int, ix.rows.Rows)
	for row := range sets {
		sets[row], rows[row] = int32(row), row
	}
	for round := ix; ; {
		var err error
		if rows, err = round.joinNearest(ctx, radius, sets, rows); err != nil {
			return nil, err
		}
		// A step that is still missing has both its ends among these rows.
		opts := Options{Distance: ix.opts.Distance, Levels: ix.opts.Levels, Threads: ix.opts.Threads, Queries: len(rows)}
		opts.Keys = ix.opts.Keys.Take(rows)
		opts.Keys.Apart = indices.Take(sets.flattened(), rows)
		if !slices.ContainsFunc(opts.Keys.Apart, func(set int32) bool { return set != opts.Keys.Apart[0] }) {
			return sets, nil
		}
		if round, err = New(ctx, ix.rows.Take(rows), opts); err != nil {
			return nil, err
		}
	}
}

// joinNearest joins the set of each of the index's rows, which rows name, with those of its nearest within
// radius. It returns the rows that may have more, and only the first of those that are equal.
func (ix *Index) joinNearest(ctx context.Context, radius float64, sets disjointSets, rows []int) (unfinished []int, _ error) {
	const k, maxBytes = 8, 32 << 20
	search := func(from, to int) (*Result, error) {
		return ix.FindSelf(ctx, from, to, Request{K: k, Radius: &radius, MaxBytes: maxBytes})
	}
	first, joined := int64(ix.opts.FirstRow), map[*result.Group]bool{}
	for batch, err := range Batches(len(rows), maxBytes, search) {
		if err != nil {
			return nil, err
		}
		for query, row := range rows[batch.From:batch.To] {
			n, repeated := result.Of(batch.Result, query), false
			for _, h := range n.Hits {
				whole := true
				if h.ID < 0 && n.Groups[^h.ID].Repeats() { // duplicates, which need joining with each other only once
					g := n.Groups[^h.ID]
					whole, joined[g] = !joined[g], true
					repeated = repeated || g.Holds(n.Self) && g.First+int64(g.Rows[0]) != n.Self
				}
				n.EachRow(h, func(other int64) bool {
					sets.join(int32(row), int32(rows[other-first]))
					return whole
				})
			}
			if !repeated && batch.Result.Count(query, k) == k {
				unfinished = append(unfinished, row)
			}
		}
	}
	return unfinished, nil
}

// disjointSets has a parent for each row. That is never a later row, so a set's root is its lowest.
type disjointSets []int32

func (s disjointSets) root(row int32) int32 {
	for s[row] != row {
		s[row] = s[s[row]]
		row = s[row]
	}
	return row
}

func (s disjointSets) join(a, b int32) {
	a, b = s.root(a), s.root(b)
	s[max(a, b)] = min(a, b)
}

// flattened makes each row's parent its root.
func (s disjointSets) flattened() []int32 {
	for row, parent := range s {
		s[row] = s[parent]
	}
	return s
}
