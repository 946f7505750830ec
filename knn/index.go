package knn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/knnpipe/knnpipe/knn/internal/cells"
	"github.com/knnpipe/knnpipe/knn/internal/collect"
	"github.com/knnpipe/knnpipe/knn/internal/distance"
	"github.com/knnpipe/knnpipe/knn/internal/indicators"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/projection"
	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/knn/internal/scan"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/knn/internal/sparse"
	"github.com/knnpipe/knnpipe/knn/internal/tree"
	"github.com/knnpipe/knnpipe/knn/internal/within"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// methods lists the search methods. An index takes the first that suits its workload; the last suits any.
// It tries those before it again as queries add up, so those that differ only in the rows they suit count as one.
var methods = []search.Builder{search.First(within.Build, sparse.Build, indicators.Builder(false), tree.Build), scan.Build}

// usualQueries stands in when the number of queries is unknown.
const usualQueries = 10_000

// usualMatches stands in for k where every row within a radius is wanted.
const usualMatches = 24

// Options configure an Index. The zero value searches by Euclidean distance on all processors.
type Options struct {
	Distance Distance
	// Levels has, for Gower, each column's number of categories, or 0 for a number. A category is a whole
	// code, and one that the reference rows lack may have any other. Nil means that all columns are numbers.
	Levels []int
	// Keys are those of the reference rows, which the caller must not change. With any, searches are exact.
	Keys Keys
	// Threads is the most goroutines that one call uses; 0 means GOMAXPROCS. A lower limit
	// that parallel.WithThreads put in the call's context holds too.
	Threads int
	// Queries is the expected number of queries over all searches, or 0 if unknown.
	// It decides how much work the index is worth, and never changes an exact answer.
	Queries int
	// InRange says that the caller has checked that every reference value is within MaxValue, which saves a search
	// of a few queries one pass over them.
	InRange bool
	// FirstRow is the number of the first reference row, when the rows are a slice of a larger set.
	FirstRow int
	// Progress, if set, is called from the workers with the number of queries that just finished.
	Progress func(queries int)

	// Recall, if it is between 0 and 1, lets a search miss neighbours to save time: at least this share of
	// the rows that it returns are no farther than the true k-th. Each search measures that on a sample of
	// its own queries, so it pays only for many thousands at a time. Other searches stay exact.
	Recall float64
	// Centers, if set, is what FitCenters gave for the same rows and distance. It saves clustering them again.
	Centers *matrix.Matrix
	// Tally, if set, adds up what the searches with a Recall measured.
	Tally *RecallTally
}

// Index searches a set of reference rows. It is safe for concurrent use.
type Index struct {
	rows        matrix.Matrix
	reference   *points.View
	opts        Options
	shortestRow func() float64
	method      atomic.Pointer[search.Method]
	cells       *cells.Planner // nil if every search is exact
	approximate atomic.Pointer[search.Method]
	methods     []search.Builder
	unprojected atomic.Bool // set once a projection has proved too loose

	planning chan struct{}    // a lock on cells and the fields below, which a cancelled search need not wait for
	better   []search.Builder // the methods that are listed before the one in use
	searched int              // queries so far
}

// New indexes the reference rows, which it does not copy. A bad value gives a *ValueError.
func New(ctx context.Context, reference *matrix.Matrix, opts Options) (*Index, error) {
	kernels, err := kernel.Pick()
	if err != nil {
		return nil, err
	}
	return newIndex(ctx, reference, opts, kernels, methods)
}

func newIndex(ctx context.Context, reference *matrix.Matrix, opts Options, kernels *kernel.Set, methods []search.Builder) (*Index, error) {
	view, err := newView(reference, opts, kernels)
	if err != nil {
		return nil, err
	}
	ix := &Index{
		rows: *reference, reference: view, opts: opts, shortestRow: sync.OnceValue(view.ShortestRow),
		planning: make(chan struct{}, 1), methods: methods, better: methods,
	}
	if ix.cells, err = newPlanner(view, opts); err != nil {
		return nil, err
	}
	if err := ix.plan(parallel.WithThreads(ctx, opts.Threads), 0); err != nil {
		return nil, explain(err, view, false)
	}
	return ix, nil
}

func newView(reference *matrix.Matrix, opts Options, kernels *kernel.Set) (*points.View, error) {
	switch err := checkShape(reference); {
	case err != nil:
		return nil, err
	case reference.Cols == 0:
		return nil, errors.New("the reference rows have no features")
	case reference.Rows > math.MaxInt32:
		return nil, fmt.Errorf("an index holds at most %d rows, not %d: search slices and merge them", math.MaxInt32, reference.Rows)
	}
	metric, err := distance.NewMetric(opts.Distance, kernels, distance.Columns{Count: reference.Cols, Levels: opts.Levels})
	if err = cmp.Or(err, checkKeys(opts.Keys, opts.Keys, reference.Rows)); err != nil {
		return nil, err
	}
	view := points.NewView(reference, kernels, metric)
	view.First, view.Keys = opts.FirstRow, opts.Keys
	return view, nil
}

