package knn

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// projection maps a point to its leading principal components and the length of what they leave
// out. That never lengthens a Euclidean distance, and on correlated data hardly shortens it.
type projection struct {
	mean  []float64
	basis panels // orthonormal columns, or zero ones
	cols  int    // of a projected point: cols-1 components, then the length of the rest
}

// projectionSlack bounds the rounding error of a projected point, relative to its length.
// It is this large because the length of the rest is the root of a difference of squares.
const projectionSlack = 1e-5

// shrink is what projected points are multiplied by, so that their values stay within MaxValue.
const shrink = 0x1p-10

// panels is a matrix stored as kernel.Multiply wants it: in row-major strips of ProductCols columns.
type panels [][]float64

func newPanels(rows, cols int) panels {
	p := make(panels, cols/kernel.ProductCols)
	for i := range p {
		p[i] = make([]float64, rows*kernel.ProductCols)
	}
	return p
}

func (p panels) at(row, col int) *float64 {
	return &p[col/kernel.ProductCols][row*kernel.ProductCols+col%kernel.ProductCols]
}

// productBlock is how many rows share one pass over a panel.
const productBlock = 4 * kernel.ProductRows

// multiply writes the product of rows, row-major and a multiple of ProductRows in number, and p,
// to out from row number first on.
func (p panels) multiply(k *kernel.Set, out panels, first int, rows []float64) {
	inner := len(p[0]) / kernel.ProductCols
	for i, panel := range p {
		for row := 0; row*inner < len(rows); row += kernel.ProductRows {
			k.Multiply(out[i][(first+row)*kernel.ProductCols:], rows[row*inner:], panel)
		}
	}
}

// apply returns all of a view's points, projected and sketched.
func (p *projection) apply(c crew, v *view) (placed, error) {
	out, sketch := make([]float64, v.rows*p.cols), newSketch(v.rows, v.stride())
	err := c.each((v.rows+productBlock-1)/productBlock, func() func(int) error {
		s, products := v.newSpace(), newPanels(productBlock, p.cols)
		points, setSketch := make([]float64, productBlock*s.stride), sketch.newSetter(s)
		return func(block int) error {
			from, to := block*productBlock, min((block+1)*productBlock, v.rows)
			if !s.load(points, &v.src, s.span(from, to)) {
				return errBadValue
			}
			for i := range to - from {
				floats.Sub(points[i*s.stride:][:s.stride], p.mean)
			}
			setSketch(from, points[:(to-from)*s.stride])
			p.basis.multiply(v.kernels, products, 0, points[:roundUp(to-from, kernel.ProductRows)*s.stride])
			for i := range to - from {
				products.finish(out[(from+i)*p.cols:][:p.cols], i, s.length(points[i*s.stride:]))
			}
			return nil
		}
	})
	return placed{&view{Matrix: NewMatrix(out, p.cols), kernels: v.kernels}, sketch}, err
}

// finish writes the projected point of a row of products, given that point's distance from the mean.
func (p panels) finish(projected []float64, row int, length float64) {
	for i, panel := range p {
		*(*[kernel.ProductCols]float64)(projected[i*kernel.ProductCols:]) = [kernel.ProductCols]float64(panel[row*kernel.ProductCols:])
	}
	components := projected[:len(projected)-1]
	projected[len(components)] = math.Sqrt(max(0, length*length-floats.Dot(components, components)))
	floats.Scale(shrink, projected)
}
