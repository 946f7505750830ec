package knn

import (
	"math"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// mostPending is how many candidates a query may leave waiting.
func (w *walker) mostPending() int { return 1024 + 4*w.k }

// tighten narrows a query's radius by what is pending, as cheaply as it can.
func (w *walker) tighten(q *query) {
	if !w.guessing || !w.guess(q) {
		w.settle(q, w.mostPending())
	}
}

// settle verifies a query's most promising candidates, and goes on until at most leave are left.
func (w *walker) settle(q *query, leave int) {
	q.pending = within(q.pending, q.radius)
	count := max(w.k, min(32, 512/w.stride)) // measuring a short row costs less than choosing it
	if w.guessing && w.guess(q) {
		count = len(q.pending)
	}
	for ; len(q.pending) > 0 && w.err == nil; count *= 3 {
		lowest := w.lowest(q.pending, count)
		ids := resized(&w.ids, len(lowest))
		for i, c := range lowest {
			ids[i] = w.tree.ids[c.id()]
		}
		w.verify(q, ids)
		if q.pending = within(q.pending[:len(q.pending)-len(ids)], q.radius); len(q.pending) <= leave {
			break
		}
		if len(q.pending) > w.mostPending() { // the bounds tell them apart too poorly to be worth ordering
			count = len(q.pending)
		}
	}
	if q.due = 0; !math.IsInf(q.limit, 1) {
		more := 2 * w.k
		if w.tree.sketch != nil { // few of the rows that pass it are measured in vain
			more = w.k / 2
		}
		q.due = len(q.pending) + max(more, len(q.pending)/2)
	}
}

// lowest moves up to count of the lowest candidates to the end, and returns them.
func (w *walker) lowest(candidates []candidate, count int) []candidate {
	if count >= len(candidates) {
		return candidates
	}
	lowestLast(candidates, resized(&w.spare, len(candidates)), count)
	return candidates[len(candidates)-count:]
}

// verify measures rows by their slot ids, and narrows the query's radius.
func (w *walker) verify(q *query, ids []int32) {
	rows := w.rowsOf(ids)
	for at := 0; at < len(ids); at += w.chunk {
		end := min(at+w.chunk, len(ids))
		distances, ok := w.measureRows(q, rows[at:end], q.limit)
		if !ok {
			w.err = errBadValue
			return
		}
		w.collect(q, ids[at:end], distances)
	}
	w.held -= len(q.best)
	w.admit(q)
	if w.held += len(q.best); w.err == nil && w.held > mostHeld && len(w.queries) > kernel.Tile {
		w.err = errCrowded
	}
	w.narrow(q)
}

// rowsOf returns a reference row for each slot id.
func (w *walker) rowsOf(ids []int32) []int32 {
	groups := w.tree.groups
	if len(groups) == 0 {
		return ids
	}
	rows := resized(&w.rows, len(ids))
	for i, id := range ids {
		if rows[i] = id; id < 0 {
			rows[i] = groups[^id].rows[0]
		}
	}
	return rows
}

// narrow sets the radius in the tree that holds every row within the query's limit.
func (w *walker) narrow(q *query) {
	length := q.limit
	if w.distance.kind == cosine {
		length = math.Sqrt(2 * max(length, cosineZero))
	}
	q.radius = length*q.stretch + q.pad
	if w.reaches[q.place] = q.radius; w.tree.norm == kernel.L2 {
		w.reaches[q.place] *= q.radius
	}
}
