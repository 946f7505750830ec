package pack

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

const lineBytes = 64

// scatterLines writes rows lo to hi of the first columns, a cache line of each row at a time. It returns
// how many columns it took, and whether those values are finite.
func scatterLines[D float](dst []D, stride int, columns [][]D, lo, hi int) (taken int, finite bool) {
	const step = 4
	finite = true
	size := int(unsafe.Sizeof(dst[0]))
	width, rows := lineBytes/size, (hi-lo)/step*step
	for ; cpu.X86.HasAVX2 && rows > 0 && taken+width <= len(columns); taken += width {
		var starts [lineBytes / 4]unsafe.Pointer
		for i, column := range columns[taken:][:width] {
			starts[i] = unsafe.Pointer(&column[lo:hi][0])
			for row := rows; row < hi-lo; row++ {
				dst[row*stride+taken+i] = column[lo+row]
				finite = finite && matrix.Finite(float64(column[lo+row]))
			}
		}
		first := unsafe.Pointer(&dst[taken : (rows-1)*stride+taken+width][0])
		finite = transposeAVX2(first, stride*size, &starts, rows*size, size == 8) && finite
	}
	return taken, finite
}

//go:noescape
func transposeAVX2(dst unsafe.Pointer, rowBytes int, columns *[lineBytes / 4]unsafe.Pointer, columnBytes int, wide bool) (finite bool)
