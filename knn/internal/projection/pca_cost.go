package projection

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/pipeline/matrix/gemm"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// isQuery reports whether a row of the sample stands for a query, and so is kept out of the fit.
func (f *PCA) isQuery(row int) bool { return row%QuerySpacing(f.rows) == 0 }

// suitsInt16 reports whether Int16Projection would hardly widen the radii of the query rows.
func (f *PCA) suitsInt16(radii []float64) bool {
	const mostWider = 0.02
	wider := 0
	for t, radius := range radii {
		wider += fast.OneIf(2*int16Lost(f.stride)*math.Sqrt(f.squares[t*QuerySpacing(f.rows)]) > mostWider*radius)
	}
	return f.kernels.MultiplyInt16 != nil && 4*wider <= len(radii)
}

// passing returns, for projections of 8, 16... columns, how many rows of the sample the bound
// lets through on average, when a query row looks for its nearest.
func (f *PCA) passing(ctx context.Context, radii []float64) ([]float64, error) {
	residuals := f.residuals()
	passing, counts := make([]float64, len(f.scores)), make([][]float64, len(radii))
	err := parallel.Workers(ctx, len(radii), func() func(int) error {
		part, bounds := make([]float64, f.rows), make([]float64, f.rows)
		return func(t int) error {
			query := t * QuerySpacing(f.rows)
			clear(bounds)
			bounds[query] = math.Inf(1)
			for i, panel := range f.scores {
				f.kernels.Distances[kernel.L2](part, panel[query*gemm.TileCols:][:gemm.TileCols], panel)
				floats.Add(bounds, part)
				passed, own, limit := 0, residuals[i][query], radii[t]*radii[t]
				for row, residual := range residuals[i] {
					passed += fast.OneIf(bounds[row]+(residual-own)*(residual-own) <= limit)
				}
				counts[t] = append(counts[t], float64(passed))
			}
			return nil
		}
	})
	if err != nil {
		return nil, err
	}
	for _, count := range counts {
		floats.AddScaled(passing, 1/float64(len(counts)), count)
	}
	return passing, nil
}

// radii returns the distance from each query row to its nearest.
func (f *PCA) radii(ctx context.Context) ([]float64, error) {
	spacing := QuerySpacing(f.rows)
	radii := make([]float64, (f.rows+spacing-1)/spacing)
	cols := fast.RoundUp(len(radii), gemm.TileCols)
	queries, products := gemm.NewPanels(f.stride, cols), gemm.NewPanels(len(f.sample)/f.stride, cols)
	for t := range radii {
		queries.SetColumn(t, f.point(t*spacing))
	}
	err := product(ctx, products, f.sample, queries)
	for t := range radii {
		least, own := math.Inf(1), f.squares[t*spacing]
		for row, square := range f.squares {
			if row != t*spacing {
				least = min(least, own+square-2**products.At(row, t))
			}
		}
		radii[t] = widened(math.Sqrt(max(0, least))*f.unit, math.Sqrt(own)*f.unit) / f.unit
	}
	return radii, err
}

// residuals returns each row's length outside the first panel of components, the first two, and so on.
func (f *PCA) residuals() [][]float64 {
	residuals, left := make([][]float64, len(f.scores)), slices.Clone(f.squares)
	for i, panel := range f.scores {
		residuals[i] = make([]float64, f.rows)
		f.kernels.Distances[kernel.L2](residuals[i], make([]float64, gemm.TileCols), panel)
		for row, square := range residuals[i] {
			left[row] -= square
			residuals[i][row] = math.Sqrt(max(0, left[row]))
		}
	}
	return residuals
}
