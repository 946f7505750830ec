package filter

import (
	"context"
	"slices"
	"unsafe"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
	"github.com/knnpipe/knnpipe/knn/internal/search"
)

// Scanner is one goroutine's means to search lists for a block of queries, which a Partition names
// by their positions in it. Rows that pass the filter wait as candidates, and only the most promising
// are refined at once: the radius that those leave rules out most of the others for nothing.
type Scanner struct {
	Points  []float64 // the queries, after any projection
	Reaches []float64 // their radii by the index's norm, squared for L2 as the kernels give it

	ctx       context.Context
	ix        *Index
	batch     *batch
	reference *points.View
	k         int
	radiusOf  func(distance float64) float64 // the metric's
	visit     func(queries []int32)
	refiner   *search.Refiner
	filter    quantize.Filter
	selector  quantize.Selector
	queries   []query
	list      *list
	guessing  bool
	fixed     bool    // the request's
	seeding   bool    // the queries need a first radius from their own lists
	work      float64 // see ScanWork
	spent     int64   // the work that the allowance does not count yet
	err       error

	unanswered, ids, earlierIDs, rows, sums []int32
}

type query struct {
	search.Query
	radius     float64 // among the points in the lists, which holds every row within the limit
	row, home  int32   // its position in the batch, and the list that it falls in
	candidates []quantize.Candidate
	due        int  // the number of candidates at which to refine some
	end        int  // with Keys.Before, how many of the list's rows are earlier
	unordered  bool // its bounds have told candidates apart too poorly to be worth ordering
}

const (
	// radiusSlack allows for rounding in distances and gaps, relative to their size.
	radiusSlack = 1e-9
	// radiusFloor allows for squares that underflow.
	radiusFloor = 1e-150
)

func newScanner(ctx context.Context, ix *Index, request *search.Request, b *batch, queries int) *Scanner {
	kernels := b.queries.Kernels
	s := &Scanner{
		Reaches: make([]float64, queries), ctx: ctx, ix: ix, batch: b, k: request.K, radiusOf: b.queries.Metric.Radius,
		reference: request.Reference, refiner: search.NewRefiner(request, queries), filter: quantize.NewFilter(kernels, ix.Bound.Norm, ix.stride, queries),
		selector: quantize.Selector{Kernels: kernels}, queries: make([]query, queries), guessing: ix.worthGuessing(request.K), fixed: request.Fixed,
		seeding: !request.Fixed && request.Limits == nil,
	}
	s.refiner.Keys.Within, s.refiner.Keys.Before = nil, nil
	if b.join != nil && b.join.apart != nil { // it has offered no row with the query's key
		s.refiner.Keys.Apart = nil
	}
	if s.Points = s.refiner.Points; ix.Projection != nil {
		s.Points = make([]float64, queries*ix.stride)
	}
	s.visit = ix.partition.NewVisitor(s)
	return s
}

// search takes the queries at [from, to) in the batch's order as the block, and stores their hits.
func (s *Scanner) search(from, to int) error {
	b, rows := s.batch, s.batch.order[from:to]
	s.queries, s.unanswered, s.err = s.queries[:len(rows)], s.unanswered[:0], nil
	if err := s.refiner.Load(b.queries, rows, func(slot int) *search.Query { return &s.queries[slot].Query }); err != nil {
		return err
	}
	if s.ix.Projection != nil {
		b.queries.Kernels.Gather(s.Points, &b.projected.View.Source, rows)
	}
	next, _ := slices.BinarySearch(b.starts, from+1)
	for i, row := range rows {
		for b.starts[next] <= from+i {
			next++
		}
		q, stretch := &s.queries[i], s.ix.Bound.Stretch
		q.row, q.home, q.candidates, q.due, q.unordered = row, int32(next-1), q.candidates[:0], 0, false
		q.Stretch, q.Pad = q.Stretch*stretch*(1+radiusSlack), q.Pad*stretch+radiusFloor
		if s.ix.Projection != nil {
			q.Stretch, q.Pad = b.projected.Widen(row, q.Stretch, q.Pad)
			q.Pad += radiusFloor
		}
		s.setRadius(q)
		s.unanswered = append(s.unanswered, int32(i))
	}
	if b.join != nil {
		s.takeJoined()
	} else if s.answer(); len(s.unanswered) > 0 {
		wrong := len(s.unanswered)
		s.guessing = false
		s.answer()
		s.guessing = 8*wrong <= len(rows)
	}
	for i := 0; i < len(rows) && s.err == nil; i++ {
		if b.join == nil || !b.again[rows[i]] {
			s.refiner.Store(&s.queries[i].Query, len(b.order)-from-i-1)
		}
	}
	return s.err
}

