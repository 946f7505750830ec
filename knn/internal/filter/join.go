package filter

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/stat"

	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// A join compares all the queries with their lists before it measures any row. Each query keeps a limited number
// of candidates, those with the lowest bounds, so the order in which they come changes no answer. Where the queries
// are the rows themselves, that lets one product of codes serve both rows of a pair. Afterwards a Scanner refines
// the candidates. A query whose radius then passes its highest bound may have lost a neighbour, and is searched as usual.

// Pairing says how a join compares queries with rows.
type Pairing struct {
	// Width is how many candidates a query can count on keeping: a multiple of kernel.InsertAlign, or 0 for no join.
	Width int
	// Doubt is that of quantize.NewPairFilter.
	Doubt float64
	// NewChooser returns one goroutine's Chooser. If it is nil, only self-joins are made, of every pair.
	NewChooser func() Chooser

	// An exact join narrows its rows' radii by what a sample needed. A radius that is too narrow costs only another search.
	sample []knownRow
	rank   int // of the candidate that would be a row's last neighbour, if bounds were distances
}

// knownRow is a row's final radius, and how far that is past the bound of the candidate at the pairing's rank.
type knownRow struct {
	row              int32
	radius, pastRank float64
}

// A Chooser adds each of some queries, given their points and their own lists, to the visitors of
// the other lists that it is to scan.
type Chooser func(visitors [][]int32, points []float64, queries []int32, home func(query int32) int32)

// Paired returns an index on the same lists, whose joins are made as told.
func (ix *Index) Paired(pairing Pairing) *Index {
	other := *ix
	other.pairing = pairing
	return &other
}

// join is the candidates of a batch's queries. A candidate's id is its place in the index's ids.
type join struct {
	Pairing
	shortlists
	ix                 *Index
	reference, queries *points.View
	// mutual says that the queries are the index's distinct rows. A query's slot is then its place, and else its number.
	mutual  bool
	slots   []int32 // of the batch's rows, if mutual
	apart   []int32 // the Keys.Apart of each slot, if there are any
	entries []entry // in the order of their lists
}

// entry is a query and the list that it falls in.
type entry struct{ slot, list int32 }

func (ix *Index) newJoin(request *search.Request, b *batch, pairing Pairing) *join {
	count := b.queries.Rows
	j := &join{
		Pairing: pairing, ix: ix, reference: request.Reference, queries: b.queries, mutual: isWhole(request), entries: bulk.Make[entry](count)[:0],
		shortlists: newShortlists(request.Reference.Kernels, count, pairing),
	}
	if j.mutual {
		j.listRows()
		return j
	}
	for list := range ix.lists {
		for _, query := range b.order[b.starts[list]:b.starts[list+1]] {
			j.entries = append(j.entries, entry{query, int32(list)})
		}
	}
	return j
}

// compareAll finds the candidates for about k neighbours each, and reports so many steps of progress.
func (j *join) compareAll(ctx context.Context, k int, progress func(int), steps int) error {
	b := j.takeBlocks(ctx)
	if err := j.seed(ctx, b, k); err != nil {
		return err
	}
	if err := j.narrow(ctx, b); err != nil {
		return err
	}
	if j.NewChooser != nil {
		return j.compare(ctx, b, (*joiner).compareWithChosen, progress, steps)
	}
	// A row's own list has most of its neighbours, so that it takes few offers from the others afterwards.
	atHome := steps / len(j.ix.lists)
	if err := j.compare(ctx, b, (*joiner).compareAtHome, progress, atHome); err != nil {
		return err
	}
	return j.compare(ctx, b, (*joiner).compareWithLater, progress, steps-atHome)
}

// blocks is a join's entries, in the parts that workers take one at a time.
type blocks [][]entry

// takeBlocks moves the entries out of the join, which outlives their use.
func (j *join) takeBlocks(ctx context.Context) (b blocks) {
	size := j.ix.blockRows(ctx, j.ix.stride)
	if j.NewChooser == nil { // each block loads all later lists, and the limits of their rows
		size *= 2
	}
	cuts := cutBlocks(len(j.entries), size, parallel.Threads(ctx))
	for i, to := range cuts[1:] {
		b = append(b, j.entries[cuts[i]:to])
	}
	j.entries = nil
	return b
}

