package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/knnpipe/knnpipe/jobs"
	"github.com/knnpipe/knnpipe/pipeline/budget"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

// deferCollection saves a millisecond: setting up the commands would just reach Go's first heap goal.
func deferCollection() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
}

func tuneRuntime(running jobs.Running) {
	if running.Threads > 0 {
		runtime.GOMAXPROCS(running.Threads)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(-1) // until paceCollector
		switch limit := running.MemoryLimit(); {
		case limit == 0:
			go startHeap() // a job leaves all but one core idle at first
		case limit >= 8*hugeHeapBytes:
			startHeap() // before the job, whose budget would count it
		default:
			paceCollector(collectedBytes)
		}
	}
	if heap := budget.HeapLimit(running.MemoryLimit()); heap > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(heap)
	}
}

func startHeap() {
	if bulk.HugePagesComeQuickly() {
		growHeapOnHugePages()
	}
	paceCollector(2 * collectedBytes) // a short job then needs no collection
}

// hugeHeapBytes is about what the heap takes in turn between collections, apart from large data.
const hugeHeapBytes = 96 << 20

// heapFences stand either side of that part of the heap. A buffer that starts in memory that was used
// before is cleared whole, on one thread.
var heapFences [2][]byte

// growHeapOnHugePages saves a short job a sixth of its time, which would go to page faults. Go has
// no setting for it, but memory keeps its advice when it is freed. Pages cost nothing until they are used.
func growHeapOnHugePages() {
	heapFences[0] = make([]byte, 1<<20)
	huge := bulk.Make[byte](hugeHeapBytes)
	heapFences[1] = make([]byte, 4<<20)
	runtime.KeepAlive(huge)
	runtime.GC()
}

const collectedBytes = 32 << 20

// paceCollector lets the heap grow by a fixed amount and a small share between collections, where
// Go would let it double. It is mostly numbers, which cost nothing to scan.
func paceCollector(fixedBytes int) {
	const share, leastHeap = 10, 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	// This runs after the next collection that starts, which the new percentage may start at once.
	runtime.AddCleanup(new(*int), paceCollector, collectedBytes)
	debug.SetGCPercent(share + 100*fixedBytes/int(max(leastHeap, live[0].Value.Uint64())))
}
