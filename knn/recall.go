package knn

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/cells"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// RecallTally adds up what searches measured of their recall. It is safe for concurrent use.
type RecallTally struct {
	mu               sync.Mutex
	queries, sampled int
	missed           int64 // in thousandths of a query, so that the order of the searches does not matter
}

func (t *RecallTally) add(queries, sampled int, recall float64) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queries, t.sampled = t.queries+queries, t.sampled+sampled
	t.missed += int64(math.Round(1000 * (1 - recall) * float64(queries)))
}

// Measured returns the recall over all the queries so far, and how many of them it was measured on.
// While every search has been exact, those are 1 and 0.
func (t *RecallTally) Measured() (recall float64, queries int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return 1 - float64(t.missed)/1000/float64(max(1, t.queries)), t.sampled
}

// FitCenters clusters the reference rows for Options.Centers, by opts.Distance. It returns nil for rows that are
// always searched exactly, and for a distance that gives its points other columns than the rows have.
func FitCenters(ctx context.Context, reference *matrix.Matrix, opts Options) (*matrix.Matrix, error) {
	kernels, err := kernel.Pick()
	if err != nil {
		return nil, err
	}
	view, err := newView(reference, opts, kernels)
	if err != nil || !suitsCells(view) || view.Metric.Expansion != nil {
		return nil, err
	}
	centers, err := cells.Fit(parallel.WithThreads(ctx, opts.Threads), view, cells.Count(view.Rows))
	return centers, explain(err, view, false)
}

// RecallBytes is an upper estimate of the memory that Options.Recall adds to IndexBytes.
func RecallBytes(rows, cols int) int64 {
	// A row has a byte a column, an id and a home. A cell has a few copies of its centre, and the workers larger blocks.
	stride := int64(kernel.Stride(cols))
	return int64(rows)*(stride+24) + int64(cells.Count(rows))*96*stride + 64<<20
}

func suitsCells(reference *points.View) bool {
	const fewestRows = 2048
	return reference.Rows >= fewestRows && reference.Cols <= kernel.MaxCols
}

// newPlanner returns nil if every search is to be exact.
func newPlanner(reference *points.View, opts Options) (*cells.Planner, error) {
	if !(opts.Recall >= 0 && opts.Recall <= 1) {
		return nil, fmt.Errorf("the recall is %g, and must be a share from 0 to 1", opts.Recall)
	}
	if opts.Recall == 0 || opts.Recall == 1 || !suitsCells(reference) {
		return nil, nil
	}
	if c := opts.Centers; c != nil && (checkShape(c) != nil || c.Cols != reference.Cols || c.Rows < 1 || c.Rows > cells.MostCells) {
		return nil, fmt.Errorf("%d centres of %d features are not those of the reference rows", c.Rows, c.Cols)
	}
	return &cells.Planner{Reference: reference, Recall: opts.Recall, Centers: opts.Centers}, nil
}

// runWithRecall searches a sample of the queries exactly, and then all of them by the quicker method.
func (ix *Index) runWithRecall(ctx context.Context, exact search.Method, t task) (*Result, error) {
	s := &sampler{ix: ix, exact: exact, task: t}
	s.K, s.Of, s.Whole = t.k, t.queries.Rows, t.self && t.queries.Rows == ix.reference.Rows
	method, err := s.choose(ctx)
	if err != nil {
		return nil, err
	}
	if method != nil {
		ix.approximate.Store(&method)
		r, err := ix.run(ctx, method, t)
		if err != nil {
			return nil, err
		}
		if recall := s.recall(r); recall >= ix.opts.Recall {
			ix.opts.Tally.add(s.Of, s.Size, recall)
			return r, nil
		}
		// The cells were enough for the sample, so the codes misled a join.
		if err := ix.plan(ctx, 0); err != nil {
			return nil, err
		}
		t.progress = nil
	}
	ix.opts.Tally.add(s.Of, 0, 1)
	return ix.runExact(ctx, t)
}

// sampler finds the true neighbours of some of a task's queries.
type sampler struct {
	cells.Sample
	ix     *Index
	exact  search.Method
	task   task
	picked []int     // in random order, so that the first few are a sample too
	limits []float64 // the distance of each one's k-th neighbour
	works  []float64
}

