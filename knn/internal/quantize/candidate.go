package quantize

import (
	"math"
	"slices"
	"sort"
	"unsafe"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// Candidate is the id of a row that passed the filter, under the top half of the float64 that bounds its
// distance from below. Candidates order as their bounds do, and no two of one query are equal.
type Candidate uint64

// NewCandidate rounds the bound down.
func NewCandidate(bound float64, id int32) Candidate {
	return Candidate(math.Float64bits(fast.NonNegative(bound))&^math.MaxUint32 | uint64(uint32(id)))
}

// ID returns the candidate's id.
func (c Candidate) ID() int32 { return int32(c) }

// Bound returns the candidate's bound.
func (c Candidate) Bound() float64 { return math.Float64frombits(uint64(c &^ math.MaxUint32)) }

// WithID returns a candidate with the same bound.
func (c Candidate) WithID(id int32) Candidate { return c&^math.MaxUint32 | Candidate(uint32(id)) }

// Insert is the kernels' Insert for candidates.
func Insert(kernels *kernel.Set, sorted []Candidate, c Candidate, isNew bool) (highest Candidate) {
	return Candidate(kernels.Insert(unsafe.Slice((*uint64)(&sorted[0]), len(sorted)), uint64(c), isNew))
}

// Within keeps the candidates whose bound is at most radius.
func Within(candidates []Candidate, radius float64) []Candidate {
	last, kept, rest := NewCandidate(radius, -1), 0, candidates
	keep := func(c Candidate) {
		candidates[kept] = c
		kept += fast.OneIf(c <= last)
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

// Selector picks low candidates without unpredictable branches, and owns the scratch for that.
type Selector struct {
	Kernels     *kernel.Set
	keys, ranks [kernel.RankKeys]int32
	spare       []Candidate
}

// Lowest moves up to count of the lowest candidates to the end, and returns them.
func (s *Selector) Lowest(candidates []Candidate, count int) []Candidate {
	if count >= len(candidates) {
		return candidates
	}
	lowestLast(candidates, fast.Resize(&s.spare, len(candidates)), count)
	return candidates[len(candidates)-count:]
}

// AtRank returns a candidate that at least rank of them are no higher than, and seldom many more.
// It only counts, which costs a fraction of moving them as Lowest does.
func (s *Selector) AtRank(candidates []Candidate, rank int) Candidate {
	var sample, sorted [kernel.RankKeys]Candidate
	for i := range sample {
		sample[i] = candidates[i*len(candidates)/len(sample)]
		s.keys[i] = kernel.RankKey(uint64(sample[i]), i)
	}
	s.Kernels.Rank(&s.ranks, &s.keys, len(sample))
	for i, c := range sample {
		sorted[s.ranks[i]] = c
	}
	at := sort.Search(len(sorted), func(i int) bool { return countUpTo(candidates, sorted[i]) >= rank })
	if at == len(sorted) {
		return slices.Max(candidates)
	}
	return sorted[at]
}

func countUpTo(candidates []Candidate, last Candidate) int {
	var higher Candidate // no candidate has its top bit set, so a difference has it if it is negative
	rest := candidates
	for ; len(rest) >= 4; rest = rest[4:] {
		higher += (last-rest[0])>>63 + (last-rest[1])>>63 + (last-rest[2])>>63 + (last-rest[3])>>63
	}
	for _, c := range rest {
		higher += (last - c) >> 63
	}
	return len(candidates) - int(higher)
}

// lowestLast moves the count lowest candidates to the end, by quickselect. spare is as long as c.
func lowestLast(c, spare []Candidate, count int) {
	for tries := 0; count > 0 && count < len(c); tries++ {
		if tries == 64 { // unlucky pivots
			slices.Sort(c)
			slices.Reverse(c)
			return
		}
		higher := partition(c, spare, pivotFor(c, count))
		if lower := len(c) - higher; lower > count {
			c = c[higher:]
		} else {
			c, count = c[:higher], count-lower
		}
	}
}

// pivotFor returns a candidate other than the highest. Where few of many are wanted, it is the lowest of
// a sample, which leaves a few times that many after one pass. Otherwise it is the median of three.
func pivotFor(c []Candidate, count int) Candidate {
	a, b, z := c[0], c[len(c)/2], c[len(c)-1]
	switch step := 3 * count; {
	case len(c) > 2*step:
		// Tied candidates come in order, so the first would often be the lowest, and a pass would set only it apart.
		lowest := c[step]
		for i := 2 * step; i < len(c); i += step {
			lowest = min(lowest, c[i])
		}
		return lowest
	case len(c) == 2:
		return min(a, z)
	}
	return max(min(a, b), min(max(a, b), z))
}

// partition moves the candidates above pivot to the front, and counts them. Swapping in place
// would make each load wait for the stores before it.
//
//go:noinline
func partition(c, spare []Candidate, pivot Candidate) (higher int) {
	i := 0
	deal := func(x Candidate) {
		c[higher], spare[i-higher] = x, x
		higher, i = higher+fast.OneIf(x > pivot), i+1
	}
	for i+4 <= len(c) {
		four := [4]Candidate(c[i:])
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
