package knn

import (
	"context"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// search is one call's work, shared by its workers.
type search struct {
	crew
	ix      *Index
	tree    *tree // nil for a scan
	queries view
	k       int // at most the number of reference rows
	refit   func(query int, shift, spread []float64)
	result  *Result
}

func (ix *Index) search(ctx context.Context, queries Matrix, k int, refit func(int, []float64, []float64)) (*Result, error) {
	s := &search{
		crew: crew{ctx, ix.opts.Threads}, ix: ix, k: max(1, min(k, ix.reference.rows)), refit: refit,
		queries: view{queries, ix.reference.kernels, ix.reference.distance},
		result:  &Result{k: k, hits: make([][]hit, queries.rows), self: noRow},
	}
	var err error
	if s.tree, err = ix.treeFor(s.crew, queries.rows); err != nil {
		return nil, err
	}
	run, batch := s.scan, scanQueries
	if s.tree != nil {
		run, batch = s.walk, 1<<20
		if s.tree.projection != nil {
			batch = 1 << 14 // their projections are held
		}
		s.result.groups = s.tree.groups
	}
	for from := 0; from < queries.rows; from += batch {
		if err := run(from, min(from+batch, queries.rows)); err != nil {
			return nil, queries.explain(err, s.queries.kernels, true)
		}
	}
	return s.result, ctx.Err()
}

func (s *search) finished(queries int) {
	if s.ix.opts.Progress != nil {
		s.ix.opts.Progress(queries)
	}
}

// walk takes queries [from, to) through the tree, in blocks of queries that are near each other.
func (s *search) walk(from, to int) error {
	batch := s.queries
	batch.Matrix = batch.Slice(from, to)
	points, err := s.tree.place(s.crew, &batch)
	if err != nil {
		return err
	}
	order, starts, err := s.tree.sortByLeaf(s.crew, points.view)
	if err != nil {
		return err
	}
	cuts := s.cutBlocks(len(order))
	return s.each(len(cuts)-1, func() func(int) error {
		w := newWalker(s, cuts[1])
		return func(block int) error {
			first, rows := cuts[block], order[cuts[block]:cuts[block+1]]
			if err := w.start(&batch, from, rows); err != nil {
				return err
			}
			home, _ := slices.BinarySearch(starts, first+1)
			for i := range rows {
				for starts[home] <= first+i {
					home++
				}
				w.queries[i].home = int32(home - 1)
			}
			if err := w.run(points, rows); err != nil {
				return err
			}
			for i, row := range rows {
				s.result.hits[from+int(row)] = w.arena.clone(w.queries[i].best, len(order)-first-i-1)
			}
			s.finished(len(rows))
			return nil
		}
	})
}

// cutBlocks returns where blocks start and end. A large block shares each leaf among many queries;
// blocks shrink towards the end, so that the workers finish together.
func (s *search) cutBlocks(queries int) []int {
	largest := max(min(384, 1<<19/s.queries.stride(), 1<<18/s.k), kernel.Tile)
	cuts := []int{0}
	for done := 0; done < queries; {
		size := max((queries-done)/(2*s.threads-1), min(8*kernel.Tile, queries/s.threads), 1)
		done = min(done+roundUp(min(size, largest), kernel.Tile), queries)
		cuts = append(cuts, done)
	}
	return cuts
}

// scan measures queries [from, to) against every row. They are few, so the workers share the rows.
func (s *search) scan(from, to int) error {
	reference := &s.ix.reference
	parts := make([]*Result, max(1, min(s.threads, reference.rows*reference.stride()>>14)))
	err := s.each(len(parts), func() func(int) error {
		v := newVerifier(s, to-from)
		return func(part int) (err error) {
			if err := v.start(&s.queries, 0, slices.Clone(v.span(from, to))); err != nil {
				return err
			}
			parts[part], err = v.scan(part*reference.rows/len(parts), (part+1)*reference.rows/len(parts))
			return err
		}
	})
	if err != nil {
		return err
	}
	copy(s.result.hits[from:], Merge(s.k, parts...).hits)
	s.finished(to - from)
	return nil
}
