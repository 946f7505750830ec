package pipeline

import (
	"os"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sys/unix"
)

// allocate returns n zeros, on huge pages if they are many: faulting in small pages takes longer
// than filling them.
func allocate[T float](n int) []T {
	const worthwhile = 8 << 20
	values := make([]T, n)
	if bytes := arrow.GetBytes(values); len(bytes) >= worthwhile {
		page := uintptr(os.Getpagesize())
		toPage := -uintptr(unsafe.Pointer(&bytes[0])) % page
		_ = unix.Madvise(bytes[toPage:], unix.MADV_HUGEPAGE) // only advice
	}
	return values
}
