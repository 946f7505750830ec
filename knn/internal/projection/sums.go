package projection

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// The difference of two sums is at most the sum of the differences, and equal to it where those
// have one sign. So sums of columns that move together are a projection for L1.

const (
	// pairingRows of the sample are enough to tell which columns move together.
	pairingRows = 256
	// mostPairedCols bounds the time for that, which grows as the square of the width.
	mostPairedCols = 4096
	// mostSummed is the most columns in one sum.
	mostSummed = 32
)

// ColumnSums is a sample from which to choose the sums.
type ColumnSums struct {
	kernels      *kernel.Set
	rows, stride int
	sample       []float64 // centred
	center       []float64 // the medians
	columns      [][]int32 // each in a group of its own
}

// NewColumnSums takes a sample of v.
func NewColumnSums(ctx context.Context, v *points.View, sampleRows int) (*ColumnSums, error) {
	sample, err := v.Sample(ctx, sampleRows)
	if err != nil {
		return nil, err
	}
	f := &ColumnSums{kernels: v.Kernels, rows: len(sample) / v.Stride, stride: v.Stride, sample: sample, center: make([]float64, v.Stride)}
	values := make([]float64, min(f.rows, 31))
	for col := range v.Cols {
		for i := range values {
			values[i] = sample[i*f.rows/len(values)*f.stride+col]
		}
		slices.Sort(values)
		f.center[col], f.columns = values[len(values)/2], append(f.columns, []int32{int32(col)})
	}
	subtract(sample, f.center)
	return f, nil
}

// pair halves the number of sums: each in turn joins the most alike of those that are left.
func (f *ColumnSums) pair(groups [][]int32) (pairs [][]int32) {
	rows, width := min(f.rows, pairingRows), len(groups)
	size, sums := kernel.Stride(rows)+8, make([]float64, width) // a power of two would put all columns in the same sets of the cache
	columns, left := make([]float64, width*size), slices.Clone(groups)
	for i := range rows {
		addUp(sums, f.sample[i*f.rows/rows*f.stride:], groups)
		for g, sum := range sums {
			columns[g*size+i] = sum / mostSummed // which keeps its square finite
		}
	}
	for column := range slices.Chunk(columns, size) {
		floats.AddConst(-floats.Sum(column)/float64(rows), column[:rows])
	}
	for n := width; n >= 2; n -= 2 {
		f.kernels.Distances[kernel.L2](sums[:n-1], columns[(n-1)*size:n*size], columns)
		nearest := floats.MinIdx(sums[:n-1])
		pairs = append(pairs, slices.Concat(left[n-1], left[nearest]))
		left[nearest] = left[n-2]
		copy(columns[nearest*size:][:size], columns[(n-2)*size:])
	}
	return append(pairs, left[:width%2]...)
}

// options returns ways to group the columns into at most so many sums, and how many rows of the
// sample each lets through on average, when a query row looks for its nearest.
func (f *ColumnSums) options(ctx context.Context, most int) (options [][][]int32, passing []float64, err error) {
	var radii []float64
	err = parallel.Each(ctx, 2, func(task int) error {
		if task == 0 {
			radii = f.radii()
			return nil
		}
		groups := f.columns
		for size := 2; size <= mostSummed; size *= 2 {
			if groups = f.pair(groups); len(groups) <= most {
				options = append(options, groups)
			}
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	passing = make([]float64, len(options))
	return options, passing, parallel.Each(ctx, len(options), func(i int) error {
		passing[i] = f.passing(options[i], radii)
		return nil
	})
}

func addUp(sums, point []float64, groups [][]int32) {
	for g, cols := range groups {
		sum := 0.0
		for ; len(cols) >= 4; cols = cols[4:] {
			sum += (point[cols[0]] + point[cols[1]]) + (point[cols[2]] + point[cols[3]])
		}
		for _, col := range cols {
			sum += point[col]
		}
		sums[g] = sum
	}
}

// radii returns the distance from each query row of the sample to its nearest.
func (f *ColumnSums) radii() (radii []float64) {
	distances := make([]float64, f.rows)
	for query := 0; query < f.rows; query += QuerySpacing(f.rows) {
		f.kernels.Distances[kernel.L1](distances, f.sample[query*f.stride:][:f.stride], f.sample)
		own := floats.Norm(f.sample[query*f.stride:][:f.stride], 1)
		distances[query] = math.Inf(1)
		radii = append(radii, widened(floats.Min(distances), own))
	}
	return radii
}

// passing returns how many rows of the sample the sums let through on average, within those radii.
func (f *ColumnSums) passing(groups [][]int32, radii []float64) float64 {
	size, passed := kernel.Stride(len(groups)), 0
	sums, bounds := make([]float64, f.rows*size), make([]float64, f.rows)
	for row := range f.rows {
		addUp(sums[row*size:], f.sample[row*f.stride:], groups)
	}
	for i, radius := range radii {
		f.kernels.Distances[kernel.L1](bounds, sums[i*QuerySpacing(f.rows)*size:][:size], sums)
		passed += floats.Count(func(bound float64) bool { return bound <= radius }, bounds) - 1
	}
	return float64(passed) / float64(len(radii))
}

// widestFirst orders sums by their spread, so that a filter can leave a far row early.
func (f *ColumnSums) widestFirst(groups [][]int32) [][]int32 {
	rows := min(f.rows, pairingRows)
	sums, spreads, order := make([]float64, len(groups)), make([]float64, len(groups)), make([]int, len(groups))
	for i := range rows {
		addUp(sums, f.sample[i*f.rows/rows*f.stride:], groups)
		for g, sum := range sums {
			spreads[g] -= math.Abs(sum)
		}
	}
	floats.Argsort(spreads, order)
	ordered := make([][]int32, len(groups))
	for i, g := range order {
		ordered[i] = groups[g]
	}
	return ordered
}

// Projection maps a point to the sum of each group of its columns.
func (f *ColumnSums) Projection(groups [][]int32) *Projection {
	cols, stride := len(groups), f.stride
	groups = f.widestFirst(groups)
	project := func(projected, points, lengths []float64) {
		for i := range lengths {
			addUp(projected[i*cols:], points[i*stride:], groups)
		}
	}
	return &Projection{
		Name: fmt.Sprint(cols, " sums of columns"), cols: cols, center: f.center, grid: quantize.FitGrid(f.kernels, f.sample, stride),
		newMapper: func() mapper { return project },
	}
}
