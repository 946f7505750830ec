package knn

import (
	"math"
	"math/bits"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// sieve runs the byte filter of one leaf at a time. Everything here rests on the triangle
// inequality: a row is no nearer than its codes are to the query's, less what rounding each lost.
type sieve struct {
	t                     *tree
	leaf                  *leaf
	codeBytes, panelBytes int
	spanRows              int

	// For each query that entered the leaf:
	codes     []byte
	roundings []kernel.Rounding // for L2
	lost      []float64         // for L1 and LMax

	probes   [kernel.Tile]kernel.Probe
	terms    [kernel.Tile]terms
	hits     []kernel.Hit
	lastSize float64                                   // see markByBisection
	marked   [mostSpanRows/kernel.PanelRows + 1]uint32 // for takeMarked: a hit's position, above its mask
}

// terms turn one probe's scores into bounds. All but gap are in the leaf's unit.
type terms struct {
	square, reach float64 // for L2: what a score lacks of the squared distance between codes
	lost          float64
	gap           float64 // for L1: how far the query is outside the box
}

// A span is the rows in one call of a filter: at most this many, and about this many bytes.
const mostSpanRows, spanBytes = 4096, 192 << 10

// farAway is the distance, in the leaf's unit, past which float32 scores could overflow.
const farAway = 1e12

func newSieve(t *tree, queries int) sieve {
	s := sieve{t: t, lastSize: 1, codeBytes: t.norm.CodeBytes(t.stride), panelBytes: t.norm.PanelBytes(t.stride)}
	s.spanRows = min(kernel.PanelRows*(1+spanBytes/s.panelBytes), mostSpanRows)
	s.codes, s.roundings, s.lost = make([]byte, queries*s.codeBytes), make([]kernel.Rounding, queries), make([]float64, queries)
	return s
}

// enter rounds the points that ids name to the codes of a leaf.
func (s *sieve) enter(at int32, points []float64, ids []int32) {
	t := s.t
	s.leaf = &t.leaves[t.nodes[at].firstLeaf]
	if t.norm == kernel.L2 {
		t.kernels.Round(s.codes, s.roundings, s.leaf.center, points, ids, &t.kernels.Grid)
		return
	}
	t.kernels.RoundBox[t.norm](s.codes, s.lost, s.leaf.low, s.leaf.high, points, ids, 1/s.leaf.unit)
}

// aim sets a probe to pass every row within radius of an entered query, which is gap from the box.
func (s *sieve) aim(probe, entered int, radius, gap float64) {
	perUnit := 1 / s.leaf.unit
	if s.t.norm == kernel.L2 {
		s.probes[probe], s.terms[probe] = aimDot(&s.roundings[entered], radius, perUnit, s.leaf.mostLost)
		return
	}
	// The codes are those of the query's nearest place in the grid. In L1 the way to the box adds on.
	if s.t.norm == kernel.LMax {
		gap = 0
	}
	lost := s.lost[entered] + scoreSlack
	limit := (radius-gap)*perUnit + lost + s.leaf.mostLost
	s.probes[probe].Limit = float32(math.Floor(larger(0, -larger(-limit, -kernel.MaxBoxLimit))))
	s.terms[probe] = terms{lost: lost, gap: gap}
}

// aimDot solves |q-x|² <= (reach + lost)² for the terms that depend on the row x, where reach is the
// radius plus what the query q lost, and lost is what the row lost: at most mostLost of its steps.
func aimDot(q *kernel.Rounding, radius, perUnit, mostLost float64) (kernel.Probe, terms) {
	step := q.Step * perUnit
	if step > farAway {
		return kernel.Probe{Limit: math.MaxFloat32}, terms{square: math.Inf(-1)}
	}
	probe := kernel.Probe{Scale: float32(2 * step), Limit: math.MaxFloat32}
	t := terms{square: q.Squares*step*step*(1-scoreSlack) - scoreFloor, lost: math.Sqrt(q.Lost) * step}
	if reach := radius*perUnit + t.lost; reach < farAway {
		t.square -= reach * reach * scoreSlack
		t.reach = 2 * reach * mostLost
		probe.Reach, probe.Limit = float32(t.reach*(1+scoreSlack)), float32(reach*reach-t.square)
	}
	return probe, t
}

// filter runs the first count probes, for entered queries from first on, over some of the leaf's rows.
func (s *sieve) filter(first, count, from, rows int) []kernel.Hit {
	rows = min(rows, len(s.leaf.slots)-from)
	panels := (rows + kernel.PanelRows - 1) / kernel.PanelRows
	s.hits = slices.Grow(s.hits[:0], panels*count)[:panels*count]
	span := s.leaf.panels[from/kernel.PanelRows*s.panelBytes:][:panels*s.panelBytes]
	return s.hits[:s.t.kernels.Filter[s.t.norm](s.hits, span, s.codes[first*s.codeBytes:], s.probes[:count], s.t.stride)]
}

// candidates appends the rows of a hit, in a span that starts at from.
func (s *sieve) candidates(dst []candidate, h *kernel.Hit, from int) []candidate {
	t, unit, slots := &s.terms[h.Probe], s.leaf.unit, s.leaf.slots[from+int(h.Panel)*kernel.PanelRows:]
	mask := h.Mask & uint16(1<<min(len(slots), kernel.PanelRows)-1)
	for ; mask != 0; mask &= mask - 1 {
		row := bits.TrailingZeros16(mask) % kernel.PanelRows
		slot := &slots[row]
		length, lost := float64(h.Scores[row]), float64(slot.lost)
		if s.t.norm == kernel.L2 {
			length = math.Sqrt(larger(0, length+t.square+t.reach*float64(slot.step)+lost*lost))
		}
		dst = append(dst, newCandidate(t.gap+(length-lost-t.lost)*unit, s.leaf.id(slot)))
	}
	return dst
}

// id returns a slot's id with groups numbered as in the tree.
func (l *leaf) id(s *slot) int32 { return s.id - l.firstGroup&(s.id>>31) }
