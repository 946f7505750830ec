package knn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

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
	space
	reference Matrix
	opts      Options
}

var errBadValue = errors.New("a value is not finite")

// New indexes the reference rows, which it does not copy. A bad value gives a *ValueError.
func New(ctx context.Context, reference Matrix, opts Options) (*Index, error) {
	if err := opts.Distance.check(); err != nil {
		return nil, err
	}
	if reference.Cols() == 0 {
		return nil, errors.New("the reference rows have no features")
	}
	if opts.Threads <= 0 {
		opts.Threads = runtime.GOMAXPROCS(0)
	}
	kernels := kernel.Go
	if err := reference.firstBadValue(kernels, false); !errors.Is(err, errBadValue) {
		return nil, err
	}
	return &Index{space: newSpace(kernels, opts.Distance.simplified(), reference.Cols()), reference: reference, opts: opts}, ctx.Err()
}

// IndexBytes is an upper estimate of the memory that an index adds to its matrix, while it is built too.
func IndexBytes(rows, cols int) int64 { return int64(rows)*int64(2*cols+48) + 32<<20 }

// Method names the search method and the kernel that the index uses.
func (ix *Index) Method() string { return "scan (" + ix.kernels.Name + ")" }

// Search finds the k nearest reference rows of each query; all of them, if there are fewer.
// Queries are scaled by their own Matrix, not by the reference's.
func (ix *Index) Search(ctx context.Context, queries Matrix, k int) (*Result, error) {
	return ix.search(ctx, queries, k, nil)
}

// SearchSelf takes reference rows [from, to) as the queries. Each is left out of its own
// neighbours by position, and its duplicates are not.
func (ix *Index) SearchSelf(ctx context.Context, from, to, k int) (*Result, error) {
	return ix.SearchSelfRescaled(ctx, from, to, k, nil)
}

// SearchSelfRescaled is SearchSelf for leave-one-out with a scaler.
func (ix *Index) SearchSelfRescaled(ctx context.Context, from, to, k int, refit func(row int, shift, spread []float64)) (*Result, error) {
	var own func(int, []float64, []float64)
	if refit != nil {
		own = func(q int, shift, spread []float64) { refit(from+q, shift, spread) }
	}
	r, err := ix.search(ctx, ix.reference.Slice(from, to), k+1, own)
	if err != nil {
		return nil, err
	}
	return r.Without(ix.opts.FirstRow + from), nil
}

func (ix *Index) search(ctx context.Context, queries Matrix, k int, refit func(int, []float64, []float64)) (*Result, error) {
	if k < 1 || queries.Cols() != ix.reference.Cols() {
		return nil, fmt.Errorf("cannot search %d features for %d neighbours", queries.Cols(), k)
	}
	if err := queries.firstBadValue(ix.kernels, true); !errors.Is(err, errBadValue) {
		return nil, err
	}
	r := &Result{k: k, hits: make([][]hit, queries.Rows()), self: noRow}
	var next atomic.Int64
	var wg sync.WaitGroup
	for range ix.opts.Threads {
		wg.Go(func() {
			for q := int(next.Add(1) - 1); q < r.Len() && ctx.Err() == nil; q = int(next.Add(1) - 1) {
				from, to := queries, ix.reference
				if refit != nil {
					shift, spread := make([]float64, to.Cols()), make([]float64, to.Cols())
					refit(q, shift, spread)
					from, to = from.Scaled(shift, spread), to.Scaled(shift, spread)
				}
				r.hits[q] = ix.scan(from, q, to, k)
				if ix.opts.Progress != nil {
					ix.opts.Progress(1)
				}
			}
		})
	}
	wg.Wait()
	return r, ctx.Err()
}

func (ix *Index) scan(queries Matrix, q int, reference Matrix, k int) []hit {
	query, point, distance := make([]float64, ix.stride), make([]float64, ix.stride), []float64{0}
	rows := []int32{int32(q)}
	ix.load(query, &queries.src, rows)
	n, limit := neighborhood{self: noRow}, math.Inf(1)
	for row := range reference.Rows() {
		rows[0] = int32(row)
		ix.load(point, &reference.src, rows)
		if ix.measure(distance, query, point); distance[0] > limit {
			continue
		}
		at, _ := slices.BinarySearchFunc(n.hits, distance[0], func(h hit, d float64) int { return cmp.Compare(h.distance, d) })
		n.hits = slices.Insert(n.hits, at, hit{distance[0], int64(ix.opts.FirstRow + row)})
		if len(n.hits) >= k {
			limit = tiedWith(n.hits[k-1].distance)
			n.hits = n.hits[:n.through(k, limit)]
		}
	}
	return n.hits
}
