package knn

import (
	"math"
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
	lastSize float64 // see markByBisection
	lists    *kernel.Lists
}

// terms turn one probe's scores into bounds. All but gap are in the leaf's unit.
type terms struct {
	square float64 // for L2: what a score lacks of a squared length
	lost   float64 // what to take from that length for rounding
	gap    float64 // for L1: how far the query is outside the box
}

// spanBytes is about the size of the panels in one call of a filter.
const spanBytes = 192 << 10

// farAway is the distance, in the leaf's unit, past which float32 scores could overflow.
const farAway = 1e12

func newSieve(t *tree, queries int) sieve {
	s := sieve{t: t, lists: new(kernel.Lists), lastSize: 1, codeBytes: t.norm.CodeBytes(t.stride), panelBytes: t.norm.PanelBytes(t.stride)}
	s.spanRows = min(kernel.PanelRows*(1+spanBytes/s.panelBytes), kernel.MostRows)
	s.codes, s.roundings, s.lost = make([]byte, queries*s.codeBytes), make([]kernel.Rounding, queries), make([]float64, queries)
	return s
}

// enter rounds the points that ids name to the codes of a leaf.
func (s *sieve) enter(at int32, points []float64, ids []int32) {
	t := s.t
	s.leaf = &t.leaves[t.firstLeaf[at]]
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
		s.probes[probe], s.terms[probe] = s.leaf.aimDot(&s.roundings[entered], radius, perUnit)
		return
	}
	// The codes are those of the query's nearest place in the grid. In L1 the way to the box adds on.
	if s.t.norm == kernel.LMax {
		gap = 0
	}
	lost := s.lost[entered] + s.leaf.mostLost + scoreSlack
	limit := (radius-gap)*perUnit + lost
	s.probes[probe].Limit = float32(math.Floor(larger(0, -larger(-limit, -kernel.MaxBoxLimit))))
	s.terms[probe] = terms{lost: lost, gap: gap}
}

// aimDot solves |q-x|² <= (reach + lost)² for the terms that depend on the row x, where reach is the
// radius plus what the query q lost, and lost is what the row lost: at most mostLost of its steps.
// A score is then at most (|q-x| - lost)², less the probe's own square, for any row within reach.
func (l *leaf) aimDot(q *kernel.Rounding, radius, perUnit float64) (kernel.Probe, terms) {
	step := q.Step * perUnit
	if step > farAway {
		return kernel.Probe{Limit: math.MaxFloat32}, terms{square: math.Inf(-1)}
	}
	probe := kernel.Probe{Scale: float32(2 * step), Limit: math.MaxFloat32}
	t := terms{square: q.Squares*step*step*(1-scoreSlack) - scoreFloor, lost: math.Sqrt(q.Lost) * step}
	if reach := radius*perUnit + t.lost; reach < farAway {
		t.square -= reach * reach * scoreSlack
		probe.Reach, probe.Limit = float32(2*reach*l.mostLost*(1+scoreSlack)), float32(reach*reach-t.square)
	} else {
		t.lost += l.mostLost * l.coarsest
	}
	return probe, t
}

// filter runs the first count probes, for entered queries from first on, over some of the leaf's rows.
func (s *sieve) filter(first, count, from, rows int) []kernel.Hit {
	rows = min(rows, s.leaf.len()-from)
	panels := (rows + kernel.PanelRows - 1) / kernel.PanelRows
	resized(&s.hits, panels*count)
	span := s.leaf.panels[from/kernel.PanelRows*s.panelBytes:][:panels*s.panelBytes]
	return s.hits[:s.t.kernels.Filter[s.t.norm](s.hits, span, s.codes[first*s.codeBytes:], s.probes[:count], s.t.stride)]
}

// listed returns a probe's marked rows, in a span that starts at from, without any padding.
func (s *sieve) listed(probe, from int) []kernel.Scored {
	rows := s.lists.Take(probe)
	for len(rows) > 0 && from+int(rows[len(rows)-1].Row) >= s.leaf.len() {
		rows = rows[:len(rows)-1]
	}
	return rows
}

// appendCandidates turns a probe's scores into bounds. Its rows count from slot first.
func (s *sieve) appendCandidates(dst []candidate, rows []kernel.Scored, probe int, first int32) []candidate {
	t, unit := &s.terms[probe], s.leaf.unit
	dst = slices.Grow(dst, len(rows))
	added := dst[len(dst):][:len(rows)]
	if s.t.norm != kernel.L2 {
		for i, r := range rows {
			added[i] = newCandidate(t.gap+(float64(r.Score)-t.lost)*unit, first+r.Row)
		}
		return dst[:len(dst)+len(rows)]
	}
	square, lost := float32(t.square), t.lost
	for i, r := range rows {
		bits := math.Float32bits(r.Score + square)
		length := float32(math.Sqrt(float64(math.Float32frombits(bits &^ uint32(int32(bits)>>31)))))
		added[i] = newCandidate((float64(length)-lost)*unit, first+r.Row)
	}
	return dst[:len(dst)+len(rows)]
}
