package delimited

import (
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

// arena hands out zeroed memory from slabs that are large enough for huge pages. Columns and pieces
// seldom are by themselves, and faulting in their small pages would take as long as decoding them.
type arena struct {
	// expected is how many bytes are likely to be taken in all, if that is known.
	expected int

	mu    sync.Mutex
	free  []byte
	taken int
}

func (a *arena) take(size int) []byte {
	// A slab lives as long as anything in it, so none is very large.
	const largestSlab, alignment = 32 << 20, 64
	aligned := (size + alignment - 1) / alignment * alignment
	a.mu.Lock()
	defer a.mu.Unlock()
	if aligned > len(a.free) {
		slab := a.taken
		if a.expected > 0 {
			slab = a.expected - a.taken
		}
		a.free = bulk.Make[byte](max(1, min(slab, largestSlab)/aligned) * aligned)
	}
	taken := a.free[:size:size]
	a.free, a.taken = a.free[aligned:], a.taken+aligned
	return taken
}

func takeValues[T int32 | int64 | uint64](a *arena, n int) []T {
	return arrow.GetData[T](a.take(n * len(arrow.GetBytes(make([]T, 1)))))
}
