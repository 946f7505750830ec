package result

import (
	"slices"

	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Take returns the result of some of r's queries as a search among only the given reference rows would have it,
// in which a row's number is its position among those. They are ascending, and include every row that was found.
func Take(r *Result, queries, rows []int) *Result {
	builder, positions := NewBuilder(r.k, len(queries), 0, len(rows), nil), make([]int32, slices.Max(rows)+1)
	for position, row := range rows {
		positions[row] = int32(position)
	}
	taken, ids := builder.result, map[*Group]int64{}
	parallel.Ranges(len(queries), 1024, func(lo, hi int) {
		r.prefetch(hi-lo, func(i int) int { return queries[lo+i] })
		writer := builder.NewWriter()
		var hits []Hit
		for i := lo; i < hi; i++ {
			hits = append(hits[:0], r.withTies(queries[i], r.k).Hits...)
			for at, h := range hits {
				if h.ID >= 0 {
					hits[at].ID = int64(positions[h.ID])
				}
			}
			if len(r.groups) > 0 {
				builder.mu.Lock()
				taken.adoptGroups(hits, r.groups, ids)
				builder.mu.Unlock()
			}
			writer.store(i, hits, hi-i-1)
		}
	})
	for i, g := range taken.groups {
		taken.groups[i] = g.renumbered(positions)
	}
	return taken
}

// renumbered returns the group with each row's number replaced by its position, which keeps their order.
func (g *Group) renumbered(positions []int32) *Group {
	other := &Group{}
	if g.bitmap != nil {
		other.bitmap = &bitmap{make([]uint64, len(g.bitmap.bits)), g.bitmap.size}
	}
	for row := range g.All {
		if at := positions[row]; g.bitmap != nil {
			other.bitmap.bits[at/64] |= 1 << (at % 64)
		} else {
			other.Rows = append(other.Rows, at)
		}
	}
	return other
}
