package kernel

import "math/bits"

// A filter scores a few probes (queries, as byte codes) against panels of rows (as byte codes).
// For each panel in order, and each probe in order, it writes a Hit if some row's score is at
// most the probe's limit, and it returns how many it wrote. hits has room for one for each pair,
// and a kernel may scribble on those it does not count. There are 1 to Tile probes, whose codes
// are consecutive, CodeBytes each, and at least one panel.

const (
	// PanelRows is the number of rows in a panel.
	PanelRows = 16
	// Tile is the most probes that a filter takes at once.
	Tile = 6
	// MostRows is the most rows in the panels of one call.
	MostRows = 4096
)

// Probe is what a filter needs of a query, beside its codes. Only L2 uses Scale and Reach.
type Probe struct {
	Scale, Reach float32
	Limit        float32 // for L1 and LMax, from 0 to MaxBoxLimit
}

// Hit is the scores of one panel's rows against one probe.
type Hit struct {
	Scores [PanelRows]float32
	Panel  int32
	Probe  uint16
	Mask   uint16 // bit i is set if Scores[i] is within the limit
}

// CodeBytes returns the size of one point's codes, as Round (L2) or RoundBox writes them.
func (n Norm) CodeBytes(stride int) int {
	if n == L2 {
		return stride + 4*((stride+chunkCols-1)/chunkCols)
	}
	return (stride + 7) &^ 7
}

// PanelBytes returns the size of one panel.
func (n Norm) PanelBytes(stride int) int {
	if n == L2 {
		return PanelRows * (stride + 8)
	}
	return PanelRows * n.CodeBytes(stride)
}

// keep completes hits[count], whose scores are in place, and returns the new count.
func keep(hits []Hit, count, panel, probe int, limit float32) int {
	hits[count].Panel, hits[count].Probe = int32(panel), uint16(probe)
	return count + min(1, mark(hits[count:count+1], 1, limit))
}

// mark sets the masks of hits 0, every, 2*every... for a new limit, and counts the rows within it.
// hits is not empty.
func mark(hits []Hit, every int, limit float32) int {
	rows := 0
	for i := 0; i < len(hits); i += every {
		var mask uint16
		for row, score := range &hits[i].Scores {
			if score <= limit {
				mask |= 1 << row
			}
		}
		hits[i].Mask = mask
		rows += bits.OnesCount16(mask)
	}
	return rows
}

// Scored is a row, counted from the start of the first panel, and its score.
type Scored struct {
	Row   int32
	Score float32
}

// Lists holds some rows for each probe.
type Lists struct {
	Rows   [Tile][MostRows]Scored
	Counts [Tile]int32
}

// Take returns a probe's rows, and empties its list.
func (l *Lists) Take(probe int) []Scored {
	rows := l.Rows[probe][:l.Counts[probe]]
	l.Counts[probe] = 0
	return rows
}

// list appends the marked rows of hits 0, every, 2*every... to the lists of their probes, which
// have room for all the rows of those hits. hits is not empty. A kernel may scribble on that room.
func list(lists *Lists, hits []Hit, every int) {
	for i := 0; i < len(hits); i += every {
		h := &hits[i]
		rows, count := &lists.Rows[h.Probe], lists.Counts[h.Probe]
		for mask := h.Mask; mask != 0; mask &= mask - 1 {
			row := bits.TrailingZeros16(mask) % PanelRows
			rows[count] = Scored{h.Panel*PanelRows + int32(row), h.Scores[row]}
			count++
		}
		lists.Counts[h.Probe] = count
	}
}
