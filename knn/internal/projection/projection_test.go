package projection

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/matrix/gemm"
)

// closePairs returns rows that span so many dimensions, in pairs that are from far apart to nearly equal.
// A projection with more components shortens no distance between them, so only its allowance for rounding keeps the bound.
func closePairs(random *rand.Rand, rows, cols, rank int, size float64) *matrix.Matrix {
	m, directions := matrix.New(rows, cols, false), make([]float64, rank*cols)
	for i := range directions {
		directions[i] = size * random.NormFloat64()
	}
	for row := range rows {
		point, step := m.F64[row*cols:][:cols], 1.0
		if row%2 == 1 {
			copy(point, m.F64[(row-1)*cols:])
			step = math.Ldexp(1, -random.IntN(30))
		}
		for i := range rank {
			floats.AddScaled(point, step*random.NormFloat64(), directions[i*cols:][:cols])
		}
	}
	return m
}

func TestComponentsLengthenNoDistance(t *testing.T) {
	const rows, components = 100, 24
	random := rand.New(rand.NewPCG(1, 1))
	for _, kernels := range kernel.Available() {
		for _, size := range []float64{1, 1e-44, 1e-160, 1e37, 1e140} {
			for _, shape := range [][2]int{{24, 1}, {30, 20}, {200, 5}, {200, 60}} {
				cols := shape[0]
				m := closePairs(random, rows, cols, shape[1], size)
				view := points.NewView(m, kernels, nil)
				fit, err := FitPCA(t.Context(), view, rows, components)
				if err != nil {
					t.Fatal(err)
				}
				floats.Scale(5, m.F64[(rows-28)*cols:]) // outside the sample
				floats.Scale(1e3, m.F64[(rows-14)*cols:])
				projections := map[string]*Projection{"float64": fit.Projection(components)}
				if kernels.MultiplyInt16 != nil {
					projections["int16"] = fit.Int16Projection(components)
					skewed, first := *fit, make([]float64, view.Stride)
					skewed.basis = gemm.NewPanels(view.Stride, components)
					fit.basis.CopyColumn(first, 0)
					skewed.basis.SetColumn(0, first)
					skewed.basis.SetColumn(components-2, first)
					if _, most := shares(t, skewed.Int16Projection(components), view, m.F64); most > 1 {
						t.Errorf("%s, shape %v at %g: with a component twice, a distance is %v of its bound", kernels.Name, shape, size, most)
					}
				}
				for name, p := range projections {
					least, most := shares(t, p, view, m.F64)
					if tight := size == 1 && shape[1] < components; most > 1 || tight && least < 0.98 {
						t.Errorf("%s in %s, shape %v at %g: projected distances are %v to %v of their bounds", kernels.Name, name, shape, size, least, most)
					}
				}
			}
		}
	}
}

// shares divides the projected distances by their bounds. It returns the least among the rows that are not close, and the most.
func shares(t *testing.T, p *Projection, view *points.View, values []float64) (least, most float64) {
	t.Helper()
	projected, err := p.Apply(t.Context(), view, false)
	if err != nil {
		t.Fatal(err)
	}
	short, err := projected.View.Sample(t.Context(), view.Rows)
	if err != nil {
		t.Fatal(err)
	}
	between := func(rows []float64, cols, a, b int) float64 {
		return floats.Distance(rows[a*cols:][:cols], rows[b*cols:][:cols], 2)
	}
	least = 1
	for a := range view.Rows {
		stretch, pad := projected.Widen(int32(a), 1, 0)
		for b := range view.Rows {
			distance := between(values, view.Cols, a, b)
			share := between(short, p.cols, a, b) / (distance*stretch + pad)
			if most = max(most, share); distance > projected.Whole.Length(int32(a))/10 {
				least = min(least, share)
			}
		}
	}
	return least, most
}
