package knn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// Options configure an Index. The zero value searches by Euclidean distance on all processors.
type Options struct {
	Distance Distance
	// Threads is the most goroutines that one call uses; 0 means GOMAXPROCS.
	Threads int
	// Queries is the expected number of queries over all searches, or 0 if unknown.
	// It decides how much work the index is worth, and never changes an answer.
	Queries int
	// FirstRow is the number of the first reference row, when the rows are a slice of a larger set.
	FirstRow int
	// Progress, if set, is called from the workers with the number of queries that just finished.
	Progress func(queries int)
}

// Index searches a set of reference rows. It is safe for concurrent use.
type Index struct {
	reference view
	opts      Options
	planner   planner

	mu       sync.Mutex
	tree     *tree // nil while a scan is the plan
	searched int   // queries so far

	shortestRow func() float64
}

// New indexes the reference rows, which it does not copy. A bad value gives a *ValueError.
func New(ctx context.Context, reference Matrix, opts Options) (*Index, error) {
	kernels, err := kernel.Pick()
	if err != nil {
		return nil, err
	}
	return newIndex(ctx, reference, opts, kernels, byCost{})
}

func newIndex(ctx context.Context, reference Matrix, opts Options, kernels *kernel.Set, p planner) (*Index, error) {
	switch err := opts.Distance.check(); {
	case err != nil:
		return nil, err
	case reference.Cols() == 0:
		return nil, errors.New("the reference rows have no features")
	case reference.Rows() > math.MaxInt32:
		return nil, fmt.Errorf("an index holds at most %d rows, not %d: search slices and merge them", math.MaxInt32, reference.Rows())
	}
	if opts.Threads <= 0 {
		opts.Threads = runtime.GOMAXPROCS(0)
	}
	ix := &Index{reference: view{reference, kernels, opts.Distance.simplified()}, opts: opts, planner: p}
	ix.shortestRow = sync.OnceValue(ix.reference.shortestRow)
	c := crew{ctx, opts.Threads}
	t, err := ix.treeFor(c, 0)
	if t == nil && err == nil { // building a tree checks the values, and here nothing has
		raw := view{Matrix: reference, kernels: kernels}
		err = raw.eachChunk(c, func() func(int, []float64) { return func(int, []float64) {} })
	}
	if err != nil {
		return nil, reference.explain(err, kernels, false)
	}
	return ix, nil
}

// treeFor returns the tree for some more queries, or nil for a scan.
// It builds the tree once it pays, so too low an Options.Queries costs little.
func (ix *Index) treeFor(c crew, queries int) (*tree, error) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.searched += queries
	expected := max(ix.opts.Queries, ix.searched)
	if ix.opts.Queries <= 0 {
		expected = max(usualQueries, ix.reference.rows/4)
	}
	if ix.tree == nil && ix.reference.rows > 0 {
		t, err := ix.planner.build(c, &ix.reference, expected)
		if t == nil || err != nil {
			return nil, err
		}
		for _, g := range t.groups {
			g.first = int64(ix.opts.FirstRow)
		}
		ix.tree = t
	}
	return ix.tree, nil
}

// IndexBytes is an upper estimate of the memory that an index adds to its matrix, while it is built too.
func IndexBytes(rows, cols int) int64 {
	// A row has a byte a column, as much again for its share of the sample and the boxes, and a slot.
	stride := int64(kernel.Stride(cols))
	perRow, fixed := 2*stride+80, 256*stride+4<<20
	if cols >= minProjectedCols { // or its sketch and its projection
		perRow = max(perRow, stride+10*int64(mostProjected(cols))+140)
		fixed += 4 * 8 * min(int64(rows)*stride, sampleValues)
	}
	return int64(rows)*perRow + fixed
}

// Method names the search method that the planner chose, and the kernel.
func (ix *Index) Method() string {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	method := "scan"
	if t := ix.tree; t != nil {
		method = "byte filter"
		if t.projection != nil {
			method += " on " + t.projection.name
		}
		if len(t.leaves) > 1 {
			method += fmt.Sprintf(" in a tree of %d leaves", len(t.leaves))
		}
	}
	return method + " (" + ix.reference.kernels.Name + ")"
}

// Search finds the k nearest reference rows of each query; all of them, if there are fewer.
// Queries are scaled by their own Matrix, not by the reference's. A bad value gives a *ValueError.
func (ix *Index) Search(ctx context.Context, queries Matrix, k int) (*Result, error) {
	if err := checkK(k); err != nil {
		return nil, err
	}
	if queries.Rows() > 0 && queries.Cols() != ix.reference.Cols() {
		return nil, fmt.Errorf("the queries have %d features, and the reference rows %d", queries.Cols(), ix.reference.Cols())
	}
	return ix.search(ctx, queries, k, nil)
}

// SearchSelf takes reference rows [from, to) as the queries. Each is left out of its own
// neighbours by position, and its duplicates are not.
func (ix *Index) SearchSelf(ctx context.Context, from, to, k int) (*Result, error) {
	return ix.SearchSelfRescaled(ctx, from, to, k, nil)
}

// SearchSelfRescaled is SearchSelf for leave-one-out with a scaler. The index is on the rows as
// scaled by a fit of them all. refit fills in the scaling learned without one row (a position in
// the reference Matrix), and that row's distances are those under its own scaling of the stored
// values. refit is called from several goroutines, and at least once for each row.
func (ix *Index) SearchSelfRescaled(ctx context.Context, from, to, k int, refit func(row int, shift, spread []float64)) (*Result, error) {
	if err := checkK(k); err != nil {
		return nil, err
	}
	if from < 0 || to < from || to > ix.reference.rows {
		return nil, fmt.Errorf("rows [%d, %d) are not among the %d reference rows", from, to, ix.reference.rows)
	}
	var refitQuery func(int, []float64, []float64)
	if refit != nil {
		refitQuery = func(query int, shift, spread []float64) { refit(from+query, shift, spread) }
	}
	// A row is at distance 0 from itself, so it is among its own k+1 nearest or tied with them.
	r, err := ix.search(ctx, ix.reference.Slice(from, to), min(k, math.MaxInt-1)+1, refitQuery)
	if err != nil {
		return nil, err
	}
	return r.Without(ix.opts.FirstRow + from), nil
}

func checkK(k int) error {
	if k < 1 {
		return fmt.Errorf("k is %d, and must be at least 1", k)
	}
	return nil
}
