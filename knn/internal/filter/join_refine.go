package filter

import (
	"math"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
)

// takeJoined refines each query's candidates from the batch's join. Those for which they may be too few are to be searched again.
func (s *Scanner) takeJoined() {
	j, first := s.batch.join, s.k
	if j.Doubt == 1 { // bounds that allow for all rounding leave nearly so many to measure anyway
		first += s.k / 2
	}
	slots := fast.Resize(&s.sums, len(s.queries))
	for i := range slots {
		if slots[i] = s.queries[i].row; j.mutual {
			slots[i] = j.slots[slots[i]]
		}
	}
	for i, slot := range slots {
		q := &s.queries[i]
		if i+1 < len(slots) { // the next query's rows arrive while this one's are measured
			j.prefetch(j.heads, slots[i+2:min(i+3, len(slots))])
			j.prefetch(j.tails, slots[i+1:i+2])
			next, _ := s.nextJoined(j.headOf(slots[i+1]), math.Inf(1), first)
			s.prefetch(next)
		}
		highest := j.states[slot].limit.Bound()
		ids, rest := s.nextJoined(j.headOf(slot), q.radius, first)
		if j.mutual && j.apart == nil {
			ids = append(ids, s.ix.ids[slot])
		}
		for ; len(ids) > 0; ids, rest = s.nextJoined(rest, q.radius, s.k) {
			s.refine(q, ids)
		}
		if ids, _ = s.nextJoined(j.tailOf(slot), q.radius, j.tail); len(ids) > 0 {
			s.prefetch(ids)
			s.refine(q, ids)
		}
		if s.err == nil && q.radius >= highest {
			s.restart(q)
			s.batch.again[q.row] = true
		}
	}
}

// nextJoined returns the ids of the first candidates that are within a radius, up to most, and the candidates after them.
func (s *Scanner) nextJoined(candidates []quantize.Candidate, radius float64, most int) (ids []int32, rest []quantize.Candidate) {
	ids = fast.Resize(&s.ids, most+1)
	count, last := 0, quantize.NewCandidate(radius, -1)
	for rest = candidates; len(rest) > 0 && count < most; rest = rest[1:] {
		ids[count] = rest[0].ID()
		count += fast.OneIf(rest[0] <= last) & fast.OneIf(rest[0].ID() >= 0)
	}
	for i, place := range ids[:count] {
		ids[i] = s.ix.ids[place]
	}
	return ids[:count], rest
}
