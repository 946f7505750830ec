package knn

import (
	"context"
	"errors"
	"slices"
	"sync"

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

	mu     sync.Mutex
	crowds []*group // numbered after the tree's groups
}

func (ix *Index) search(ctx context.Context, queries Matrix, k int, refit func(int, []float64, []float64)) (*Result, error) {
	s := &search{
		crew: crew{ctx, ix.opts.Threads}, ix: ix, k: max(1, min(k, ix.reference.rows)), refit: refit,
		queries: view{queries, ix.reference.kernels, ix.reference.distance},
		result:  newResult(k, queries.rows),
	}
	var err error
	if s.tree, err = ix.treeFor(s.crew, queries.rows); err != nil {
		return nil, err
	}
	run, size := s.scan, scanQueries
	if s.tree != nil {
		run, size = s.walk, 1<<20
		if s.tree.projection != nil {
			size = min(1<<14, 1<<24/queries.stride()) // their projections and sketches are held
		}
		s.result.groups = s.tree.groups
	}
	for from := 0; from < queries.rows; from += size {
		if err := run(from, min(from+size, queries.rows)); err != nil {
			return nil, queries.explain(err, s.queries.kernels, true)
		}
	}
	s.result.groups = append(slices.Clip(s.result.groups), s.crowds...)
	return s.result, ctx.Err()
}

func (s *search) finished(queries int) {
	if s.ix.opts.Progress != nil {
		s.ix.opts.Progress(queries)
	}
}

// batch is some consecutive queries, sorted by the leaf that they fall in.
type batch struct {
	view
	first  int // the number of its first query in the search
	places placed
	order  []int32
	starts []int // of each leaf's queries in order
}

// walk takes queries [from, to) through the tree, in blocks of queries that are near each other.
func (s *search) walk(from, to int) (err error) {
	b := &batch{view: s.queries, first: from}
	b.Matrix = b.Slice(from, to)
	if b.places, err = s.tree.place(s.crew, &b.view, false); err != nil {
		return err
	}
	if b.order, b.starts, err = s.tree.sortByLeaf(s.crew, b.places.view); err != nil {
		return err
	}
	cuts := s.cutBlocks(len(b.order))
	return s.each(len(cuts)-1, func() func(int) error {
		w, size := newWalker(s, b, cuts[1]), cuts[1]
		return func(block int) error {
			for from, end := cuts[block], cuts[block+1]; from < end; {
				to := min(from+size, end)
				switch err := w.run(from, to); {
				case errors.Is(err, errCrowded):
					size = max((to-from)/4, 1)
				case err != nil:
					return err
				default:
					s.finished(to - from)
					from, size = to, min(size+size/4*oneIf(w.held < mostHeld/4)+1, cuts[1])
				}
			}
			return nil
		}
	})
}

// cutBlocks returns where blocks start and end. A large block shares each leaf among many queries;
// blocks shrink towards the end, so that the workers finish together.
func (s *search) cutBlocks(queries int) []int {
	largest := max(min(768, 1<<19/s.queries.stride(), 1<<18/s.k), kernel.Tile)
	cuts := []int{0}
	for done := 0; done < queries; {
		size := max((queries-done)/(2*s.threads-1), min(8*kernel.Tile, queries/s.threads), 1)
		done = min(done+roundUp(min(size, largest), kernel.Tile), queries)
		cuts = append(cuts, done)
	}
	return cuts
}
