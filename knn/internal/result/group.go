package result

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"
)

// Group is a set of rows that share a hit: duplicates of one row, or the rows that tie for one query.
type Group struct {
	First   int64   // the row number that Rows and the bitmap count from
	Rows    []int32 // ascending
	bitmap  *bitmap // instead of Rows
	among   int     // if set, the group is so many rows but for Rows
	whole   *Group  // if set, the same rows with none left out
	summary atomic.Pointer[summary]
}

type summary struct{ owner, value any }

type bitmap struct {
	bits []uint64
	size int
}

// SmallGroup is the size up to which reading a group's rows costs less than remembering them.
const SmallGroup = 16

// Every returns the group of so many rows, from the row number first on.
func Every(first int64, rows int) *Group { return &Group{First: first, among: rows} }

// Without returns a group that Every made, without some rows that are ascending.
func Without(whole *Group, rows []int32) *Group {
	return &Group{First: whole.First, Rows: rows, among: whole.among, whole: whole}
}

// Parts returns a group and the rows to take from it that make up g. Many groups can share the first, and so its Summary.
func (g *Group) Parts() (whole *Group, without []int32) {
	if g.whole == nil {
		return g, nil
	}
	return g.whole, g.Rows
}

// Repeats reports whether the group is copies of one row.
func (g *Group) Repeats() bool { return g.bitmap == nil && g.among == 0 }

// Size returns the number of rows.
func (g *Group) Size() int {
	if g.among > 0 {
		return g.among - len(g.Rows)
	}
	if g.bitmap != nil {
		return g.bitmap.size
	}
	return len(g.Rows)
}

// Holds reports whether a row number is in the group.
func (g *Group) Holds(row int64) bool {
	if row -= g.First; row < 0 || row > math.MaxInt32 {
		return false
	}
	if g.bitmap != nil {
		return row/64 < int64(len(g.bitmap.bits)) && g.bitmap.bits[row/64]>>(row%64)&1 == 1
	}
	_, found := slices.BinarySearch(g.Rows, int32(row))
	return found != (row < int64(g.among))
}

// All yields the row numbers, ascending.
func (g *Group) All(yield func(int64) bool) {
	if g.among > 0 {
		for row, without := int32(0), g.Rows; int(row) < g.among; row++ {
			if len(without) > 0 && without[0] == row {
				without = without[1:]
			} else if !yield(g.First + int64(row)) {
				return
			}
		}
		return
	}
	for _, row := range g.Rows {
		if !yield(g.First + int64(row)) {
			return
		}
	}
	if g.bitmap == nil {
		return
	}
	for i, word := range g.bitmap.bits {
		for ; word != 0; word &= word - 1 {
			if !yield(g.First + int64(64*i+bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

// Summary returns what compute makes of the group for owner, such as the classes of its rows. The
// group remembers the last one, since many queries can share it.
func Summary[T any](g *Group, owner any, compute func() T) T {
	known := g.summary.Load()
	if known == nil || known.owner != owner {
		known = &summary{owner, compute()}
		g.summary.Store(known)
	}
	return known.value.(T)
}
