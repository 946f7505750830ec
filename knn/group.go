package knn

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"
)

// group is a set of rows that share a hit: a list of identical rows, or a bitmap of the rows that
// tie for one query. A large group remembers its last summary for voting.
type group struct {
	first   int64   // the row number that rows and bits count from
	rows    []int32 // ascending
	crowd   *crowd  // instead of rows
	classes atomic.Pointer[groupClasses]
	targets atomic.Pointer[groupTargets]
}

type crowd struct {
	bits []uint64
	size int
}

// smallGroup is the size up to which reading a group's rows costs less than remembering them.
const smallGroup = 16

func (g *group) size() int {
	if g.crowd != nil {
		return g.crowd.size
	}
	return len(g.rows)
}

func (g *group) holds(row int64) bool {
	if row -= g.first; row < 0 || row > math.MaxInt32 {
		return false
	}
	if g.crowd != nil {
		return row/64 < int64(len(g.crowd.bits)) && g.crowd.bits[row/64]>>(row%64)&1 == 1
	}
	_, found := slices.BinarySearch(g.rows, int32(row))
	return found
}

// all yields the row numbers, ascending.
func (g *group) all(yield func(int64) bool) {
	for _, row := range g.rows {
		if !yield(g.first + int64(row)) {
			return
		}
	}
	if g.crowd == nil {
		return
	}
	for i, word := range g.crowd.bits {
		for ; word != 0; word &= word - 1 {
			if !yield(g.first + int64(64*i+bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

// fold replaces, in place, each run of hits at one distance that a bitmap of the reference rows
// holds in less memory. Under Chebyshev on one-hot columns, most rows can tie for most queries.
func (s *search) fold(hits []hit) []hit {
	words := (s.ix.reference.rows + 63) / 64
	long := 2*smallGroup + words/2
	if len(hits) < long {
		return hits
	}
	n, kept := neighborhood{hits: hits, groups: s.result.groups}, hits[:0]
	for at, end := 0, 0; at < len(hits); at = end {
		if end = n.through(at, hits[at].distance); end-at < long {
			kept = append(kept, hits[at:end]...)
			continue
		}
		g := &group{first: int64(s.ix.opts.FirstRow), crowd: &crowd{bits: make([]uint64, words)}}
		for _, h := range hits[at:end] {
			n.eachRow(h, func(row int64) bool {
				g.crowd.bits[(row-g.first)/64] |= 1 << ((row - g.first) % 64)
				g.crowd.size++
				return true
			})
		}
		s.mu.Lock()
		kept = append(kept, hit{hits[at].distance, ^int64(len(n.groups) + len(s.crowds))})
		s.crowds = append(s.crowds, g)
		s.mu.Unlock()
	}
	return kept
}
