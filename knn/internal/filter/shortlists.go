package filter

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

// shortlists holds, for each query of a join, the candidates under a limit that falls so that they fit. A query is named by its slot.
// Only the lowest are kept in order, in a head. The rest are appended to a tail, which costs far less.
type shortlists struct {
	kernels          *kernel.Set
	head, tail, rank int
	once             bool                 // no slot is offered an id twice, which a tail would not notice
	heads, tails     []quantize.Candidate // spare room in a head has the id -1
	states           []shortlistState
	locks            []sync.Mutex
}

// shortlistState is all that most offers need, in one cache line.
type shortlistState struct {
	limit      quantize.Candidate // the highest that the slot may take
	lastInHead quantize.Candidate
	margin     float64 // it takes nothing that is this far past its candidate at rank
	inTail     int
}

// slotsPerLock is large, so that a batch of offers takes few locks and its cache misses overlap.
const slotsPerLock = 2048

// pastRounding makes up for a candidate's bound being rounded down. Where the codes are exact, as those of flags are, nothing else does.
const pastRounding = 1 + 0x1p-16

// tailKept is the share to which a full tail is cut, so that it is seldom full.
const tailKept = 0.75

func newShortlists(kernels *kernel.Set, slots int, p Pairing) shortlists {
	rank := cmp.Or(p.rank, p.Width)
	head := min(p.Width, fast.RoundUp(rank+rank/4, kernel.InsertAlign))
	tail := fast.RoundUp(int(float64(p.Width-head)/tailKept), kernel.InsertAlign)
	return shortlists{
		kernels: kernels, head: head, tail: tail, rank: rank, once: p.NewChooser == nil,
		heads: bulk.Make[quantize.Candidate](slots * head), tails: bulk.Make[quantize.Candidate](slots * tail),
		states: bulk.Make[shortlistState](slots), locks: make([]sync.Mutex, 1+slots/slotsPerLock),
	}
}

// shortlistBytes is about the most that a slot takes.
func shortlistBytes(width int) int {
	return int(float64(8*width)/tailKept) + int(unsafe.Sizeof(shortlistState{}))
}

func (s *shortlists) headOf(slot int32) []quantize.Candidate {
	return s.heads[int(slot)*s.head:][:s.head]
}

// tailOf returns a tail's candidates, with its spare room as capacity.
func (s *shortlists) tailOf(slot int32) []quantize.Candidate {
	return s.tails[int(slot)*s.tail:][:s.states[slot].inTail:s.tail]
}

// start empties a shortlist, and gives it a radius and a margin.
func (s *shortlists) start(slot int32, radius float64, margin float64) {
	spare, head := quantize.NewCandidate(radius, -1), s.headOf(slot)
	for i := range head {
		head[i] = spare
	}
	if s.tail > 0 { // or its page would be faulted in under a lock
		s.tails[int(slot)*s.tail] = spare
	}
	s.states[slot] = shortlistState{limit: spare, lastInHead: spare, margin: margin}
}

// lock takes a slot's lock. That is held for far less time than a sleeping thread needs to wake.
func (s *shortlists) lock(slot int32) *sync.Mutex {
	lock := &s.locks[slot/slotsPerLock]
	for !lock.TryLock() {
		runtime.Gosched()
	}
	return lock
}

// readLimits copies the limits of the slots from first on, while others may be making offers.
func (s *shortlists) readLimits(dst []quantize.Candidate, first int32) {
	for len(dst) > 0 {
		lock, count := s.lock(first), min(len(dst), int(slotsPerLock-first%slotsPerLock))
		for i, state := range s.states[first:][:count] {
			dst[i] = state.limit
		}
		lock.Unlock()
		dst, first = dst[count:], first+int32(count)
	}
}

// prefetch fetches the heads or the tails of some slots.
func (s *shortlists) prefetch(parts []quantize.Candidate, slots []int32) {
	if len(slots) > 0 && len(parts) > 0 {
		s.kernels.Prefetch(unsafe.Pointer(&parts[0]), 8*len(parts)/len(s.states), slots)
	}
}

// prefetchTailEnds fetches where the next candidate of some locked slots would go. places is scratch.
func (s *shortlists) prefetchTailEnds(slots, places []int32) {
	first := slots[0] - slots[0]%slotsPerLock
	for i, slot := range slots {
		places[i] = (slot-first)*int32(s.tail) + int32(s.states[slot].inTail)
	}
	s.kernels.Prefetch(unsafe.Pointer(&s.tails[int(first)*s.tail]), 8, places)
}

// take adds a candidate to a locked shortlist, and returns its new limit. Of two candidates with one id, a head keeps the lower.
func (s *shortlists) take(slot int32, c quantize.Candidate, selector *quantize.Selector) quantize.Candidate {
	state := &s.states[slot]
	if displaced := state.lastInHead; c < displaced {
		head := s.headOf(slot)
		c, state.lastInHead = displaced, quantize.Insert(s.kernels, head, c, s.once)
		state.limit = min(state.limit, quantize.NewCandidate(head[s.rank-1].Bound()*pastRounding+state.margin, -1))
	}
	if s.tail == 0 {
		state.limit = min(state.limit, state.lastInHead.WithID(-1))
		return state.limit
	}
	s.tails[int(slot)*s.tail+state.inTail] = c
	if state.inTail += fast.OneIf(c < state.limit); state.inTail == s.tail {
		state.cut(s.tailOf(slot), selector)
	}
	return state.limit
}

// cut makes room in a full tail, by a lower limit if it must.
func (s *shortlistState) cut(tail []quantize.Candidate, selector *quantize.Selector) {
	kept := quantize.Within(tail, s.limit.Bound())
	if most := int(tailKept * float64(len(tail))); len(kept) > most {
		kept = selector.Lowest(kept, most)
		s.limit = slices.Max(kept).WithID(-1)
	}
	s.inTail = copy(tail, kept)
}
