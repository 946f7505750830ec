package knn

import "github.com/knnpipe/knnpipe/knn/internal/kernel"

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
const productBlock = 2 * kernel.ProductRows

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

func (p panels) copyRow(dst []float64, row int) {
	for i, panel := range p {
		*(*[kernel.ProductCols]float64)(dst[i*kernel.ProductCols:]) = [kernel.ProductCols]float64(panel[row*kernel.ProductCols:])
	}
}
