package knn

import (
	"math"
	"math/bits"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// seedRows is how many rows of its own leaf give a query its first radius, for a small k.
const seedRows = 512

// mostForCutoff is the k past which a kernel's cutoff lets too many more than k rows through.
const mostForCutoff = kernel.RankKeys * 5 / 8

// seed searches the first rows of the leaf for queries that have no radius yet, and returns how
// many rows that was. So that not all of them become candidates, it scores them all, verifies
// about the k lowest, and lets the radius that those give judge the rest.
func (w *walker) seed(queries []int32) int {
	rows := min(len(w.leaf.slots), roundUp(max(seedRows, 4*w.k), kernel.PanelRows), mostSpanRows)
	if rows < 2*w.k {
		return 0
	}
	for first := 0; first < len(queries); first += kernel.Tile {
		w.seedTile(first, tileAt(queries, first), rows)
	}
	return rows
}

func (w *walker) seedTile(first int, tile []int32, rows int) {
	for i := range tile {
		w.aim(i, first+i, math.Inf(1), w.gaps[first+i])
	}
	all := w.filter(first, len(tile), 0, rows)
	for i, id := range tile {
		q, hits := &w.queries[id], all[i:]
		last := &all[len(all)-len(tile)+i]
		for row := (rows-1)%kernel.PanelRows + 1; row < kernel.PanelRows; row++ {
			last.Scores[row] = float32(math.Inf(1))
		}
		taken := w.markLowest(hits, len(tile), w.k)
		w.ids = w.takeMarked(w.ids[:0], hits, len(tile))
		w.verify(q, w.ids)
		limit := w.reaim(i, first+i, q.radius, w.gaps[first+i])
		if limit <= taken || w.kernels.Mark(hits, len(tile), limit) == 0 {
			continue
		}
		for h := 0; h < len(hits); h += len(tile) {
			if hits[h].Mask != 0 {
				q.pending = w.candidates(q.pending, &hits[h], 0)
			}
		}
	}
}

// markLowest marks at least k of the lowest scores in one probe's hits, and seldom many more.
// It returns the limit that they are within.
func (s *sieve) markLowest(hits []kernel.Hit, every, k int) float32 {
	if k > mostForCutoff {
		return s.markByBisection(hits, every, k)
	}
	limit := min(s.t.kernels.Cutoff(hits, every, k), math.MaxFloat32) // padding scores +Inf
	s.t.kernels.Mark(hits, every, limit)
	return limit
}

// markByBisection is markLowest for any k. It starts from the last query's limit.
func (s *sieve) markByBisection(hits []kernel.Hit, every, k int) float32 {
	const least, most = 1e-12, 1e12
	zero := -s.terms[hits[0].Probe].square // the score of a row at distance 0
	low, high, size, factor := 0.0, math.Inf(1), s.lastSize, 1.5
	for size < most && !math.IsInf(zero, 0) {
		switch marked := s.t.kernels.Mark(hits, every, float32(zero+size)); {
		case marked < k:
			low = size
		case marked <= k+k/4+2 || size < least || size < 1.02*low:
			s.lastSize = size
			return float32(zero + size)
		default:
			high = size
		}
		switch {
		case low == 0:
			size, factor = size/factor, factor*factor
		case math.IsInf(high, 1):
			size, factor = size*factor, factor*factor
		case high < 1.02*low: // ties
			size = high
		default:
			size = math.Sqrt(low * high)
		}
	}
	s.t.kernels.Mark(hits, every, math.MaxFloat32)
	return math.MaxFloat32
}

// takeMarked appends the slot ids of the marked rows in one probe's hits, and rules those rows out.
func (s *sieve) takeMarked(ids []int32, hits []kernel.Hit, every int) []int32 {
	// Listing the hits that have marks first lets one loop take all the rows, with no other branch.
	marked, count := &s.marked, 0
	for i := 0; i < len(hits); i += every {
		marked[count] = uint32(i)<<kernel.PanelRows | uint32(hits[i].Mask)
		count += oneIf(hits[i].Mask != 0)
	}
	for at := 0; at < count; {
		entry := marked[at]
		h, row := &hits[entry>>kernel.PanelRows], bits.TrailingZeros32(entry)%kernel.PanelRows
		ids = append(ids, s.leaf.id(&s.leaf.slots[int(h.Panel)*kernel.PanelRows+row]))
		h.Scores[row] = float32(math.Inf(1))
		entry &= entry - 1
		marked[at] = entry
		at += oneIf(uint16(entry) == 0)
	}
	return ids
}

// reaim is aim for scores that were made without a radius, and returns the limit for them.
// Those of L2 lack the term for what the rows lost, so the limit allows for the coarsest row.
func (s *sieve) reaim(probe, entered int, radius, gap float64) float32 {
	s.aim(probe, entered, radius, gap)
	limit := float64(s.probes[probe].Limit) + s.terms[probe].reach*s.leaf.coarsest*(1+scoreSlack)
	s.terms[probe].reach = 0
	return float32(limit)
}
