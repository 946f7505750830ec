// Package search holds what all search methods share: their interface, and the refine step, which
// measures rows exactly and passes them to a collector.
package search

import (
	"context"
	"errors"

	"github.com/knnpipe/knnpipe/knn/internal/collect"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/result"
)

// Method is a way to find the rows that are worth measuring. It is safe for concurrent use.
type Method interface {
	// Search gives a Refiner every row that a query's key admits and that is within its limit, and stores each query's hits.
	Search(ctx context.Context, request *Request) error
	// Duplicates returns the groups of identical rows that its hits may refer to.
	Duplicates() []*result.Group
	// String names the method for a log.
	String() string
}

// ErrLooseProjection is how a method gives up a search in which its projection rules out too few rows. That
// was fitted to the reference rows, and the queries may be unlike them.
var ErrLooseProjection = errors.New("the projection rules out too few rows")

// Builder returns a method for a workload, or nil if its method does not suit it. One that returns
// a method has loaded every reference row, so that a bad value is an error before any search.
type Builder func(ctx context.Context, workload Workload) (Method, error)

// First returns a builder of the first method that suits a workload.
func First(builders ...Builder) Builder {
	return func(ctx context.Context, workload Workload) (Method, error) {
		for _, build := range builders {
			if method, err := build(ctx, workload); method != nil || err != nil {
				return method, err
			}
		}
		return nil, nil
	}
}

// Workload is what a method is chosen and built for.
type Workload struct {
	Reference *points.View
	Queries   int     // expected, over all searches
	Excluded  float64 // the share of the rows that a query's group rules out, on average
	InRange   bool    // the reference values need no check
	// Unprojected says that a projection has proved too loose.
	Unprojected bool
}

// Request is one search. Its workers share it.
type Request struct {
	Reference, Queries *points.View
	// Self says that the queries are the reference rows from position From on.
	Self bool
	From int
	// K is about how many rows a collector keeps for a query, and at least 1. It only guides the work.
	K int
	// Fixed says that a query's limit never falls, so that nothing is gained by measuring its nearest rows first.
	Fixed bool
	// MayGiveUp allows ErrLooseProjection.
	MayGiveUp bool
	// Limits, if set, has for each query a distance past which no row is wanted.
	Limits []float64
	// NewCollector returns one goroutine's collector, for blocks of so many queries.
	NewCollector func(queries int) collect.Collector
	Result       *result.Builder
	Progress     func(queries int)
	// Work, if set, takes estimates of the work done, in the unit of filter.ScanWork. A method may give none.
	Work func(work float64)

	// Refit, if set, fills in a query's own scaling, and returns its own values for the Placeholders.
	Refit        func(query int, shift, spread []float64) (fills []float64)
	Placeholders []Placeholder
	// ShortestRow is the reference's, computed once.
	ShortestRow func() float64
}
