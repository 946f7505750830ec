package projection

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/pipeline/matrix/gemm"
)

// int16Length is the length of a vector in codes. With what rounding adds, no product of two passes 2^30.
const int16Length = 32000

// int16Lost bounds what a point loses by those codes, relative to its length.
func int16Lost(stride int) float64 { return math.Sqrt(float64(stride)) / 2 / int16Length }

// Int16Projection is Projection with its components and points rounded to 16-bit integers, which the kernels must
// have. Their products are about four times as fast. A point that is far outside the sample would lose too much, so
// its block is not rounded.
func (f *PCA) Int16Projection(cols int) *Projection {
	basis := f.newInt16Basis(cols)
	p := f.onto(basis.floats)
	p.lost, p.farthest, p.centers = int16Lost(f.stride), 2*f.unit*math.Sqrt(slices.Max(f.squares)), true
	newUnrounded := p.newMapper
	p.newMapper = func() mapper {
		rounded, unrounded := basis.newMapper(p.center, cols), newUnrounded()
		return func(projected, points, lengths []float64) {
			if slices.Max(lengths) <= p.farthest {
				rounded(projected, points, lengths)
				return
			}
			subtract(points, p.center)
			unrounded(projected, points, lengths)
		}
	}
	return p
}

// int16Basis is rounded components.
type int16Basis struct {
	kernels *kernel.Set
	panels  [][]int16
	step    float64     // of a code, so short that the products lengthen no vector
	floats  gemm.Panels // the codes times that
}

// newInt16Basis rounds the first cols-1 components.
func (f *PCA) newInt16Basis(cols int) int16Basis {
	b := int16Basis{kernels: f.kernels, floats: gemm.NewPanels(f.stride, cols)}
	rows, column, origin := make([]int16, (cols+kernel.Int16Rows)*f.stride), make([]float64, f.stride), make([]float64, f.stride)
	for col := range cols - 1 {
		if col%kernel.Int16Cols == 0 {
			b.panels = append(b.panels, make([]int16, kernel.Int16Cols*f.stride))
		}
		codes, panel := rows[col*f.stride:][:f.stride], b.panels[col/kernel.Int16Cols][col%kernel.Int16Cols*2:]
		f.basis.CopyColumn(column, col)
		f.kernels.RoundInt16(codes, origin, column, int16Length)
		for j, code := range codes {
			panel[j/2*2*kernel.Int16Cols+j%2], *b.floats.At(j, col) = code, float64(code)
		}
	}
	// By Gershgorin, no eigenvalue of the components' products with each other passes the largest sum of a row's magnitudes.
	largest, products := 1.0, new(kernel.Int16Products)
	for first := 0; first < cols; first += kernel.Int16Rows {
		var sums [kernel.Int16Rows]float64
		for _, panel := range b.panels {
			f.kernels.MultiplyInt16(products, rows[first*f.stride:], panel)
			for i, row := range products {
				for _, product := range row {
					sums[i] += math.Abs(float64(product))
				}
				largest = max(largest, sums[i])
			}
		}
	}
	b.step = 1 / math.Sqrt(largest)
	for _, panel := range b.floats {
		floats.Scale(b.step, panel)
	}
	return b
}

// newMapper returns a mapper of points that are not centred yet, which gives the projections of their codes.
func (b int16Basis) newMapper(center []float64, cols int) mapper {
	stride, row := len(center), make([]float64, len(b.panels)*kernel.Int16Cols)
	codes, products := make([]int16, kernel.Int16Rows*stride), make([]kernel.Int16Products, len(b.panels))
	return func(projected, points, lengths []float64) {
		for first := 0; first < len(lengths); first += kernel.Int16Rows {
			var steps, squares [kernel.Int16Rows]float64
			count := min(kernel.Int16Rows, len(lengths)-first)
			for i := range count {
				steps[i] = max(lengths[first+i], kernel.SmallestSpan) / int16Length
				squares[i] = float64(b.kernels.RoundInt16(codes[i*stride:], center, points[(first+i)*stride:], 1/steps[i]))
			}
			for i, panel := range b.panels {
				b.kernels.MultiplyInt16(&products[i], codes, panel)
			}
			for i := range count {
				for panel := range products {
					part := (*[kernel.Int16Cols]float64)(row[panel*kernel.Int16Cols:])
					for col, product := range &products[panel][i] {
						part[col] = float64(product)
					}
				}
				point := projected[(first+i)*cols:][:cols]
				floats.ScaleTo(point, b.step*steps[i], row[:cols])
				point[cols-1] = math.Sqrt(max(0, squares[i]-floats.Dot(row, row)*b.step*b.step)) * steps[i]
			}
		}
	}
}
