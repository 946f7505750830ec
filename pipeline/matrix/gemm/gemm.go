// Package gemm multiplies float64 matrices. As in BLIS, the right side is packed into panels, and a
// kernel computes one tile of the product in registers.
package gemm

// The shape of the product that a Kernel computes.
const (
	TileRows = 12
	TileCols = 8
)

// Kernel writes to out the product of rows (TileRows x n) and panel (n x TileCols), for n >= 1.
// All three are row-major.
type Kernel func(out, rows, panel []float64)

// Exact adds products in order and rounds each, so its bits are the same on every CPU, unlike a library's.
var Exact = fastest(false)

// Fused may fuse a product with its sum, which some CPUs do twice as fast. It suits bounds, not answers.
var Fused = fastest(true)

func fastest(fused bool) Kernel { return append(accelerated(fused), portable)[0] }

// Each float64() stops the compiler from fusing a product with the sum that follows.
func portable(out, rows, panel []float64) {
	n := len(panel) / TileCols
	for i := range TileRows {
		var s0, s1, s2, s3, s4, s5, s6, s7 float64
		for j, x := range rows[i*n:][:n] {
			p := (*[TileCols]float64)(panel[j*TileCols:])
			s0, s1, s2, s3 = s0+float64(x*p[0]), s1+float64(x*p[1]), s2+float64(x*p[2]), s3+float64(x*p[3])
			s4, s5, s6, s7 = s4+float64(x*p[4]), s5+float64(x*p[5]), s6+float64(x*p[6]), s7+float64(x*p[7])
		}
		*(*[TileCols]float64)(out[i*TileCols:]) = [TileCols]float64{s0, s1, s2, s3, s4, s5, s6, s7}
	}
}

// checked makes a Kernel of assembly that checks no lengths, and takes height rows at a time.
func checked(height int, assembly func(out, rows, panel *float64, n int)) Kernel {
	return func(out, rows, panel []float64) {
		n := len(panel) / TileCols
		_, _ = out[TileRows*TileCols-1], rows[TileRows*n-1]
		for i := 0; i < TileRows; i += height {
			assembly(&out[i*TileCols], &rows[i*n], &panel[0], n)
		}
	}
}

// Panels is a matrix in row-major strips of TileCols columns.
type Panels [][]float64

// NewPanels returns zeros, with the columns rounded up to whole panels.
func NewPanels(rows, cols int) Panels {
	p := make(Panels, (cols+TileCols-1)/TileCols)
	for i := range p {
		p[i] = make([]float64, rows*TileCols)
	}
	return p
}

// At returns the address of a value.
func (p Panels) At(row, col int) *float64 { return &p[col/TileCols][row*TileCols+col%TileCols] }

// CopyRow writes a row, padding included, to dst.
func (p Panels) CopyRow(dst []float64, row int) {
	for i, panel := range p {
		*(*[TileCols]float64)(dst[i*TileCols:]) = [TileCols]float64(panel[row*TileCols:])
	}
}

// SetRow copies src, which has the padding too, to a row.
func (p Panels) SetRow(row int, src []float64) {
	for i, panel := range p {
		*(*[TileCols]float64)(panel[row*TileCols:]) = [TileCols]float64(src[i*TileCols:])
	}
}

// CopyColumn fills dst from the top of a column.
func (p Panels) CopyColumn(dst []float64, col int) {
	values := p[col/TileCols][col%TileCols:]
	for row := range dst {
		dst[row] = values[row*TileCols]
	}
}

// SetColumn copies src to the top of a column.
func (p Panels) SetColumn(col int, src []float64) {
	for row, x := range src {
		*p.At(row, col) = x
	}
}

// Multiply writes the product of rows, row-major and a multiple of TileRows in number, and right,
// to out from row number first on.
func (k Kernel) Multiply(out Panels, first int, rows []float64, right Panels) {
	for i, panel := range right {
		n := len(panel) / TileCols
		for row := 0; row*n < len(rows); row += TileRows {
			k(out[i][(first+row)*TileCols:], rows[row*n:], panel)
		}
	}
}
