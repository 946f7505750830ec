package knn

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// Keys decide which rows may be a query's neighbours: those of its own group (Within), those that are
// earlier (Before), those of other groups (Apart), or any of these together. See [points.Keys].
type Keys = points.Keys

// All is a k that takes every eligible row.
const All = math.MaxInt32

// Request says which neighbours to find. A query gets the K nearest of the rows that its keys and the
// radius admit, which may be fewer, or none.
type Request struct {
	K int
	// Radius, if set, is the largest distance of a neighbour, ties included. The search is then exact.
	Radius *float64
	// Keys are those of the queries, and of the same kinds as Options.Keys. FindSelf takes the index's instead.
	Keys Keys
	// MaxBytes, if positive, stops a search of several queries with ErrTooLarge once their neighbours
	// take about that much memory. See Batches.
	MaxBytes int64
	// Known, if set, is what Find gave for the same queries and K among other rows. Find then leaves out
	// the rows that Merge would drop, which is quicker. The search is exact.
	Known *Result
	// Refit, if set, makes FindSelf a leave-one-out with a scaler. The index is on the rows as scaled by a
	// fit of them all. Refit fills in the scaling learned without one row (a position in the reference
	// matrix), and that row's distances are those under its own scaling of the stored values. It is
	// called from several goroutines, and may be called more than once for a row.
	Refit func(row int, shift, spread []float64)
	// Refill, if set, does the same for an imputer. It returns the stored values that take the place of the
	// Placeholders, in all rows, when one row is the query. The nearer they are to those, the quicker the search.
	Refill       func(row int) []float64
	Placeholders []Placeholder
}

// Placeholder is a Value that marks the gaps in a column, Col, of the reference matrix.
type Placeholder = search.Placeholder

// Search is Find for the k nearest rows.
func (ix *Index) Search(ctx context.Context, queries *matrix.Matrix, k int) (*Result, error) {
	return ix.Find(ctx, queries, Request{K: k})
}

// SearchSelf is FindSelf for the k nearest rows.
func (ix *Index) SearchSelf(ctx context.Context, from, to, k int) (*Result, error) {
	return ix.FindSelf(ctx, from, to, Request{K: k})
}

// SearchSelfRescaled is SearchSelf with a Request.Refit.
func (ix *Index) SearchSelfRescaled(ctx context.Context, from, to, k int, refit func(row int, shift, spread []float64)) (*Result, error) {
	return ix.FindSelf(ctx, from, to, Request{K: k, Refit: refit})
}

// Find returns the neighbours of each query among the reference rows. Queries are scaled by their own
// matrix, not by the reference's. A bad value gives a *ValueError.
func (ix *Index) Find(ctx context.Context, queries *matrix.Matrix, r Request) (*Result, error) {
	if err := cmp.Or(r.check(), checkShape(queries)); err != nil {
		return nil, err
	}
	if queries.Rows > 0 && queries.Cols != ix.rows.Cols {
		return nil, fmt.Errorf("the queries have %d features, and the reference rows %d", queries.Cols, ix.rows.Cols)
	}
	if err := checkKeys(r.Keys, ix.opts.Keys, queries.Rows); err != nil {
		return nil, err
	}
	t := task{queries: queries, keys: r.Keys, k: r.K, radius: r.Radius, maxBytes: r.MaxBytes}
	if r.Known != nil {
		if r.Known.Len() != queries.Rows {
			return nil, fmt.Errorf("there are %d queries, and Known has %d", queries.Rows, r.Known.Len())
		}
		t.limits = result.Limits(r.Known, r.K)
	}
	return ix.search(ctx, t)
}

// FindSelf takes reference rows [from, to) as the queries. Each is left out of its own
// neighbours by position, and its duplicates are not.
func (ix *Index) FindSelf(ctx context.Context, from, to int, r Request) (*Result, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	if from < 0 || to < from || to > ix.reference.Rows {
		return nil, fmt.Errorf("rows [%d, %d) are not among the %d reference rows", from, to, ix.reference.Rows)
	}
	t := task{
		queries: ix.rows.Slice(from, to), keys: ix.opts.Keys.Slice(from, to), k: ix.withSelf(r.K),
		radius: r.Radius, maxBytes: r.MaxBytes, self: true, from: from,
	}
	if slices.ContainsFunc(r.Placeholders, func(p Placeholder) bool { return p.Col < 0 || p.Col >= ix.rows.Cols || r.Refill == nil }) {
		return nil, fmt.Errorf("a placeholder needs a Refill, and one of the %d columns", ix.rows.Cols)
	}
	if t.placeholders = r.Placeholders; r.Refit != nil || r.Placeholders != nil {
		t.refit = func(query int, shift, spread []float64) (fills []float64) {
			if r.Refit != nil {
				r.Refit(from+query, shift, spread)
			}
			if r.Refill != nil {
				fills = r.Refill(from + query)
			}
			return fills
		}
	}
	found, err := ix.search(ctx, t)
	if err != nil {
		return nil, err
	}
	return result.LeaveOut(found, ix.opts.FirstRow+from, t.k-ix.withSelf(0)), nil
}

// withSelf returns how many neighbours of a reference row hold its k nearest others, or are tied with them.
func (ix *Index) withSelf(k int) int {
	if ix.opts.Keys.Apart != nil { // no row admits itself
		return k
	}
	return min(k, math.MaxInt-1) + 1
}

func (r Request) check() error {
	if r.K < 1 {
		return fmt.Errorf("k is %d, and must be at least 1", r.K)
	}
	if r.Radius != nil && !(*r.Radius >= 0) {
		return fmt.Errorf("the radius is %g, and must be at least 0", *r.Radius)
	}
	return nil
}

// checkKeys demands a value for each of so many rows, of the kinds of key that the index has and no others.
func checkKeys(keys, index Keys, rows int) error {
	return cmp.Or(
		checkKey("Within", keys.Within, index.Within, rows),
		checkKey("Before", keys.Before, index.Before, rows),
		checkKey("Apart", keys.Apart, index.Apart, rows),
	)
}

func checkKey[T any](name string, values, index []T, rows int) error {
	switch {
	case index == nil && len(values) > 0:
		return fmt.Errorf("the queries have Keys.%s, and the reference rows do not", name)
	case index != nil && len(values) != rows:
		return fmt.Errorf("there are %d rows, and Keys.%s has %d values", rows, name, len(values))
	}
	return nil
}
