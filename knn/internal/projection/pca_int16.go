package projection

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// int16Length is the length of a vector in codes. With what rounding adds, no product of two passes 2^30.
const int16Length = 32000

// int16Lost bounds what a point loses by those codes, relative to its length.
func int16Lost(stride int) float64 { return math.Sqrt(float64(stride)) / 2 / int16Length }

// Int16Projection is Projection with its products in 16-bit integers, which are about four times as fast, and which
// the kernels must have. It is the projection of a rounded point on rounded components. Those need not be
// at right angles: a map to any products that lengthen no vector, and to the length that they leave out, lengthens no distance.
func (f *PCA) Int16Projection(cols int) *Projection {
	kernels, stride, center := f.kernels, f.stride, f.mean
	panels, perProduct := f.int16Basis(cols - 1)
	p := f.Projection(cols)
	p.lost, p.centers = int16Lost(stride), true
	p.newMapper = func() mapper {
		codes, products := make([]int16, kernel.Int16Rows*stride), make([]kernel.Int16Products, len(panels))
		row := make([]float64, len(panels)*kernel.Int16Cols)
		return func(projected, points, lengths []float64) {
			for first := 0; first < len(lengths); first += kernel.Int16Rows {
				var steps, squares [kernel.Int16Rows]float64
				count := min(kernel.Int16Rows, len(lengths)-first)
				for i := range count {
					steps[i] = max(lengths[first+i], kernel.SmallestSpan) / int16Length
					squares[i] = float64(kernels.RoundInt16(codes[i*stride:], center, points[(first+i)*stride:], 1/steps[i]))
				}
				for i, panel := range panels {
					kernels.MultiplyInt16(&products[i], codes, panel)
				}
				for i := range count {
					for panel := range products {
						part := (*[kernel.Int16Cols]float64)(row[panel*kernel.Int16Cols:])
						for col, product := range &products[panel][i] {
							part[col] = float64(product)
						}
					}
					point := projected[(first+i)*cols:][:cols]
					floats.ScaleTo(point, perProduct*steps[i], row[:cols])
					point[cols-1] = math.Sqrt(max(0, squares[i]-floats.Dot(row, row)*perProduct*perProduct)) * steps[i]
				}
			}
		}
	}
	return p
}

// int16Basis returns the first components as panels, and a factor with which their products lengthen no vector.
func (f *PCA) int16Basis(count int) (panels [][]int16, factor float64) {
	rows, column, origin := make([]int16, (count+kernel.Int16Rows)*f.stride), make([]float64, f.stride), make([]float64, f.stride)
	for col := range count {
		if col%kernel.Int16Cols == 0 {
			panels = append(panels, make([]int16, kernel.Int16Cols*f.stride))
		}
		codes, panel := rows[col*f.stride:][:f.stride], panels[len(panels)-1][col%kernel.Int16Cols*2:]
		f.basis.CopyColumn(column, col)
		f.kernels.RoundInt16(codes, origin, column, int16Length)
		for j, code := range codes {
			panel[j/2*2*kernel.Int16Cols+j%2] = code
		}
	}
	// By Gershgorin, no eigenvalue of the components' products with each other passes the largest sum of a row's magnitudes.
	largest, products := 1.0, new(kernel.Int16Products)
	for first := 0; first < count; first += kernel.Int16Rows {
		var sums [kernel.Int16Rows]float64
		for _, panel := range panels {
			f.kernels.MultiplyInt16(products, rows[first*f.stride:], panel)
			for i, row := range products {
				for _, product := range row {
					sums[i] += math.Abs(float64(product))
				}
				largest = max(largest, sums[i])
			}
		}
	}
	return panels, 1 / math.Sqrt(largest)
}
