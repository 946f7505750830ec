package knn

import (
	"math"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// A query's first radius comes from at least seedRows of its own leaf. The wider a row, the more
// it costs to measure one in vain, so there are seedRowsPerCol for each column if that is more.
const seedRows, seedRowsPerCol = 512, 16

// mostForCutoff is the k past which a kernel's cutoff lets too many more than k rows through.
const mostForCutoff = kernel.RankKeys * 5 / 8

// seed searches the first rows of the leaf for queries that have no radius yet, and returns how
// many rows that was. So that not all of them become candidates, it scores them all, verifies
// about the k lowest, and lets the radius that those give judge the rest.
func (w *walker) seed(queries []int32) int {
	rows := min(w.leaf.len(), roundUp(max(seedRows, seedRowsPerCol*w.stride, 4*w.k), kernel.PanelRows), kernel.MostRows)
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
		taken := w.takeLowest(q, hits, len(tile), first+i)
		if limit := w.reaim(i, first+i, q.radius, w.gaps[first+i]); limit > taken && w.kernels.Mark(hits, len(tile), limit) > 0 {
			w.kernels.List(w.lists, hits, len(tile))
			w.nominate(q, w.listed(i, 0), i, 0)
		}
	}
}

// takeLowest gives a query a radius from the lowest scores in its hits. It rules those rows out of
// the hits, and returns the limit that they were within.
func (w *walker) takeLowest(q *query, hits []kernel.Hit, every, entered int) (limit float32) {
	screens := w.tree.sketch != nil
	switch {
	case w.guessing:
		limit = w.markByBisection(hits, every, w.guessRank())
	case screens: // a projection orders rows only roughly
		limit = w.markByBisection(hits, every, 4*w.k)
	case w.k > mostForCutoff:
		limit = w.markByBisection(hits, every, w.k)
	default:
		limit = w.markByCutoff(hits, every, w.k, entered)
	}
	w.kernels.List(w.lists, hits, every)
	probe := int(hits[0].Probe)
	rows := w.listed(probe, 0)
	ids, own := resized(&w.ids, len(rows)), w.tree.ids[w.leaf.first:]
	for i, r := range rows {
		row := uint(r.Row)
		ids[i], hits[row/kernel.PanelRows*uint(every)].Scores[row%kernel.PanelRows] = own[row], float32(math.Inf(1))
	}
	if w.guessing || screens {
		w.nominate(q, rows, probe, 0)
		w.tighten(q)
	} else {
		w.verify(q, ids)
	}
	return limit
}

// markByCutoff marks at least k of the lowest scores in one probe's hits, and seldom many more.
// It returns the limit that they are within. Where only a few more rows are near enough to pass
// the radius that those will give, it marks them too, which saves a second round.
func (s *sieve) markByCutoff(hits []kernel.Hit, every, k, entered int) float32 {
	kernels, probe := s.t.kernels, int(hits[0].Probe)
	cutoff := min(kernels.Cutoff(hits, every, k), math.MaxFloat32) // padding scores +Inf
	if s.t.norm == kernel.L2 && s.t.projection == nil {
		length := math.Sqrt(atLeastZero(float64(cutoff)+s.terms[probe].square))*s.leaf.unit + s.roundings[entered].Step/2
		if wider := s.reaim(probe, entered, length, 0); wider >= cutoff && wider < math.MaxFloat32 && kernels.Mark(hits, every, wider) <= k+k/2+4 {
			return wider
		}
	}
	kernels.Mark(hits, every, cutoff)
	return cutoff
}

// markByBisection is markByCutoff for any k. It starts from the last query's limit.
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

// reaim is aim for scores that were made without a radius, and returns the limit for them.
// Those of L2 lack the term for what the rows lost, so it allows for the coarsest row within reach.
func (s *sieve) reaim(probe, entered int, radius, gap float64) float32 {
	s.aim(probe, entered, radius, gap)
	p, l, q := s.probes[probe], s.leaf, &s.roundings[entered]
	if p.Reach == 0 {
		return p.Limit
	}
	t := &s.terms[probe]
	farthest := (math.Sqrt(q.Squares)*q.Step+radius+kernel.SmallestSpan)/l.unit + t.lost // from the centre
	coarsest := min(l.coarsest, farthest/s.t.kernels.Grid.Largest) * (1 + scoreSlack)
	t.lost += l.mostLost * coarsest
	return float32(float64(p.Limit) + float64(p.Reach)*coarsest)
}
