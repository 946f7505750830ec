package knn

import (
	"math"
)

// With a large k, most rows that are among the nearest so far do not stay so, and verifying them is
// wasted. So the walk guesses a query's limit from the bounds of its candidates, and verifies once,
// at the end. Finding k rows within the guess proves it. If there are fewer, the query starts again.

// leastGuessedK is the k from which guessing pays.
const leastGuessedK = 32

// worthGuessing is false where most candidates stand for several rows.
func (t *tree) worthGuessing(k int) bool {
	grouped := 0
	for _, g := range t.groups {
		grouped += len(g.rows)
	}
	return k >= leastGuessedK && 2*grouped <= len(t.ids)
}

// guessRank is the place, in the order of bounds, of the candidate whose distance is the guess.
// It is past k since that order is only nearly the order of distances.
func (w *walker) guessRank() int { return w.k + w.k/8 + 4 }

// guess lowers a query's limit by measuring one candidate, and reports whether few enough are left.
func (w *walker) guess(q *query) bool {
	rank := w.guessRank()
	if len(q.pending) < rank {
		q.due = rank - 1
		return true
	}
	w.ids = append(w.ids[:0], w.tree.ids[w.sorter.atRank(q.pending, rank).id()])
	distances, ok := w.measureRows(q, w.rowsOf(w.ids), math.Inf(1))
	if !ok {
		return false // verifying it gives the error
	}
	if limit := tiedWith(distances[0]); limit < q.limit {
		q.limit, q.guessed = limit, true
		w.narrow(q)
	}
	q.pending = within(q.pending, q.radius)
	q.due = len(q.pending) + w.k
	return len(q.pending) <= 3*rank
}

// forget drops a query's guess, and all that was found under it.
func (w *walker) forget(q *query) {
	w.held -= len(q.best)
	q.best, q.limit, q.guessed, q.due = q.best[:0], math.Inf(1), false, 0
	w.narrow(q)
}