// plan counts some more queries, and moves to a better method once that pays, so too low an
// Options.Queries costs little.
func (ix *Index) plan(ctx context.Context, queries int) error {
	return ix.whilePlanning(ctx, func() error { return ix.improve(ctx, queries) })
}

func (ix *Index) whilePlanning(ctx context.Context, do func() error) error {
	select {
	case ix.planning <- struct{}{}:
		defer func() { <-ix.planning }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return do()
}

func (ix *Index) improve(ctx context.Context, queries int) error {
	ix.searched += queries
	workload := search.Workload{Reference: ix.reference, Queries: max(ix.opts.Queries, ix.searched), InRange: ix.opts.InRange, Unprojected: ix.unprojected.Load()}
	if ix.opts.Queries <= 0 {
		workload.Queries = max(usualQueries, ix.reference.Rows/4)
	}
	for i, build := range ix.better {
		if method, err := build(ctx, workload); err != nil {
			return err
		} else if method != nil {
			ix.method.Store(&method)
			ix.better = ix.better[:i]
			break
		}
	}
	return nil
}

// IndexBytes is an upper estimate of the memory that an index adds to its matrix, while it is built too.
func IndexBytes(rows, cols int) int64 {
	// A row has a byte a column, as much again for its share of the sample and the boxes, and an id.
	stride := int64(kernel.Stride(cols))
	projected, fitting := projection.MostBytes(rows, cols)
	return int64(rows)*max(2*stride+80, projected) + 256*stride + 4<<20 + fitting
}

// KeysBytes is an upper estimate of the memory that Options.Keys add to IndexBytes.
func KeysBytes(rows, cols int) int64 {
	// A row has a time, two numbers of its group and a place in its order. Small groups have more boxes and padding.
	return int64(rows) * (32 + int64(kernel.Stride(cols)))
}

// Method names the search method in use, or the approximate one if any search took it, and the kernels.
func (ix *Index) Method() string {
	return fmt.Sprintf("%s (%s)", *cmp.Or(ix.approximate.Load(), ix.method.Load()), ix.reference.Kernels.Name)
}

// task is what one search is asked for.
type task struct {
	queries      *matrix.Matrix
	keys         Keys
	k            int
	radius       *float64
	limits       []float64 // if set, a further radius for each query
	maxBytes     int64
	mayGiveUp    bool // as in search.Request
	self         bool // the queries are reference rows, and each is one of its own k
	from         int  // the first of those rows
	refit        func(query int, shift, spread []float64) (fills []float64)
	placeholders []Placeholder
	newCollector func(collect.Block) collect.Collector // nil for the one that suits k
	progress     func(queries int)
	work         func(work float64)
}

func (ix *Index) search(ctx context.Context, t task) (r *Result, err error) {
	ctx, t.progress = parallel.WithThreads(ctx, ix.opts.Threads), ix.opts.Progress
	if err := ix.plan(ctx, t.queries.Rows); err != nil {
		return nil, err
	}
	switch {
	case ix.cells == nil:
		r, err = ix.runExact(ctx, t)
	case t.radius != nil || t.limits != nil || points.Restrict(&t.keys):
		ix.opts.Tally.add(t.queries.Rows, 0, 1)
		r, err = ix.runExact(ctx, t)
	default:
		r, err = ix.runWithRecall(ctx, *ix.method.Load(), t)
	}
	return r, explain(err, ix.view(t.queries), true)
}

func (ix *Index) view(queries *matrix.Matrix) *points.View {
	return points.NewView(queries, ix.reference.Kernels, ix.reference.Metric)
}

func (ix *Index) run(ctx context.Context, method search.Method, t task) (*Result, error) {
	reference := ix.reference
	request := &search.Request{
		Reference: reference, Queries: ix.view(t.queries), Self: t.self, From: t.from, K: max(1, min(t.k, reference.Rows)),
		Result: result.NewBuilder(t.k, t.queries.Rows, reference.First, reference.Rows, method.Duplicates()),
		Limits: t.limits, MayGiveUp: t.mayGiveUp, Progress: t.progress, Work: t.work, Refit: t.refit, Placeholders: t.placeholders, ShortestRow: ix.shortestRow,
	}
	if request.Queries.Keys = t.keys; t.queries.Rows > 1 {
		request.Result.MaxBytes = t.maxBytes
	}
	block := collect.Block{K: request.K, Limit: math.Inf(1), Duplicates: method.Duplicates(), Kernels: reference.Kernels}
	if t.radius != nil {
		block.Limit = result.TiedWith(*t.radius)
	}
	newCollector := t.newCollector
	if newCollector == nil && t.k >= reference.Rows {
		newCollector, request.Fixed, request.K = collect.All, true, min(request.K, usualMatches)
	} else if newCollector == nil {
		newCollector = collect.Nearest
	}
	request.NewCollector = func(queries int) collect.Collector {
		own := block
		own.Slots = queries
		return newCollector(own)
	}
	if request.Progress == nil {
		request.Progress = func(int) {}
	}
	if err := cmp.Or(method.Search(ctx, request), ctx.Err()); err != nil {
		return nil, err
	}
	return request.Result.Finish(), nil
}