// choose returns the approximate method for the task, or nil if the exact one is as quick.
func (s *sampler) choose(ctx context.Context) (search.Method, error) {
	// These keep what is spent on samples small, where the search turns out to be exact.
	const queriesPerSample, queriesPerPilot, rowsPerNeighbor = 3, 32, 64
	ix := s.ix
	least, most := cells.SampleSizes(s.Of, ix.opts.Recall)
	if s.K > ix.reference.Rows/rowsPerNeighbor || least == s.Of ||
		!ix.cells.Always && s.Of < max(queriesPerSample*least, queriesPerPilot*cells.PilotSize) {
		return nil, nil
	}
	for _, query := range points.Spread(s.Of, most) {
		s.picked = append(s.picked, int(query))
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(most, func(i, j int) { s.picked[i], s.picked[j] = s.picked[j], s.picked[i] })
	if err := s.extend(ctx, cells.PilotSize, cells.PilotSize/2); err != nil {
		return nil, err
	}
	var method search.Method
	err := ix.whilePlanning(ctx, func() error {
		size, err := ix.cells.SampleSize(ctx, &s.Sample, max(ix.opts.Queries, ix.searched))
		if size == 0 || err != nil {
			return err
		}
		if err = s.extend(ctx, size, cells.PilotSize); err != nil {
			return err
		}
		if method, err = ix.cells.Method(ctx, &s.Sample); method != nil && s.Whole && ix.searched == s.Of {
			s.exact = nil // an index whose first search is a self-join seldom has another
			return ix.dropMethod(ctx)
		}
		return err
	})
	return method, err
}

// neighbors is how many rows count towards a query's recall. A reference row finds itself for nothing.
func (s *sampler) neighbors() int {
	if s.task.self {
		return s.task.k - 1
	}
	return s.task.k
}

// extend searches the sampled queries up to number to. Each piece of them has one thread, so that the
// count of its work does not depend on how many there are.
func (s *sampler) extend(ctx context.Context, to, pieceRows int) error {
	done, k, sample := s.Size, s.neighbors(), s.task.queries.Take(s.picked[:to])
	s.Queries, s.Size = s.ix.view(sample), to
	s.limits, s.Neighbors = append(s.limits, make([]float64, to-done)...), append(s.Neighbors, make([]int32, (to-done)*k)...)
	works := make([]float64, (to-done+pieceRows-1)/pieceRows)
	err := parallel.Each(ctx, len(works), func(piece int) error {
		t, from := s.task, done+piece*pieceRows
		t.queries, t.self = sample.Slice(from, min(from+pieceRows, to)), false
		t.progress, t.work = nil, func(work float64) { works[piece] += work }
		if t.refit != nil {
			t.refit = func(query int, shift, spread []float64) []float64 {
				return s.task.refit(s.picked[from+query], shift, spread)
			}
		}
		r, err := s.ix.run(parallel.WithThreads(ctx, 1), s.exact, t)
		if err != nil {
			return err
		}
		rows, distances := make([]int64, t.k), make([]float64, t.k)
		for query := range t.queries.Rows {
			r.Neighbors(query, rows, distances)
			s.limits[from+query] = distances[t.k-1]
			for i, row := range rows[t.k-k:] {
				s.Neighbors[(from+query)*k+i] = int32(row - int64(s.ix.reference.First))
			}
		}
		return nil
	})
	s.works = append(s.works, works...)
	s.Work = floats.Sum(s.works) / float64(to)
	return err
}

// recall returns the share of the sampled queries' rows in a result that are no farther than the true k-th.
func (s *sampler) recall(r *Result) float64 {
	k, found := s.task.k, 0
	rows, distances := make([]int64, k), make([]float64, k)
	for i, query := range s.picked[:s.Size] {
		r.Neighbors(query, rows, distances)
		found += floats.Count(func(d float64) bool { return d <= result.TiedWith(s.limits[i]) }, distances[k-s.neighbors():])
	}
	return float64(found) / float64(s.Size*s.neighbors())
}
