package filter

import (
	"context"
	"math"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
)

// joiner is one goroutine's means to compare a block of queries with lists.
type joiner struct {
	*join
	ctx          context.Context
	loader       *points.Loader
	filter       *quantize.PairFilter
	choose       Chooser
	block        []entry
	points, gaps []float64
	visitors     [][]int32
	pairs        []quantize.Pair

	toQueries, toRows offers
	numbers, rows     []int32
}

func newJoiner(ctx context.Context, j *join, queries int) *joiner {
	w := &joiner{
		join: j, ctx: ctx, loader: j.queries.NewLoader(), points: make([]float64, queries*j.ix.stride),
		filter: quantize.NewPairFilter(j.reference.Kernels, j.ix.Bound.Norm, j.ix.stride, queries, j.Doubt),
	}
	if j.NewChooser != nil {
		w.choose, w.visitors = j.NewChooser(), make([][]int32, len(j.ix.lists))
	}
	return w
}

// load takes some rows as the block.
func (w *joiner) load(block []entry) error {
	w.block, w.numbers, w.rows = block, w.numbers[:0], w.rows[:0]
	for i, e := range block {
		row := e.slot
		if w.mutual {
			row = w.ix.rowOf(w.ix.ids[e.slot])
		}
		w.numbers, w.rows = append(w.numbers, int32(i)), append(w.rows, row)
	}
	if !w.loader.Load(w.points, &w.queries.Source, w.rows) {
		return points.ErrBadValue
	}
	if w.ix.Center != nil {
		w.filter.Share(w.ix.Center, w.points, w.numbers)
	}
	return nil
}

// eachHome passes to use each list that has some of the block's rows, and where they start and end in the block.
func (w *joiner) eachHome(use func(home int32, from, to int)) {
	for from, to := 0, 0; from < len(w.block); from = to {
		for to < len(w.block) && w.block[to].list == w.block[from].list {
			to++
		}
		use(w.block[from].list, from, to)
	}
}

// seed gives each of some rows a first radius, which holds a few more than k of its own list's rows.
func (w *joiner) seed(block []entry, k int) error {
	const spare = 3
	for len(block) > 0 {
		part := block[:min(len(block), points.MaxChunk)]
		if err := w.load(part); err != nil {
			return err
		}
		w.eachHome(func(home int32, from, to int) {
			l := &w.ix.lists[home]
			if l.Rows < k+spare {
				for _, e := range part[from:to] {
					w.states[e.slot] = shortlistState{limit: quantize.NewCandidate(math.Inf(1), -1), margin: math.Inf(1)}
				}
				return
			}
			w.filter.SetList(&l.List, w.points, w.numbers[from:to], w.ix.gapsTo(&w.gaps, w.reference.Kernels, home, w.points, w.numbers[from:to]))
			for first := from; first < to; first += kernel.Tile {
				tile := part[first:min(first+kernel.Tile, to)]
				w.filter.SetTile(first-from, len(tile), 0)
				w.filter.ScoreAll(min(l.Rows, seedRows))
				for probe, e := range tile {
					w.states[e.slot].limit = quantize.NewCandidate(w.filter.LengthAtRank(probe, k+spare), -1)
					w.states[e.slot].margin = w.filter.UsualLoss(probe) + radiusFloor
				}
			}
		})
		block = block[len(part):]
	}
	return nil
}

// begin takes some rows as the block, with their limits.
func (w *joiner) begin(block []entry) error {
	limits := fast.Resize(&w.toQueries.limits, len(block))
	for i, e := range block {
		w.readLimits(limits[i:i+1], e.slot)
	}
	return w.load(block)
}

// compareAtHome scans, for each query of the block, its own list.
func (w *joiner) compareAtHome() {
	w.eachHome(func(home int32, from, to int) { w.scan(home, w.numbers[from:to], w.mutual) })
}