// seed gives each entry a first radius.
func (j *join) seed(ctx context.Context, b blocks, k int) error {
	return parallel.Workers(ctx, len(b), func() func(int) error {
		w := newJoiner(ctx, j, len(b[0]))
		return func(block int) error { return w.seed(b[block], k) }
	})
}

// narrow starts each shortlist with no more of its seed's radius and margin than the sample needed.
// Most of the candidates that a row takes are soon pushed out again, and this spares it many of those.
func (j *join) narrow(ctx context.Context, b blocks) error {
	share := min(1, max(0.5, j.nearlyAllNeed(0.4, func(r knownRow, slot int32) float64 { return r.radius / j.states[slot].limit.Bound() })))
	margin := j.nearlyAllNeed(0.6, func(r knownRow, slot int32) float64 { return r.pastRank / j.states[slot].margin })
	return parallel.Each(ctx, len(b), func(block int) error {
		for _, e := range b[block] {
			j.start(e.slot, j.states[e.slot].limit.Bound()*share*pastRounding, j.states[e.slot].margin*margin)
		}
		return nil
	})
}

// compare scans for each block, and reports so many steps of progress.
func (j *join) compare(ctx context.Context, b blocks, scan func(*joiner), progress func(int), steps int) error {
	work, total, later := make([]int, len(b)), 0, 0
	for i, block := range slices.Backward(b) {
		if work[i], later = len(block), later+len(block); j.NewChooser == nil { // a row is compared with those after it
			work[i] *= later
		}
		total += work[i]
	}
	report := scaled(progress, total, steps)
	return parallel.Workers(ctx, len(b), func() func(int) error {
		w := newJoiner(ctx, j, len(b[0]))
		return func(block int) error {
			if err := w.begin(b[block]); err != nil {
				return err
			}
			scan(w)
			report(work[block])
			return ctx.Err()
		}
	})
}

// nearlyAllNeed returns the highest ratio in the sample, plus the share spare of its lead on the median, or more. It is +Inf if most rows have none.
func (j *join) nearlyAllNeed(spare float64, ratio func(r knownRow, slot int32) float64) float64 {
	var ratios []float64
	for _, known := range j.sample {
		if r := ratio(known, j.slots[known.row]); r > 0 && !math.IsInf(r, 1) {
			ratios = append(ratios, r)
		}
	}
	if len(ratios) <= len(j.sample)/2 {
		return math.Inf(1)
	}
	slices.Sort(ratios)
	// The highest of so few is often too low by chance, and their spread varies less.
	highest := ratios[len(ratios)-1]
	mean, deviation := stat.PopMeanStdDev(ratios, nil)
	return max(highest+spare*(highest-ratios[len(ratios)/2]), mean+2.9*deviation)
}

// scaled returns a function that turns amounts which add up to total into calls of progress which add up to steps.
func scaled(progress func(int), total, steps int) func(int) {
	var done atomic.Int64
	stepsAt := func(done int64) int { return int(float64(done) / float64(total) * float64(steps)) }
	return func(amount int) {
		now := done.Add(int64(amount))
		progress(stepsAt(now) - stepsAt(now-int64(amount)))
	}
}

// listRows takes the index's distinct rows as the entries.
func (j *join) listRows() {
	j.slots = bulk.Make[int32](len(j.states))
	if j.ix.keys.Apart != nil {
		j.apart = bulk.Make[int32](len(j.states))
	}
	for i := range j.ix.lists {
		l := &j.ix.lists[i]
		for place := l.first; place < l.first+int32(l.Rows); place++ {
			if j.apart != nil {
				j.apart[place] = j.ix.keys.Apart[j.ix.rowOf(j.ix.ids[place])]
			}
			j.entries = append(j.entries, entry{place, int32(i)})
			if id := j.ix.ids[place]; id >= 0 {
				j.slots[id] = place
			} else {
				for _, row := range j.ix.groups[^id].Rows {
					j.slots[row] = place
				}
			}
		}
	}
}