// answer searches for the unanswered queries. Those whose guess was wrong stay so, and start again.
func (s *Scanner) answer() {
	if s.ix.Center != nil {
		s.filter.Share(s.ix.Center, s.Points, s.unanswered)
	}
	s.visit(s.unanswered)
	wrong := s.unanswered[:0]
	for _, i := range s.unanswered {
		q := &s.queries[i]
		if s.refineCandidates(q, 0); q.Guessed && s.err == nil {
			s.restart(q)
			wrong = append(wrong, i)
		}
	}
	s.unanswered = wrong
}

func (s *Scanner) restart(q *query) {
	s.refiner.Restart(&q.Query)
	q.due = 0
	s.setRadius(q)
}

// setRadius brings a query's radius up to date with its limit.
func (s *Scanner) setRadius(q *query) {
	length := q.Limit
	if s.radiusOf != nil {
		length = s.radiusOf(length)
	}
	q.radius = length*q.Stretch + q.Pad
	if s.Reaches[q.Slot] = q.radius; s.ix.Bound.Norm == kernel.L2 {
		s.Reaches[q.Slot] *= q.radius
	}
}

// Home returns the list that a query falls in.
func (s *Scanner) Home(query int32) int32 { return s.queries[query].home }

// Stopped reports whether the block has failed, so that scanning more lists is of no use.
func (s *Scanner) Stopped() bool { return s.err != nil }

// ScanWork estimates the work of filtering a list for one query, in products of two codes.
func ScanWork(rows float64, stride int) float64 {
	const entryRows, scoreCols = 100, 12 // what rounding the query, and a row's score, cost as much as
	return (rows + entryRows) * float64(stride+scoreCols)
}

// Scan filters a list for some queries: it is the home of all of them, or of none.
// gaps has, for each, at most its distance from the list's box. All of them take one span of the rows
// before any takes the next, so that the span stays in the cache.
func (s *Scanner) Scan(list int32, queries []int32, gaps []float64) {
	if s.list = &s.ix.lists[list]; s.list.Rows == 0 {
		return
	}
	s.work += float64(len(queries)) * ScanWork(float64(s.list.Rows), s.ix.stride)
	s.filter.SetList(&s.list.List, s.Points, queries, gaps)
	from, end := 0, s.setEnds(queries)
	if s.Home(queries[0]) == list && s.seeding {
		from = s.seed(queries)
	}
	for ; from < end && s.err == nil; from += s.filter.SpanRows {
		for first := 0; first < len(queries) && s.err == nil; first += kernel.Tile {
			tile, to := queries[first:min(first+kernel.Tile, len(queries))], from+s.filter.SpanRows
			lo, hi := s.list.sameKeyRun(tile, func(i int32) int32 { return s.queries[i].Key.Apart })
			s.scanSpan(tile, first, from, min(lo, to))
			s.scanSpan(tile, first, max(hi, from), to)
		}
		if s.err == nil {
			s.err = s.ctx.Err()
		}
	}
}

// scanSpan filters some of the list's rows for a tile, which is the list's queries from first on.
func (s *Scanner) scanSpan(tile []int32, first, from, to int) {
	if from >= to {
		return
	}
	rows := min(s.endOf(tile), to) - from
	if rows <= 0 {
		return
	}
	s.filter.SetTile(first, len(tile), from)
	for probe, i := range tile {
		s.filter.SetRadius(probe, s.queries[i].radius)
	}
	if !s.filter.Run(rows) {
		return
	}
	for probe, i := range tile {
		if passed := s.filter.Passed(probe); len(passed) > 0 {
			q := &s.queries[i]
			if passed = s.inTime(q, passed, from); len(passed) == 0 {
				continue
			}
			if s.addCandidates(q, passed, probe, from); len(q.candidates) > q.due {
				s.tighten(q)
			}
		}
	}
}

