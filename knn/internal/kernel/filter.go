package kernel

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
	hit := &hits[count]
	hit.Panel, hit.Probe, hit.Mask = int32(panel), uint16(probe), 0
	for row, score := range hit.Scores {
		if score <= limit {
			hit.Mask |= 1 << row
		}
	}
	if hit.Mask == 0 {
		return count
	}
	return count + 1
}