// compareWithLater scans, for each row of the block, the lists after its own.
func (w *joiner) compareWithLater() {
	before := 0
	for list := w.block[0].list + 1; int(list) < len(w.ix.lists); list++ {
		for before < len(w.block) && w.block[before].list < list {
			before++
		}
		w.scan(list, w.numbers[:before], false)
	}
}

// compareWithChosen scans, for each query of the block, its own list and then those that the Chooser picks.
func (w *joiner) compareWithChosen() {
	w.compareAtHome()
	w.choose(w.visitors, w.points, w.numbers, func(query int32) int32 { return w.block[query].list })
	for list, queries := range w.visitors {
		w.scan(int32(list), queries, false)
		w.visitors[list] = queries[:0]
	}
}

// scan compares some queries with a list or, if they are its own rows, with those after them.
func (w *joiner) scan(list int32, queries []int32, own bool) {
	l, f := &w.ix.lists[list], w.filter
	if len(queries) == 0 || l.Rows == 0 {
		return
	}
	f.SetQueries(&l.List, w.points, queries, w.ix.gapsTo(&w.gaps, w.reference.Kernels, list, w.points, queries))
	from := fast.OneIf(own) * int(w.block[queries[0]].slot-l.first) / kernel.PanelRows * kernel.PanelRows
	for ; from < l.Rows && w.ctx.Err() == nil; from += f.SpanRows {
		start, rows := l.first+int32(from), f.SetSpan(from)
		if w.mutual {
			w.readLimits(fast.Resize(&w.toRows.limits, rows), start)
			for row, limit := range w.toRows.limits {
				f.SetRowRadius(row, limit.Bound())
			}
		}
		for first := 0; first < len(queries); first += kernel.Tile {
			var slots [kernel.Tile]int32
			tile := queries[first:min(first+kernel.Tile, len(queries))]
			for probe, query := range tile {
				slots[probe] = w.block[query].slot
				f.SetQueryRadius(first+probe, w.toQueries.limits[query].Bound())
			}
			skipped := fast.OneIf(own) * max(0, int(slots[0]-start))
			lo, hi := l.sameKeyRun(slots[:len(tile)], func(slot int32) int32 { return w.apart[slot] })
			w.pairs = f.Run(w.pairs[:0], first, len(tile), skipped, min(lo-from, rows))
			w.pairs = f.Run(w.pairs, first, len(tile), max(hi-from, skipped), rows)
			if w.toQueries.count+w.toRows.count >= offersInBatch {
				w.deliverAll()
			}
			w.queuePairs(tile, &slots, start, own)
		}
		w.deliverAll()
	}
}

// offersInBatch is few enough that their shortlists stay in the cache, and that the limits are seldom out of date.
const offersInBatch = 256

// queuePairs makes an offer of each row of the pairs that passed to the other. The offers wait at least
// while the next tile is compared, so that the takers' shortlists reach the cache meanwhile.
func (w *joiner) queuePairs(tile []int32, slots *[kernel.Tile]int32, start int32, own bool) {
	toQueries, toRows := w.toQueries.count, w.toRows.count
	w.toQueries.reserve(len(w.pairs))
	w.toRows.reserve(len(w.pairs))
	for _, pair := range w.pairs {
		query, row := slots[pair.Probe], start+pair.Row.ID()
		isNew := fast.OneIf(!own) | fast.OneIf(row > query)
		if w.apart != nil {
			isNew &= fast.OneIf(w.apart[row] != w.apart[query])
		}
		if w.toQueries.add(tile[pair.Probe], query, pair.Row.WithID(row), isNew); w.mutual {
			w.toRows.add(pair.Row.ID(), row, pair.Row.WithID(query), isNew)
		}
	}
	w.prefetch(w.heads, w.toQueries.slots[toQueries:w.toQueries.count])
	w.prefetch(w.heads, w.toRows.slots[toRows:w.toRows.count])
}

func (w *joiner) deliverAll() {
	w.toQueries.deliver(&w.shortlists)
	for _, row := range w.toRows.deliver(&w.shortlists) {
		w.filter.SetRowRadius(int(row), w.toRows.limits[row].Bound())
	}
}