// A query's first radius comes from at least seedRows of its own list. The wider a row, the more
// it costs to measure one in vain, so there are seedRowsPerCol for each column if that is more.
const seedRows, seedRowsPerCol = 512, 16

// seed searches the first rows of the queries' own list, and returns how many rows that was. So that
// not all of them become candidates, it scores them all, refines about the k lowest, and lets the
// radius that those give judge the rest.
func (s *Scanner) seed(queries []int32) int {
	rows := min(s.list.Rows, fast.RoundUp(max(seedRows, seedRowsPerCol*s.batch.queries.Stride, 4*s.k), kernel.PanelRows), kernel.MostRows)
	if s.list.runs != nil { // those after them may all have a query's key
		rows = seedRows
	}
	if rows < 2*s.k {
		return 0
	}
	count, final := s.k, !s.guessing && s.ix.Projection == nil && s.list.runs == nil
	if s.guessing {
		count = s.guessRank()
	} else if !final { // a projection orders rows only roughly, and keys rule many out
		count = 4 * s.k
	}
	for first := 0; first < len(queries) && s.err == nil; first += kernel.Tile {
		tile := queries[first:min(first+kernel.Tile, len(queries))]
		s.filter.SetTile(first, len(tile), 0)
		s.filter.ScoreAll(rows)
		for probe, i := range tile {
			q := &s.queries[i]
			if s.ix.times != nil {
				s.filter.Drop(probe, q.end)
			}
			lowest, taken := s.filter.Lowest(probe, count, final)
			if final {
				s.refine(q, s.idsOf(lowest, s.list.first))
			} else {
				s.addCandidates(q, lowest, probe, 0)
				s.tighten(q)
			}
			if rest := s.filter.Rest(probe, q.radius, taken); len(rest) > 0 {
				s.addCandidates(q, rest, probe, 0)
			}
		}
	}
	return rows
}

// addCandidates takes the rows that passed a query's probe, in a span that starts at from. After a
// projection it filters them again at once, by their whole rows, while the block's other queries
// keep those in the cache. A candidate's id is its position in the index's ids.
func (s *Scanner) addCandidates(q *query, passed []kernel.Scored, probe, from int) {
	first := s.list.first + int32(from)
	if s.ix.whole == nil {
		q.candidates = s.filter.AppendCandidates(q.candidates, passed, probe, first)
		return
	}
	s.work += float64(len(passed) * refilterWork)
	s.spend(len(passed) * refilterWork)
	rows, before := s.rowsOf(s.idsOf(passed, first)), len(q.candidates)
	q.candidates = s.ix.whole.AppendCandidates(q.candidates, fast.Resize(&s.sums, len(rows)), rows, s.batch.projected.Whole, q.row, q.radius)
	for i, c := range q.candidates[before:] {
		q.candidates[before+i] = c.WithID(first + passed[c.ID()].Row)
	}
}

// idsOf returns the ids of rows that count from position first.
func (s *Scanner) idsOf(rows []kernel.Scored, first int32) []int32 {
	ids, own := fast.Resize(&s.ids, len(rows)), s.ix.ids[first:]
	for i, r := range rows {
		ids[i] = own[r.Row]
	}
	return ids
}

// prefetch fetches the rows with some ids.
func (s *Scanner) prefetch(ids []int32) {
	first := s.reference.Stored(0)
	s.reference.Kernels.Prefetch(unsafe.Pointer(&first[0]), len(first), s.rowsOf(ids))
}

// rowsOf returns a reference row for each id.
func (s *Scanner) rowsOf(ids []int32) []int32 {
	if len(s.ix.groups) == 0 {
		return ids
	}
	rows := fast.Resize(&s.rows, len(ids))
	for i, id := range ids {
		rows[i] = s.ix.rowOf(id)
	}
	return rows
}

func (ix *Index) rowOf(id int32) int32 {
	if id < 0 {
		return ix.groups[^id].Rows[0]
	}
	return id
}
