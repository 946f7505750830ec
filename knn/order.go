package knn

import (
	"math"
	"slices"
	"sort"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// The library's sorts take a mispredicted branch for every other comparison, which for small
// rows costs more than measuring them.

// candidate is a slot that passed the filter, under the top half of the float64 that bounds its
// distance from below. Candidates order as their bounds do, and no two of one query are equal.
type candidate uint64

func newCandidate(bound float64, id int32) candidate {
	return candidate(math.Float64bits(atLeastZero(bound))&^math.MaxUint32 | uint64(uint32(id)))
}

func (c candidate) id() int32 { return int32(c) }

func (c candidate) withID(id int32) candidate { return c&^math.MaxUint32 | candidate(uint32(id)) }

// within keeps the candidates whose bound is at most radius.
func within(candidates []candidate, radius float64) []candidate {
	last, kept, rest := newCandidate(radius, -1), 0, candidates
	keep := func(c candidate) {
		candidates[kept] = c
		kept += oneIf(c <= last)
	}
	for ; len(rest) >= 4; rest = rest[4:] {
		a, b, c, d := rest[0], rest[1], rest[2], rest[3]
		keep(a)
		keep(b)
		keep(c)
		keep(d)
	}
	for _, c := range rest {
		keep(c)
	}
	return candidates[:kept]
}

// atRank returns a candidate that at least rank of them are no higher than, and seldom many more.
// It only counts, which costs a fraction of moving them as lowestLast does.
func (s *hitSorter) atRank(candidates []candidate, rank int) candidate {
	var sample, sorted [kernel.RankKeys]candidate
	for i := range sample {
		sample[i] = candidates[i*len(candidates)/len(sample)]
		s.keys[i] = rankKey(uint64(sample[i]), i)
	}
	s.kernels.Rank(&s.ranks, &s.keys, len(sample))
	for i, c := range sample {
		sorted[s.ranks[i]] = c
	}
	at := sort.Search(len(sorted), func(i int) bool { return countUpTo(candidates, sorted[i]) >= rank })
	if at == len(sorted) {
		return slices.Max(candidates)
	}
	return sorted[at]
}

func countUpTo(candidates []candidate, last candidate) int {
	var higher candidate // no candidate has its top bit set, so a difference has it if it is negative
	rest := candidates
	for ; len(rest) >= 4; rest = rest[4:] {
		higher += (last-rest[0])>>63 + (last-rest[1])>>63 + (last-rest[2])>>63 + (last-rest[3])>>63
	}
	for _, c := range rest {
		higher += (last - c) >> 63
	}
	return len(candidates) - int(higher)
}

// rankKey orders the bits of positive floats roughly, and then by position.
func rankKey(bits uint64, position int) int32 {
	return int32(bits>>32)&^(kernel.RankKeys-1) | int32(position)
}

// lowestLast moves the count lowest candidates to the end, by quickselect. spare is as long as c.
func lowestLast(c, spare []candidate, count int) {
	for tries := 0; count > 0 && count < len(c); tries++ {
		if tries == 64 { // unlucky pivots
			slices.Sort(c)
			slices.Reverse(c)
			return
		}
		a, b, z := c[0], c[len(c)/2], c[len(c)-1]
		pivot := max(min(a, b), min(max(a, b), z))
		if len(c) == 2 {
			pivot = min(a, z)
		}
		higher := partition(c, spare, pivot)
		if lower := len(c) - higher; lower > count {
			c = c[higher:]
		} else {
			c, count = c[:higher], count-lower
		}
	}
}

// partition moves the candidates above pivot to the front, and counts them. Swapping in place
// would make each load wait for the stores before it.
//
//go:noinline
func partition(c, spare []candidate, pivot candidate) (higher int) {
	i := 0
	deal := func(x candidate) {
		c[higher], spare[i-higher] = x, x
		higher, i = higher+oneIf(x > pivot), i+1
	}
	for i+4 <= len(c) {
		four := [4]candidate(c[i:])
		deal(four[0])
		deal(four[1])
		deal(four[2])
		deal(four[3])
	}
	for i < len(c) {
		deal(c[i])
	}
	copy(c[higher:], spare)
	return higher
}

// hitSorter orders hits by distance, and owns the scratch for that.
type hitSorter struct {
	kernels     *kernel.Set
	starts      []int32
	keys, ranks [kernel.RankKeys]int32
}

// bucketHits is how many hits a bucket gets on average, so that most can be ranked at once.
const bucketHits = 8

// sort writes hits to dst in order, and may reorder hits too. Both have the same length.
func (s *hitSorter) sort(dst, hits []hit) {
	if len(hits) <= kernel.RankKeys {
		s.sortFew(dst, hits)
		return
	}
	least, most := hits[0].distance, hits[0].distance
	for _, h := range hits {
		least, most = -larger(-least, -h.distance), larger(most, h.distance)
	}
	if least == most {
		copy(dst, hits)
		return
	}
	// Positive floats order as their bits do, and spreading those keeps the recursion shallow.
	first := math.Float64bits(least)
	perBit := float64(len(hits)/bucketHits) / float64(math.Float64bits(most)-first)
	bucket := func(h hit) int { return int(float64(int64(math.Float64bits(h.distance)-first)) * perBit) }
	base, buckets := len(s.starts), len(hits)/bucketHits+1
	s.starts = append(s.starts, make([]int32, buckets+1)...)
	starts := s.starts[base:]
	for _, h := range hits {
		starts[bucket(h)+1]++
	}
	for i := range buckets {
		starts[i+1] += starts[i]
	}
	for _, h := range hits {
		next := &starts[bucket(h)]
		dst[*next] = h
		*next++
	}
	copy(hits, dst)
	from := int32(0)
	for _, to := range starts[:buckets] {
		s.sort(dst[from:to], hits[from:to])
		from = to
	}
	s.starts = s.starts[:base]
}

// sortFew ranks hits by the leading bits of their distances and then by position, which leaves
// next to nothing for an insertion sort to move.
func (s *hitSorter) sortFew(dst, hits []hit) {
	if len(hits) < 2 {
		if len(hits) == 1 {
			dst[0] = hits[0]
		}
		return
	}
	keys, ranks := s.keys[:len(hits)], s.ranks[:len(hits)]
	for i := range hits {
		keys[i] = rankKey(math.Float64bits(hits[i].distance), i)
	}
	s.kernels.Rank(&s.ranks, &s.keys, len(hits))
	for i, rank := range ranks {
		dst[rank] = hits[i]
	}
	for i := 1; i < len(dst); i++ {
		if dst[i].distance < dst[i-1].distance {
			sinkLast(dst[:i+1])
		}
	}
}

// sinkLast moves the last hit to its place among the others, which are in order.
//
//go:noinline
func sinkLast(hits []hit) {
	for j := len(hits) - 1; j > 0 && hits[j].distance < hits[j-1].distance; j-- {
		hits[j], hits[j-1] = hits[j-1], hits[j]
	}
}
