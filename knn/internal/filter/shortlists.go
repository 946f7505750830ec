package filter

import (
	"cmp"
	"sync"
	"unsafe"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

// shortlists holds, for each query of a join, a fixed number of the candidates with the lowest bounds. A query is named by its slot.
type shortlists struct {
	kernels     *kernel.Set
	width, rank int
	once        bool                 // no slot is offered an id twice
	candidates  []quantize.Candidate // in order for each slot; spare room has the id -1
	limits      []quantize.Candidate // the highest that each slot may take
	margins     []float64            // a slot takes nothing that is this far past its candidate at rank
	locks       []sync.Mutex
}

// slotsPerLock is large, so that a batch of offers takes few locks and its cache misses overlap.
const slotsPerLock = 2048

// pastRounding makes up for a candidate's bound being rounded down. Where the codes are exact, as those of flags are, nothing else does.
const pastRounding = 1 + 0x1p-16

func newShortlists(kernels *kernel.Set, slots int, p Pairing) shortlists {
	return shortlists{
		kernels: kernels, width: p.Width, rank: cmp.Or(p.rank, p.Width), once: p.NewChooser == nil,
		candidates: bulk.Make[quantize.Candidate](slots * p.Width), limits: bulk.Make[quantize.Candidate](slots),
		margins: bulk.Make[float64](slots), locks: make([]sync.Mutex, 1+slots/slotsPerLock),
	}
}

func (s *shortlists) of(slot int32) []quantize.Candidate {
	return s.candidates[int(slot)*s.width:][:s.width]
}

// start empties a shortlist, and gives it a radius and a margin.
func (s *shortlists) start(slot int32, radius float64, margin float64) {
	room, all := quantize.NewCandidate(radius, -1), s.of(slot)
	for i := range all {
		all[i] = room
	}
	s.limits[slot], s.margins[slot] = room, margin
}

// readLimits copies the limits of the slots from first on, while others may be making offers.
func (s *shortlists) readLimits(dst []quantize.Candidate, first int) {
	for len(dst) > 0 {
		lock, count := &s.locks[first/slotsPerLock], min(len(dst), slotsPerLock-first%slotsPerLock)
		lock.Lock()
		copy(dst, s.limits[first:first+count])
		lock.Unlock()
		dst, first = dst[count:], first+count
	}
}

// offers is candidates that wait for the shortlists of some takers: a block's queries, or a span's rows.
type offers struct {
	limits []quantize.Candidate // of the takers, as they were last seen

	count      int
	takers     []int32
	slots      []int32
	candidates []quantize.Candidate
}

// reserve makes room to add so many more.
func (o *offers) reserve(more int) {
	if lacking := o.count + more - len(o.takers); lacking > 0 {
		o.takers, o.slots = append(o.takers, make([]int32, lacking)...), append(o.slots, make([]int32, lacking)...)
		o.candidates = append(o.candidates, make([]quantize.Candidate, lacking)...)
	}
}

// add keeps an offer if wanted is 1 and the taker has a use for it. It has no branch, as that is hard to foresee.
func (o *offers) add(taker, slot int32, c quantize.Candidate, wanted int) {
	o.takers[o.count], o.slots[o.count], o.candidates[o.count] = taker, slot, c
	o.count += wanted & fast.OneIf(c <= o.limits[taker])
}

func (s *shortlists) prefetch(slots []int32) {
	if len(slots) > 0 {
		s.kernels.Prefetch(unsafe.Pointer(&s.candidates[0]), 8*s.width, slots)
	}
}

// deliver makes the offers, and returns their takers, whose limits it brings up to date. Of two candidates with one id, a shortlist keeps the lower.
func (s *shortlists) deliver(o *offers) (takers []int32) {
	for i := 0; i < o.count; {
		lock := o.slots[i] / slotsPerLock
		s.locks[lock].Lock()
		for ; i < o.count && o.slots[i]/slotsPerLock == lock; i++ {
			slot := o.slots[i]
			all := s.of(slot)
			last := quantize.Insert(s.kernels, all, o.candidates[i], s.once)
			limit := min(last.WithID(-1), quantize.NewCandidate(all[s.rank-1].Bound()*pastRounding+s.margins[slot], -1))
			s.limits[slot], o.limits[o.takers[i]] = limit, limit
		}
		s.locks[lock].Unlock()
	}
	takers, o.count = o.takers[:o.count], 0
	return takers
}
