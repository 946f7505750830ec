package delimited

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

func preferHugePages(slab []byte) {
	if len(slab) >= 4<<20 {
		_ = unix.Madvise(slab[-uintptr(unsafe.Pointer(&slab[0]))%uintptr(os.Getpagesize()):], unix.MADV_HUGEPAGE) // only advice
	}
}
