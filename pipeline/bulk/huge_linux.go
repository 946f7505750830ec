package bulk

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

func adviseHuge(buffer []byte) {
	aligned := buffer[-uintptr(unsafe.Pointer(&buffer[0]))%uintptr(os.Getpagesize()):]
	_ = unix.Madvise(aligned, unix.MADV_HUGEPAGE) // only speed is at stake
}
