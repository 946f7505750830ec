package filter

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"unsafe"

	"gonum.org/v1/gonum/stat"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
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
	ix, entries := j.ix, j.entries
	j.entries = nil
	size := ix.blockRows(ctx, ix.stride)
	if j.NewChooser == nil { // each block loads all later lists, and the limits of their rows
		size *= 2
	}
	cuts := cutBlocks(len(entries), size, parallel.Threads(ctx))
	work := func(block int) int { return cuts[block+1] - cuts[block] }
	if j.NewChooser == nil { // a row is compared with those after it
		work = func(block int) int { return (cuts[block+1] - cuts[block]) * (len(entries) - cuts[block]) }
	}
	total := 0
	for block := range len(cuts) - 1 {
		total += work(block)
	}
	eachBlock := func(do func(w *joiner, block int) error) error {
		return parallel.Workers(ctx, len(cuts)-1, func() func(int) error {
			w := newJoiner(ctx, j, cuts[1])
			return func(block int) error { return do(w, block) }
		})
	}
	err := eachBlock(func(w *joiner, block int) error {
		if block == 0 { // Go may have to clear all this memory, and the other threads need not wait for that
			j.allocate()
		}
		return w.seed(entries[cuts[block]:cuts[block+1]], k)
	})
	if err != nil {
		return err
	}
	// Most of the candidates that a row takes are soon pushed out again, and both of these spare it many of those.
	share := min(1, max(0.5, j.nearlyAllNeed(0.1, func(r knownRow, slot int32) float64 { return r.radius / j.states[slot].limit.Bound() })))
	margin := j.nearlyAllNeed(0.6, func(r knownRow, slot int32) float64 { return r.pastRank / j.states[slot].margin })
	err = parallel.Each(ctx, len(cuts)-1, func(block int) error {
		for _, e := range entries[cuts[block]:cuts[block+1]] {
			j.start(e.slot, j.states[e.slot].limit.Bound()*share*pastRounding, j.states[e.slot].margin*margin)
		}
		return nil
	})
	if err != nil {
		return err
	}
	compare := func(scan func(*joiner), report func(int)) error {
		return eachBlock(func(w *joiner, block int) error {
			if err := w.begin(entries[cuts[block]:cuts[block+1]]); err != nil {
				return err
			}
			scan(w)
			report(work(block))
			return ctx.Err()
		})
	}
	if j.NewChooser != nil {
		return compare((*joiner).compareWithChosen, scaled(progress, total, steps))
	}
	// A row's own list has most of its neighbours, so that it takes few offers from the others afterwards.
	atHome := steps / len(ix.lists)
	if err := compare((*joiner).compareAtHome, scaled(progress, total, atHome)); err != nil {
		return err
	}
	return compare((*joiner).compareWithLater, scaled(progress, total, steps-atHome))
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
	return max(highest+spare*(highest-ratios[len(ratios)/2]), mean+2.5*deviation)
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

// takeJoined refines each query's candidates from the batch's join. Those for which they may be too few are to be searched again.
func (s *Scanner) takeJoined() {
	j, kernels := s.batch.join, s.batch.queries.Kernels
	slots := fast.Resize(&s.sums, len(s.queries))
	for i := range slots {
		if slots[i] = s.queries[i].row; j.mutual {
			slots[i] = j.slots[slots[i]]
		}
	}
	prefetch := func(ids []int32) {
		kernels.Prefetch(unsafe.Pointer(&j.reference.Stored(0)[0]), len(j.reference.Stored(0)), s.rowsOf(ids))
	}
	for i, slot := range slots {
		q := &s.queries[i]
		if i+1 < len(slots) { // the next query's rows arrive while this one's are measured
			j.prefetch(j.heads, slots[i+2:min(i+3, len(slots))])
			j.prefetch(j.tails, slots[i+1:i+2])
			next, _ := s.nextJoined(j.headOf(slots[i+1]), math.Inf(1), s.k)
			prefetch(next)
		}
		highest := j.states[slot].limit.Bound()
		ids, rest := s.nextJoined(j.headOf(slot), q.radius, s.k)
		if j.mutual {
			ids = append(ids, s.ix.ids[slot])
		}
		for ; len(ids) > 0; ids, rest = s.nextJoined(rest, q.radius, s.k) {
			s.refine(q, ids)
		}
		if ids, _ = s.nextJoined(j.tailOf(slot), q.radius, j.tail); len(ids) > 0 {
			prefetch(ids)
			s.refine(q, ids)
		}
		if s.err == nil && q.radius >= highest {
			s.restart(q)
			s.batch.again[q.row] = true
		}
	}
}

// nextJoined returns the ids of the first candidates that are within a radius, up to most, and the candidates after them.
func (s *Scanner) nextJoined(candidates []quantize.Candidate, radius float64, most int) (ids []int32, rest []quantize.Candidate) {
	ids = fast.Resize(&s.ids, most+1)
	count, last := 0, quantize.NewCandidate(radius, -1)
	for rest = candidates; len(rest) > 0 && count < most; rest = rest[1:] {
		ids[count] = rest[0].ID()
		count += fast.OneIf(rest[0] <= last) & fast.OneIf(rest[0].ID() >= 0)
	}
	for i, place := range ids[:count] {
		ids[i] = s.ix.ids[place]
	}
	return ids[:count], rest
}
