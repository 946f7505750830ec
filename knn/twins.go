package knn

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// twinFinder collapses rows whose stored values are identical. They are at the same distance
// from everything under any scaling, and always share a leaf.
type twinFinder struct {
	stored                *Matrix
	hashes                []uint64 // of the stored rows, or nil
	table                 []twinEntry
	distinct, ids, counts []int32
	firsts                []int32 // for each row, the position of its first twin in distinct
}

type twinEntry struct {
	hash  uint32
	place int32 // the position in distinct, plus 1
}

var hashSeed = maphash.MakeSeed()

func (m *Matrix) hash(row int32) uint64 { return maphash.Bytes(hashSeed, m.stored(row)) }

// collapse takes all the rows that were added, and returns one for each distinct value and its
// slot id, both valid until the next start.
func (f *twinFinder) collapse(rows []int32) (distinct, ids []int32, groups []*group) {
	if f.ids = append(f.ids[:0], f.distinct...); len(f.distinct) == len(rows) {
		return f.distinct, f.ids, nil
	}
	for i, count := range f.counts {
		if count > 1 {
			f.ids[i] = ^int32(len(groups))
			groups = append(groups, &group{rows: make([]int32, 0, count)})
		}
	}
	for i, row := range rows {
		if id := f.ids[f.firsts[i]]; id < 0 {
			groups[^id].rows = append(groups[^id].rows, row)
		}
	}
	return f.distinct, f.ids, groups
}

// start begins a leaf of so many rows.
func (f *twinFinder) start(rows int) {
	size := 2 << bits.Len(uint(rows))
	if rows < 1<<12 {
		size *= 2 // fewer collisions, while the table still fits the cache
	}
	clear(resized(&f.table, size))
	f.distinct, f.counts, f.firsts = f.distinct[:0], f.counts[:0], f.firsts[:0]
}

// add takes the leaf's next rows, and returns their positions among the distinct ones.
func (f *twinFinder) add(rows []int32) []int32 {
	m, table, size := f.stored, f.table, len(f.table)
	for _, row := range rows {
		values := m.stored(row)
		var hash uint64
		if f.hashes != nil {
			hash = f.hashes[row]
		} else {
			hash = m.hash(row)
		}
		at, entry := int(hash>>32)&(size-1), twinEntry{hash: uint32(hash)}
		for e := table[at]; e.place != 0; e = table[at] {
			if e.hash == entry.hash && bytes.Equal(values, m.stored(f.distinct[e.place-1])) {
				entry = e
				break
			}
			at = (at + 1) & (size - 1)
		}
		if entry.place == 0 {
			f.distinct, f.counts = append(f.distinct, row), append(f.counts, 0)
			entry.place = int32(len(f.distinct))
			table[at] = entry
		}
		f.counts[entry.place-1]++
		f.firsts = append(f.firsts, entry.place-1)
	}
	return f.firsts[len(f.firsts)-len(rows):]
}
