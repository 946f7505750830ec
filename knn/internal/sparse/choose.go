package sparse

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/filter"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/projection"
	"github.com/knnpipe/knnpipe/knn/internal/search"
)

const (
	usualSegmentRows = 1 << 14
	// mostUnusual is the share of the values up to which their entries take no more memory than a tree would.
	mostUnusual = 0.2
	// leastPassing is the share of a sample that the byte filter must let through for a pass over all rows to cost less.
	leastPassing = 0.25
	fewestCols   = 32
)

// Build suits a Minkowski distance between sparse rows, if a sample shows that the byte filter would rule out too few.
func Build(ctx context.Context, workload search.Workload) (search.Method, error) {
	reference, rows := workload.Reference, projection.QuickSampleRows
	if p := reference.Metric.Power; p == 0 || p > mostPower || reference.Cols < fewestCols || reference.Rows < rows ||
		rows*reference.Stride > projection.SampleValues {
		return nil, nil
	}
	sample, err := reference.Sample(ctx, rows)
	if err != nil {
		return nil, err
	}
	usual, unusual := usualValues(sample, reference)
	if unusual > mostUnusual {
		return nil, nil
	}
	if passing, err := passingShare(ctx, sample, reference); passing < leastPassing || err != nil {
		return nil, err
	}
	segments := (reference.Rows + usualSegmentRows - 1) / usualSegmentRows // of even sizes, so that threads share them evenly
	return New(ctx, reference, usual, (reference.Rows+segments-1)/segments, mostUnusual)
}

// usualValues returns each column's median, which is the value that most rows have if there is one, and
// the share of the sample's values that are others.
func usualValues(sample []float64, reference *points.View) (usual []float64, unusual float64) {
	usual, column := make([]float64, reference.Cols), make([]float64, len(sample)/reference.Stride)
	for col := range usual {
		for row := range column {
			column[row] = sample[row*reference.Stride+col]
		}
		slices.Sort(column)
		usual[col] = column[len(column)/2]
		unusual += float64(floats.Count(func(value float64) bool { return value != usual[col] }, column))
	}
	return usual, unusual / float64(len(usual)*len(column))
}

// passingShare returns the share of a sample that the best bound leaves within a row's distance from its nearest.
func passingShare(ctx context.Context, sample []float64, reference *points.View) (float64, error) {
	const queries = 8
	bound, err := filter.TightestBound(ctx, reference)
	if err != nil {
		return 0, err
	}
	norms, passing := make([]float64, len(sample)/reference.Stride), 0
	for i := range queries {
		row := i * len(norms) / queries
		query := sample[row*reference.Stride:][:reference.Stride]
		reference.Metric.Measure(norms, query, sample, math.Inf(1))
		norms[row] = math.Inf(1)
		reach := slices.Min(norms) * bound.Stretch
		if reference.Kernels.Distances[bound.Norm](norms, query, sample); bound.Norm == kernel.L2 {
			reach *= reach
		}
		passing += floats.Count(func(norm float64) bool { return norm < reach }, norms)
	}
	return float64(passing) / float64(queries*len(norms)), nil
}
