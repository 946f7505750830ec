package quantize

import (
	"math"
	"math/bits"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// PairFilter is a Filter in which the rows have radii too, so that one score serves both of a pair.
type PairFilter struct {
	Filter
	doubt, perUnit float64
	boundless      float64            // a radius, in the list's unit, that holds any query that is not far away
	rows           []kernel.PairRows  // of the span
	probes         []kernel.PairProbe // of the queries
}

// Pair is a query of the tile and a row of the span, with a bound on their distance.
type Pair struct {
	Probe int32
	Row   Candidate // its id counts from the start of the span
}

// pairSlack keeps the kernel's test wider than the bounds that Run gives, whatever either rounds.
const pairSlack = 0x1p-16

// NewPairFilter returns a filter whose bounds for L2 allow for the share doubt of what rounding lost. Under 1
// they are only likely to hold: rounding errors point every way, so few of them lie along a pair.
func NewPairFilter(kernels *kernel.Set, norm kernel.Norm, stride, queries int, doubt float64) *PairFilter {
	f := &PairFilter{Filter: NewFilter(kernels, norm, stride, queries), doubt: doubt, boundless: kernel.MaxBoxLimit}
	if norm == kernel.L2 {
		f.boundless = 1e18
	}
	return f
}

// LengthAtRank returns, after ScoreAll, about the distance within which a probe has at least k rows.
func (f *PairFilter) LengthAtRank(probe, k int) float64 {
	var score float32
	if f.lastSize = 1; k <= mostForCutoff { // a fixed start, so that no other query has a say
		score = f.kernels.Cutoff(f.hits[probe:], f.count, k)
	} else {
		score = f.markByBisection(probe, k)
	}
	t := &f.terms[probe]
	if score >= math.MaxFloat32 || math.IsInf(t.square, -1) {
		return math.Inf(1)
	} else if f.norm != kernel.L2 {
		return t.gap + (float64(score)+1)*f.list.unit
	}
	return (math.Sqrt(fast.NonNegative(float64(score)+t.square)) + f.roundings[f.first+probe].Step/f.list.unit) * f.list.unit
}

// UsualLoss returns about how much a bound allows for what rounding took from a probe and from a row.
func (f *PairFilter) UsualLoss(probe int) float64 {
	if f.norm != kernel.L2 {
		return f.boxTerms(f.first+probe).lost * f.list.unit
	}
	q := &f.roundings[f.first+probe]
	return math.Sqrt(q.Lost)*q.Step + f.list.meanLost
}

// SetQueries is SetList for Run. Each query then needs a radius.
func (f *PairFilter) SetQueries(l *List, points []float64, ids []int32, gaps []float64) {
	f.SetList(l, points, ids, gaps)
	f.perUnit = (1 + pairSlack) / l.unit
	for i := range fast.Resize(&f.probes, len(ids)) {
		if f.norm == kernel.L2 {
			f.probes[i] = f.pairProbeL2(&f.roundings[i])
			continue
		}
		t := f.boxTerms(i)
		f.probes[i].Lost = float32(t.lost*(1+pairSlack) - min(t.gap/l.unit, kernel.MaxBoxLimit/2))
	}
}

func (f *PairFilter) pairProbeL2(q *kernel.Rounding) kernel.PairProbe {
	step := q.Step / f.list.unit
	if step > farAway {
		return kernel.PairProbe{Lost: float32(f.boundless)}
	}
	square := q.Squares * (1 - scoreSlack)
	if f.doubt < 1 { // on average the codes are farther apart than the points, by what both lost
		square -= 2 * q.Lost
	}
	lost := math.Sqrt(q.Lost)*step*f.doubt*(1+pairSlack) + math.Sqrt(scoreFloor)
	return kernel.PairProbe{Scale: float32(2 * step), Shift: float32(-square * step / 2), Lost: float32(lost)}
}

// SetSpan picks the span of the list that starts at from, and returns its number of rows. Each then needs a radius.
func (f *PairFilter) SetSpan(from int) int {
	count := min(f.SpanRows, f.list.Rows-from)
	perShare := float32(f.list.mostLost / math.MaxUint8 * f.doubt * (1 + pairSlack))
	f.from = from
	fast.Resize(&f.rows, (count+kernel.PanelRows-1)/kernel.PanelRows)
	for i := 0; i < len(f.rows) && f.norm == kernel.L2; i++ {
		steps, _ := kernel.Weights(f.list.panels[(from/kernel.PanelRows+i)*f.panelBytes:][:f.panelBytes])
		lost, shares := &f.rows[i].Lost, (*[kernel.PanelRows]uint8)(f.list.lostShare[from+i*kernel.PanelRows:])
		for row, step := range steps {
			lost[row] = step * float32(shares[row]) * perShare
		}
	}
	return count
}

func (f *PairFilter) inUnits(radius float64) float32 {
	return float32(-fast.Max(-radius*f.perUnit, -f.boundless))
}

// SetQueryRadius makes a query pass every row within radius.
func (f *PairFilter) SetQueryRadius(query int, radius float64) {
	f.probes[query].Radius = f.inUnits(radius)
}

// SetRowRadius makes a row of the span pass every query within radius.
func (f *PairFilter) SetRowRadius(row int, radius float64) {
	f.rows[uint(row)/kernel.PanelRows].Radii[uint(row)%kernel.PanelRows] = f.inUnits(radius)
}

// Run appends the pairs of a tile, which is count queries from first on, and the span's rows from skipped to end.
// Among them is every pair whose bound is within either radius, and a bound depends on no radius.
func (f *PairFilter) Run(dst []Pair, first, count, skipped, end int) []Pair {
	if skipped >= end {
		return dst
	}
	unit, probes := f.list.unit, f.probes[first:first+count]
	start := skipped / kernel.PanelRows
	rows := f.rows[start : (end+kernel.PanelRows-1)/kernel.PanelRows]
	hits := fast.Resize(&f.hits, len(rows)*len(probes))
	span := f.list.panels[(f.from/kernel.PanelRows+start)*f.panelBytes:][:len(rows)*f.panelBytes]
	hits = hits[:f.kernels.FilterPairs[f.norm](hits, span, f.codes[first*f.codeBytes:], probes, f.stride, rows)]
	for i := range hits {
		h := &hits[i]
		firstRow := (int32(start) + h.Panel) * kernel.PanelRows
		if f.norm != kernel.L2 {
			dst = f.appendBoxPairs(dst, h, first, firstRow)
			continue
		}
		probe, lost := &probes[h.Probe], &rows[h.Panel].Lost
		for mask := h.Mask; mask != 0; mask &= mask - 1 {
			row := bits.TrailingZeros16(mask) % kernel.PanelRows
			length := math.Sqrt(fast.NonNegative(float64(h.Scores[row])))
			bound := (length - float64(probe.Lost+lost[row])*(1-pairSlack/2)) * unit * (1 - scoreSlack)
			dst = append(dst, Pair{int32(h.Probe), NewCandidate(bound, firstRow+int32(row))})
		}
	}
	return dst
}

func (f *PairFilter) appendBoxPairs(dst []Pair, h *kernel.Hit, first int, firstRow int32) []Pair {
	t, rows := f.boxTerms(first+int(h.Probe)), min(f.list.Rows-f.from-int(firstRow), kernel.PanelRows) // the rest are padding
	for mask := uint32(h.Mask) & (1<<rows - 1); mask != 0; mask &= mask - 1 {
		row := bits.TrailingZeros32(mask) % kernel.PanelRows
		dst = append(dst, Pair{int32(h.Probe), NewCandidate(f.list.boxBound(&t, h.Scores[row]), firstRow+int32(row))})
	}
	return dst
}
