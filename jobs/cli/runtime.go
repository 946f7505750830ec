package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/knnpipe/knnpipe/jobs"
)

func tuneRuntime(running jobs.Running) {
	if running.Threads > 0 {
		runtime.GOMAXPROCS(running.Threads)
	}
	if os.Getenv("GOGC") == "" {
		paceCollector(0)
	}
	// The program's own pages count against a container's limit, but not against Go's.
	const programBytes = 32 << 20
	if limit := running.MemoryLimit(); limit > programBytes && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit - programBytes - limit/16)
	}
}

// paceCollector lets the heap grow by a fixed amount and a small share between collections, where
// Go would let it double. It is mostly numbers, which cost nothing to scan.
func paceCollector(int) {
	const share, fixedBytes, leastHeap = 10, 32 << 20, 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(share + int(100*fixedBytes/max(leastHeap, live[0].Value.Uint64())))
	runtime.AddCleanup(new(*int), paceCollector, 0) // runs after the next collection
}
