//go:build unix

package kernel

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// guarded copies values to the very end of a mapping, so that touching anything after them faults.
func guarded[T any](t *testing.T, values []T) []T {
	t.Helper()
	page, size := os.Getpagesize(), len(values)*int(unsafe.Sizeof(values[0]))
	end := (size + page - 1) / page * page
	memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	if err := unix.Mprotect(memory[end:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	kept := unsafe.Slice((*T)(unsafe.Pointer(&memory[end-size])), len(values))
	copy(kept, values)
	return kept
}
