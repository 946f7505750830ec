package filter

import (
	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
)

// offers is candidates that wait for the shortlists of some takers: a block's queries, or a span's rows.
type offers struct {
	limits []quantize.Candidate // of the takers, as they were last seen

	count      int
	takers     []int32
	slots      []int32
	candidates []quantize.Candidate

	selector quantize.Selector
	scratch  []int32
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

// deliver makes the offers, and returns their takers, whose limits it brings up to date.
func (o *offers) deliver(to *shortlists) (takers []int32) {
	for i, end := 0, 0; i < o.count; {
		for end < o.count && o.slots[end]/slotsPerLock == o.slots[i]/slotsPerLock {
			end++
		}
		lock := to.lock(o.slots[i])
		if to.tail > 0 {
			to.prefetchTailEnds(o.slots[i:end], fast.Resize(&o.scratch, end-i))
		}
		for ; i < end; i++ {
			o.limits[o.takers[i]] = to.take(o.slots[i], o.candidates[i], &o.selector)
		}
		lock.Unlock()
	}
	takers, o.count = o.takers[:o.count], 0
	return takers
}
