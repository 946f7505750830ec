package linear

// A product of matrices is made of tiles of this size, which fit in registers.
const tileRows, tileCols = 4, 8

type tile [tileRows][tileCols]float64

// multiplyPortable sets out[i][j] to the sum over k of a[i*rowStep+k*step] * panel[k*tileCols+j].
// It adds in the order of k and fuses nothing, as its faster twin does, so that a model's projection
// has the same bits on every CPU. A library's product does not.
func multiplyPortable(out *tile, a []float64, rowStep, step int, panel []float64) {
	for i := range out {
		var s0, s1, s2, s3, s4, s5, s6, s7 float64
		at := i * rowStep
		for b := panel; len(b) >= tileCols; b, at = b[tileCols:], at+step {
			x := a[at]
			s0, s1, s2, s3 = s0+float64(x*b[0]), s1+float64(x*b[1]), s2+float64(x*b[2]), s3+float64(x*b[3])
			s4, s5, s6, s7 = s4+float64(x*b[4]), s5+float64(x*b[5]), s6+float64(x*b[6]), s7+float64(x*b[7])
		}
		out[i] = [tileCols]float64{s0, s1, s2, s3, s4, s5, s6, s7}
	}
}

func panelsFor(cols int) int { return (cols + tileCols - 1) / tileCols }
