package bulk

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A huge page usually faults in within 0.1 ms. It takes far longer, and longer than small pages
// would, if the kernel must compact memory for it or a virtual machine has handed it back to its
// host. So the first faults of each buffer are timed.
const (
	hugePage       = 2 << 20
	slowFault      = time.Millisecond
	mostTried      = 4
	mostSlowFaults = 2
)

var slowFaults atomic.Int32

// HugePagesComeQuickly tries one.
func HugePagesComeQuickly() bool {
	Make[byte](large)
	return slowFaults.Load() == 0
}

func adviseHuge(zeros []byte) {
	pages := zeros[-uintptr(unsafe.Pointer(&zeros[0]))%hugePage:]
	for range min(1+len(pages)/(32*hugePage), mostTried) {
		if slowFaults.Load() >= mostSlowFaults {
			return
		}
		_ = unix.Madvise(pages[:hugePage], unix.MADV_HUGEPAGE) // only speed is at stake
		start := time.Now()
		if pages[0] = 0; time.Since(start) > slowFault {
			slowFaults.Add(1)
			return
		}
		pages = pages[hugePage:]
	}
	_ = unix.Madvise(pages, unix.MADV_HUGEPAGE)
}
