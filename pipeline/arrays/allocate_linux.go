package arrays

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Allocate returns n zero bytes that are about to be filled. A large buffer gets huge pages, which
// fault in several times faster.
func Allocate(n int) []byte {
	buffer := make([]byte, n)
	if n >= 4<<20 {
		aligned := buffer[-uintptr(unsafe.Pointer(&buffer[0]))%uintptr(os.Getpagesize()):]
		_ = unix.Madvise(aligned, unix.MADV_HUGEPAGE) // only speed is at stake
	}
	return buffer
}
