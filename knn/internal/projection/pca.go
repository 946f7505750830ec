package projection

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix/gemm"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// fitRounds of subspace iteration are enough: rough components only loosen the bound a little.
const fitRounds = 2

// PCA is the leading principal components of a sample, roughly in order.
type PCA struct {
	kernels      *kernel.Set
	rows, stride int
	sample       []float64 // centred, at most 1 in magnitude, padded with rows of zeros
	squares      []float64 // the squared length of each of its rows
	mean         []float64
	unit         float64 // of the sample
	basis        gemm.Panels
	scores       gemm.Panels // the sample times the basis
}

// newPCA returns a centred sample, with no basis yet.
func newPCA(ctx context.Context, v *points.View, sampleRows int) (*PCA, error) {
	sample, err := v.Sample(ctx, sampleRows)
	if err != nil {
		return nil, err
	}
	f := &PCA{kernels: v.Kernels, stride: v.Stride, rows: len(sample) / v.Stride}
	return f, f.center(ctx, sample)
}

// dimensions estimates how many directions the sample spreads over evenly, without finding them:
// the more there are, the nearer two rows are to a right angle. It is NaN for identical rows.
func (f *PCA) dimensions() float64 {
	const partners = 4
	products := 0.0
	for row := range f.rows {
		for other := row + 1; other <= row+partners; other++ {
			product := floats.Dot(f.point(row), f.point(other%f.rows))
			products += product * product
		}
	}
	squares := floats.Dot(f.sample, f.sample)
	return squares * squares / float64(f.rows) / (products / partners)
}

// FitPCA finds count components, a multiple of gemm.TileCols, on a sample of v.
func FitPCA(ctx context.Context, v *points.View, sampleRows, count int) (*PCA, error) {
	f, err := newPCA(ctx, v, sampleRows)
	if err != nil {
		return nil, err
	}
	padded := len(f.sample) / f.stride
	f.squares = make([]float64, f.rows)
	f.kernels.Distances[kernel.L2](f.squares, make([]float64, f.stride), f.sample)
	f.basis, f.scores = gemm.NewPanels(fast.RoundUp(f.stride, blockRows), count), gemm.NewPanels(padded, count)
	for round := range fitRounds {
		if round == 0 {
			f.sketch(count)
		} else if err := f.spanScores(ctx); err != nil {
			return nil, err
		}
		f.orthonormalize(round == fitRounds-1)
		if err := product(ctx, f.scores, f.sample, f.trimmedBasis(count)); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// sketch starts each component as a sum of some rows with random weights, which leans as the whole sample does.
func (f *PCA) sketch(count int) {
	random, column := rand.New(rand.NewPCG(1, 1)), make([]float64, f.stride)
	rows := indices.Where(f.rows, func(row int) bool { return !f.isQuery(row) })
	for col := range count {
		clear(column)
		for i := col; i < len(rows); i += count {
			floats.AddScaled(column, random.Float64()-0.5, f.point(rows[i]))
		}
		f.basis.SetColumn(col, column)
	}
}

func (f *PCA) point(row int) []float64 { return f.sample[row*f.stride:][:f.stride] }

// center takes the points, which have room for the padding, as the sample.
func (f *PCA) center(ctx context.Context, points []float64) error {
	f.sample = points[:fast.RoundUp(f.rows, blockRows)*f.stride]
	low, high := make([]float64, f.stride), make([]float64, f.stride)
	f.mean = make([]float64, f.stride)
	for part := range slices.Chunk(points, blockRows*f.stride) {
		f.kernels.Extend(low, high, f.mean, part)
	}
	floats.Scale(1/float64(f.rows), f.mean)
	f.unit = max(floats.Distance(low, high, math.Inf(1)), kernel.SmallestSpan)
	return parallel.Each(ctx, f.rows, func(row int) error {
		floats.Sub(f.point(row), f.mean)
		floats.Scale(1/f.unit, f.point(row))
		return nil
	})
}

// spanScores sets the basis to the sample's transpose times the scores, without the query rows.
func (f *PCA) spanScores(ctx context.Context) error {
	padded := len(f.sample) / f.stride
	return parallel.Workers(ctx, fast.RoundUp(f.stride, blockRows)/blockRows, func() func(int) error {
		columns := make([]float64, blockRows*padded)
		return func(block int) error {
			first := block * blockRows
			for row := range f.rows {
				if f.isQuery(row) {
					continue
				}
				for col, x := range f.point(row)[first:min(first+blockRows, f.stride)] {
					columns[col*padded+row] = x
				}
			}
			gemm.Fused.Multiply(f.basis, first, columns, f.scores) // what is past the stride goes to padding
			return nil
		}
	})
}

// product multiplies whole blocks of rows by right, in parallel.
func product(ctx context.Context, out gemm.Panels, rows []float64, right gemm.Panels) error {
	block := blockRows * len(right[0]) / gemm.TileCols
	return parallel.Each(ctx, len(rows)/block, func(i int) error {
		gemm.Fused.Multiply(out, i*blockRows, rows[i*block:][:block], right)
		return nil
	})
}

// trimmedBasis returns the first cols columns of the basis, without its padding.
func (f *PCA) trimmedBasis(cols int) gemm.Panels {
	trimmed := make(gemm.Panels, cols/gemm.TileCols)
	for i := range trimmed {
		trimmed[i] = f.basis[i][:f.stride*gemm.TileCols]
	}
	return trimmed
}

// orthonormalize is Gram-Schmidt. The bound needs true right angles, so in the last round each column is done
// twice, and one that cancels even the second time lies in the span of the others and becomes zeros.
func (f *PCA) orthonormalize(last bool) {
	var done [][]float64
	for col := range len(f.basis) * gemm.TileCols {
		column := make([]float64, f.stride)
		f.basis.CopyColumn(column, col)
		if makeNormal(column, done); !last || makeNormal(column, done) {
			done = append(done, column)
		} else {
			clear(column)
		}
		f.basis.SetColumn(col, column)
	}
}

// makeNormal removes from column its parts along unit vectors and gives it length 1.
// It reports whether so much was left that rounding did no harm.
func makeNormal(column []float64, units [][]float64) bool {
	before := floats.Dot(column, column)
	for _, unit := range units {
		floats.AddScaled(column, -floats.Dot(column, unit), unit)
	}
	after := floats.Dot(column, column)
	if after < 1e-200 {
		return false
	}
	floats.Scale(1/math.Sqrt(after), column)
	return after > before/4
}

// Projection maps a point to cols-1 components, and then the length of what they leave out.
func (f *PCA) Projection(cols int) *Projection { return f.onto(f.trimmedBasis(cols)) }

// onto is Projection for any components whose products lengthen no vector. They need not be at right angles.
func (f *PCA) onto(basis gemm.Panels) *Projection {
	stride, cols := f.stride, len(basis)*gemm.TileCols
	newMapper := func() mapper {
		products := gemm.NewPanels(blockRows, cols)
		return func(projected, points, lengths []float64) {
			gemm.Fused.Multiply(products, 0, points[:fast.RoundUp(len(lengths), gemm.TileRows)*stride], basis)
			for i, length := range lengths {
				point := projected[i*cols:][:cols]
				products.CopyRow(point, i)
				point[cols-1] = math.Sqrt(max(0, length*length-floats.Dot(point[:cols-1], point[:cols-1])))
			}
		}
	}
	return &Projection{Name: fmt.Sprint(cols-1, " principal components"), cols: cols, center: f.mean, newMapper: newMapper}
}
