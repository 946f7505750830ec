// Package bulk allocates large buffers.
package bulk

import (
	"reflect"
	"unsafe"

	"github.com/knnpipe/knnpipe/pipeline/budget"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// large is the size from which a buffer's pages are worth some system calls.
const large = 4 << 20

// Make returns n zeros that are about to be filled, and draws them from the memory budget. On Linux a
// large buffer gets huge pages, which fault in several times faster, and are faster to read out of order.
func Make[T any](n int) (values []T) {
	size := n * int(unsafe.Sizeof(*new(T)))
	if budget.Draw(size); size < large {
		return make([]T, n)
	}
	if reflect.TypeFor[T]().Kind() <= reflect.Complex128 { // a number, in which the collector seeks no pointers
		values = unsafe.Slice((*T)(unsafe.Pointer(&largeZeros(size)[0])), n)
	} else {
		values = make([]T, n)
	}
	adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), size))
	return values
}

// Touch has all threads fault in the pages of a new buffer that only one of them is to fill.
func Touch(zeros []byte) {
	const page, share = 4 << 10, 4 << 20
	parallel.Ranges(len(zeros), share, func(lo, hi int) {
		for at := lo; at < hi; at += page {
			zeros[at] = 0
		}
	})
}
