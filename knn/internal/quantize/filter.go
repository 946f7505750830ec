package quantize

import (
	"math"
	"slices"
	"unsafe"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// Filter is one goroutine's means to compare queries with one List at a time. It takes them in tiles
// of up to kernel.Tile, and a probe is a query's position in its tile.
type Filter struct {
	// SpanRows is the most rows that Run takes, so that they stay in the second-level cache.
	SpanRows int

	kernels                       *kernel.Set
	norm                          kernel.Norm
	stride, codeBytes, panelBytes int
	list                          *List

	// These have an entry for each query of the last SetList.
	ids        []int32 // among points
	points     []float64
	codes      []byte
	roundings  []kernel.Rounding // for L2
	lost, gaps []float64         // for L1 and LMax

	// These have an entry for each query of the last Share.
	sharedCodes     []byte
	sharedRoundings []kernel.Rounding

	first, count int // the tile, among those queries
	from         int // the first row of the span
	probes       [kernel.Tile]kernel.Probe
	terms        [kernel.Tile]terms
	square       [1]float64
	hits         []kernel.Hit
	passed       *kernel.Lists
	lastSize     float64 // where markByBisection starts
	lastShare    float64 // where markAffordable starts
	selector     Selector
}

// terms turn one probe's scores into bounds. All but gap are in the list's unit.
type terms struct {
	square float64 // for L2: what a score lacks of a squared length
	lost   float64 // what to take from that length for rounding
	gap    float64 // for L1: how far the query is outside the box
}

// spanBytes is about the size of the panels in one call of a kernel.
const spanBytes = 192 << 10

// farAway is the distance, in the list's unit, past which float32 scores could overflow.
const farAway = 1e12

// A query is outside a list from that many of its units away. outsideSlack allows for the rounding of its square in float64.
const outside, outsideSlack = 4, 1e-10

// NewFilter returns a filter for at most so many queries at a time.
func NewFilter(kernels *kernel.Set, norm kernel.Norm, stride, queries int) Filter {
	codeBytes, panelBytes := norm.CodeBytes(stride), norm.PanelBytes(stride)
	return Filter{
		SpanRows: min(kernel.PanelRows*(1+spanBytes/panelBytes), kernel.MostRows),
		kernels:  kernels, norm: norm, stride: stride, codeBytes: codeBytes, panelBytes: panelBytes,
		codes: make([]byte, queries*codeBytes), roundings: make([]kernel.Rounding, queries), lost: make([]float64, queries),
		passed: new(kernel.Lists), lastSize: 1,
	}
}

// Share rounds the points that ids name for all the lists that have an encoder's shared centre.
func (f *Filter) Share(center, points []float64, ids []int32) {
	codes := fast.Resize(&f.sharedCodes, len(f.codes))
	roundings := fast.Resize(&f.sharedRoundings, len(f.roundings))
	for len(ids) > 0 {
		first, run := ids[0], 1
		for run < len(ids) && ids[run] == first+int32(run) {
			run++
		}
		f.kernels.Round(codes[int(first)*f.codeBytes:], roundings[first:], center, points, ids[:run], &f.kernels.Grid)
		ids = ids[run:]
	}
}

// SetList quantizes the points that ids name as l's rows are. gaps has, for each, at most its
// distance from the bounding box of those rows.
func (f *Filter) SetList(l *List, points []float64, ids []int32, gaps []float64) {
	switch f.list, f.points, f.ids, f.gaps = l, points, ids, gaps; {
	case l.shared:
		const ahead = 8
		for i, id := range ids {
			if i%ahead == 0 {
				f.kernels.Prefetch(unsafe.Pointer(&f.sharedCodes[0]), f.codeBytes, ids[i+min(i, ahead, len(ids)-i):min(i+2*ahead, len(ids))])
			}
			copy(f.codes[i*f.codeBytes:], f.sharedCodes[int(id)*f.codeBytes:][:f.codeBytes])
			f.roundings[i] = f.sharedRoundings[id]
		}
	case f.norm == kernel.L2:
		f.kernels.Round(f.codes, f.roundings, l.center, points, ids, &f.kernels.Grid)
	default:
		f.kernels.RoundBox[f.norm](f.codes, f.lost, l.low, l.high, points, ids, 1/l.unit)
	}
}

// SetTile picks count of those queries, from first on, and the span of rows that starts at from.
func (f *Filter) SetTile(first, count, from int) { f.first, f.count, f.from = first, count, from }

// SetRadius makes a probe pass every row within radius.
func (f *Filter) SetRadius(probe int, radius float64) {
	perUnit, query := 1/f.list.unit, f.first+probe
	if f.norm == kernel.L2 {
		f.probes[probe], f.terms[probe] = f.probeL2(query, radius, perUnit)
		return
	}
	if w := f.list.powers; w != nil {
		f.probes[probe].Limit = w.limit(radius * perUnit)
		return
	}
	t := f.boxTerms(query)
	limit := (radius-t.gap)*perUnit + t.lost
	f.probes[probe].Limit, f.terms[probe] = float32(math.Floor(fast.Max(0, -fast.Max(-limit, -kernel.MaxBoxLimit)))), t
}

// boxTerms allows for a query's codes being those of its nearest place in the grid. In L1 the way to the box adds on.
func (f *Filter) boxTerms(query int) terms {
	t := terms{lost: f.lost[query] + f.list.mostLost + scoreSlack}
	if f.norm == kernel.L1 {
		t.gap = f.gaps[query]
	}
	return t
}

func (l *List) boxBound(t *terms, score float32) float64 {
	if l.powers != nil {
		return l.powers.steps(score) * l.unit
	}
	return t.gap + (float64(score)-t.lost)*l.unit
}

// probeL2 solves |q-x|² <= (reach + lost)² for the terms that depend on the row x, where reach is the
// radius plus what the query q lost, and lost is what the row lost: at most mostLost of its steps.
// A score is then at most (|q-x| - lost)², less the probe's own square, for any row within reach.
func (f *Filter) probeL2(query int, radius, perUnit float64) (kernel.Probe, terms) {
	l, q := f.list, &f.roundings[query]
	step := q.Step * perUnit
	if step > farAway {
		return kernel.Probe{Limit: math.MaxFloat32}, terms{square: math.Inf(-1)}
	}
	probe, square := kernel.Probe{Scale: float32(2 * step), Limit: math.MaxFloat32}, q.Squares*step*step
	t := terms{square: square*(1-scoreSlack) - scoreFloor, lost: math.Sqrt(q.Lost) * step}
	reach := radius*perUnit + t.lost
	slack := reach * reach * scoreSlack
	if square > outside*outside {
		// What a distant query lost is large beside the list. But it enters a score only through its
		// product with a row, which is at most 1 long, so the query's true square gives a closer bound.
		f.kernels.Distances[kernel.L2](f.square[:], l.center, f.points[int(f.ids[query])*f.stride:][:f.stride])
		length := math.Sqrt(f.square[0]) * perUnit
		t.square = length*length*(1-outsideSlack) - 2*t.lost - 4*(length+t.lost)*scoreSlack
		t.lost, reach, slack = length*scoreSlack, radius*perUnit, 0 // a bound is still added up in float32
	}
	if reach < farAway {
		t.square -= slack
		probe.Reach, probe.Limit = float32(2*reach*l.mostLost*(1+scoreSlack)), float32(reach*reach-t.square)
	} else {
		t.lost += l.mostLost * l.coarsest
	}
	return probe, t
}

// Run compares the tile with at least so many rows of the span, up to SpanRows, and reports whether any
// passed. If so, the caller must call Passed for every probe.
func (f *Filter) Run(rows int) bool {
	hits := f.score(rows)
	if len(hits) > 0 {
		f.kernels.List(f.passed, hits, 1)
	}
	return len(hits) > 0
}

func (f *Filter) score(rows int) []kernel.Hit {
	panels := (min(rows, f.list.Rows-f.from) + kernel.PanelRows - 1) / kernel.PanelRows
	fast.Resize(&f.hits, panels*f.count)
	span := f.list.panels[f.from/kernel.PanelRows*f.panelBytes:][:panels*f.panelBytes]
	codes, probes := f.codes[f.first*f.codeBytes:], f.probes[:f.count]
	if w := f.list.powers; w != nil {
		return f.hits[:f.kernels.FilterPowers(f.hits, span, codes, probes, f.stride, &w.table)]
	}
	return f.hits[:f.kernels.Filter[f.norm](f.hits, span, codes, probes, f.stride)]
}

// Passed returns the rows that passed a probe, counted from the start of the span.
func (f *Filter) Passed(probe int) []kernel.Scored {
	rows := f.passed.Take(probe)
	for len(rows) > 0 && f.from+int(rows[len(rows)-1].Row) >= f.list.Rows { // padding
		rows = rows[:len(rows)-1]
	}
	return rows
}

// AppendCandidates turns a probe's scores into bounds. A candidate's id is first plus its row.
func (f *Filter) AppendCandidates(dst []Candidate, rows []kernel.Scored, probe int, first int32) []Candidate {
	t, unit := &f.terms[probe], f.list.unit
	dst = slices.Grow(dst, len(rows))
	added := dst[len(dst):][:len(rows)]
	if f.norm != kernel.L2 {
		for i, r := range rows {
			added[i] = NewCandidate(f.list.boxBound(t, r.Score), first+r.Row)
		}
		return dst[:len(dst)+len(rows)]
	}
	square, lost := float32(t.square), t.lost
	for i, r := range rows {
		bits := math.Float32bits(r.Score + square)
		length := float32(math.Sqrt(float64(math.Float32frombits(bits &^ uint32(int32(bits)>>31)))))
		added[i] = NewCandidate((float64(length)-lost)*unit, first+r.Row)
	}
	return dst[:len(dst)+len(rows)]
}
