package knn

import (
	"errors"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// walker takes blocks of queries through the tree. Rows that pass a leaf's filter wait as
// candidates, and only the most promising are verified at once: the radius that those leave
// rules out most of the others for nothing.
type walker struct {
	*verifier
	sieve
	places    []float64 // the queries' points in the tree
	reaches   []float64 // their radii, as Gaps measures
	stack     []int32   // for each level of the descent, the queries that are still near
	gaps      []float64
	ids, sums []int32
	batch     *batch
	held      int // hits, over the block's queries
	guessing  bool
	spare     []candidate
	store     recorder
	err       error
}

const (
	// radiusSlack allows for rounding in distances and gaps, relative to their size.
	radiusSlack = 1e-9
	// radiusFloor allows for squares that underflow.
	radiusFloor = 1e-150
)

// mostHeld is how many hits a block of queries may hold. Past it, the block fails with errCrowded,
// and is done again in smaller ones.
const mostHeld = 1 << 20

var errCrowded = errors.New("too many tied rows for one block")

func newWalker(s *search, b *batch, queries int) *walker {
	w := &walker{verifier: newVerifier(s, queries), sieve: newSieve(s.tree, queries), batch: b, gaps: make([]float64, queries), reaches: make([]float64, queries)}
	w.store, w.guessing = recorder{result: s.result, mu: &s.mu}, s.tree.worthGuessing(s.k)
	if w.places = w.block; s.tree.projection != nil {
		w.places = make([]float64, queries*s.tree.stride)
	}
	return w
}

// run searches for the queries at [from, to) in the batch's order, and stores their hits.
func (w *walker) run(from, to int) error {
	b := w.batch
	rows := b.order[from:to]
	if err := w.start(&b.view, b.first, rows); err != nil {
		return err
	}
	if w.tree.projection != nil {
		w.kernels.Gather(w.places, &b.places.src, rows)
	}
	w.stack, w.held, w.err = w.stack[:0], 0, nil
	next, _ := slices.BinarySearch(b.starts, from+1)
	for i, row := range rows {
		for b.starts[next] <= from+i {
			next++
		}
		w.queries[i].row, w.queries[i].home = row, int32(next-1)
		w.widen(&w.queries[i])
		w.narrow(&w.queries[i])
		w.stack = append(w.stack, int32(i))
	}
	if wrong := w.answer(w.stack); len(wrong) > 0 {
		w.guessing = false
		w.answer(wrong)
		w.guessing = 8*len(wrong) <= len(rows)
	}
	for i := 0; i < len(rows) && w.err == nil; i++ {
		q := &w.queries[i]
		w.store.record(b.first+int(q.row), w.fold(q.best), len(b.order)-from-i-1)
		if cap(q.best) > w.mostPending() {
			q.best = nil
		}
	}
	return w.err
}

// answer searches for some of the block's queries, and keeps in place those whose guess was wrong.
func (w *walker) answer(queries []int32) (wrong []int32) {
	w.outward(0, queries)
	wrong = queries[:0]
	for _, i := range queries {
		q := &w.queries[i]
		if w.settle(q, 0); q.guessed && w.err == nil {
			w.forget(q)
			wrong = append(wrong, i)
		}
	}
	return wrong
}

// widen adds to a query's stretch and pad all that lies between a distance and the tree's norm.
func (w *walker) widen(q *query) {
	t := w.tree
	q.stretch, q.pad = q.stretch*t.stretch*(1+radiusSlack), q.pad*t.stretch+radiusFloor
	if t.projection != nil {
		// A row within r of the query is within |query| + r of the centre.
		length := w.batch.places.sketch.rows[q.row].length
		q.stretch *= shrink * (1 + projectionSlack)
		q.pad = (q.pad*(1+projectionSlack)+2*projectionSlack*length)*shrink + radiusFloor
	}
}

// outward searches under a node for queries that fall there: each one's own leaf first, then its
// sibling, and so on up. The queries are in the order of their leaves.
func (w *walker) outward(at int32, queries []int32) {
	t := w.tree
	if len(queries) == 0 {
		return
	}
	if t.isLeaf(at) {
		w.sweep(at, queries)
		for _, i := range queries {
			w.tighten(&w.queries[i])
		}
		return
	}
	child := t.nodes[at].child
	cut, _ := slices.BinarySearchFunc(queries, t.firstLeaf[child+1], func(i, leaf int32) int {
		return int(w.queries[i].home - leaf)
	})
	w.outward(child, queries[:cut])
	w.outward(child+1, queries[cut:])
	w.sweep(child+1, queries[:cut])
	w.sweep(child, queries[cut:])
}

// sweep searches under a node for those of the queries whose radius reaches its box.
func (w *walker) sweep(at int32, queries []int32) {
	if len(queries) == 0 || w.err != nil {
		return
	}
	t, top := w.tree, len(w.stack)
	low, high := t.box(at)
	w.kernels.Gaps[t.norm](w.gaps, low, high, w.places, queries)
	w.stack = slices.Grow(w.stack, len(queries))
	count := keepNear(w.stack[top:top+len(queries)], queries, w.gaps, w.reaches)
	if count == 0 {
		return
	}
	w.stack = w.stack[:top+count]
	near := w.stack[top:]
	if n := &t.nodes[at]; t.isLeaf(at) {
		w.visit(at, near)
	} else {
		side := int32(oneIf(w.places[int(near[count/2])*t.stride+int(n.col)] > n.split))
		w.sweep(n.child+side, near)
		w.sweep(n.child+1-side, near)
	}
	w.stack = w.stack[:top]
}

// keepNear copies to near the queries whose gap is within their reach, and moves their gaps likewise.
//
//go:noinline
func keepNear(near, queries []int32, gaps, reaches []float64) (count int) {
	near, gaps = near[:len(queries)], gaps[:len(queries)]
	for i, id := range queries {
		gap := gaps[i]
		isNear := oneIf(gap <= reaches[id])
		near[count], gaps[count] = id, gap
		count += isNear
	}
	return count
}

// visit filters a leaf for queries whose gaps to its box are in w.gaps. All of them take one span
// of its rows before any takes the next, so that the span stays in the second-level cache.
func (w *walker) visit(at int32, queries []int32) {
	w.enter(at, w.places, queries)
	from := 0
	if w.queries[queries[0]].home == w.tree.firstLeaf[at] {
		from = w.seed(queries)
	}
	for ; from < w.leaf.len() && w.err == nil; from += w.spanRows {
		for first := 0; first < len(queries); first += kernel.Tile {
			w.sift(first, tileAt(queries, first), from)
		}
		if w.err == nil {
			w.err = w.ctx.Err()
		}
	}
}

func tileAt(queries []int32, first int) []int32 {
	return queries[first:min(first+kernel.Tile, len(queries))]
}

// sift filters the span of the leaf that starts at from, for a tile of the entered queries.
func (w *walker) sift(first int, tile []int32, from int) {
	for i, id := range tile {
		w.aim(i, first+i, w.queries[id].radius, w.gaps[first+i])
	}
	hits := w.filter(first, len(tile), from, w.spanRows)
	if len(hits) == 0 {
		return
	}
	w.kernels.List(w.lists, hits, 1)
	for i, id := range tile {
		if rows := w.listed(i, from); len(rows) > 0 {
			q := &w.queries[id]
			if w.nominate(q, rows, i, from); len(q.pending) > q.due {
				w.tighten(q)
			}
		}
	}
}

// nominate makes candidates of the rows that passed a query's probe, in a span that starts at from.
// With a sketch it screens them at once, while the block's other queries keep their codes in the cache.
func (w *walker) nominate(q *query, passed []kernel.Scored, probe, from int) {
	first := w.leaf.first + int32(from)
	if w.tree.sketch == nil {
		q.pending = w.appendCandidates(q.pending, passed, probe, first)
		return
	}
	ids, own, before := resized(&w.ids, len(passed)), w.tree.ids[first:], len(q.pending)
	for i, r := range passed {
		ids[i] = own[r.Row]
	}
	q.pending = w.tree.sketch.screen(q.pending, resized(&w.sums, len(ids)), w.rowsOf(ids), w.batch.places.sketch, q.row, q.radius)
	for i, c := range q.pending[before:] {
		q.pending[before+i] = c.withID(first + passed[c.id()].Row)
	}
}
