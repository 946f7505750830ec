package linear

import "golang.org/x/sys/cpu"

// multiply is multiplyPortable, for a panel that is not empty.
func multiply(out *tile, a []float64, rowStep, step int, panel []float64) {
	if !cpu.X86.HasAVX {
		multiplyPortable(out, a, rowStep, step, panel)
		return
	}
	n := len(panel) / tileCols
	_ = a[(tileRows-1)*rowStep+(n-1)*step]
	multiplyAVX(out, &a[0], rowStep, step, &panel[0], n)
}

//go:noescape
func multiplyAVX(out *tile, a *float64, rowStep, step int, panel *float64, n int)
