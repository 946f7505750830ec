package filter

import (
	"math"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
	"github.com/knnpipe/knnpipe/knn/internal/result"
)

// shortRow is the width up to which measuring a candidate costs about as much as choosing among them.
const shortRow = 64

// mostCandidates is how many candidates a query may leave waiting.
func (s *Scanner) mostCandidates() int { return 1024 + 4*s.k }

// Tighten narrows the queries' radii by their candidates, so that they reach fewer lists.
func (s *Scanner) Tighten(queries []int32) {
	for _, i := range queries {
		s.tighten(&s.queries[i])
	}
}

func (s *Scanner) tighten(q *query) {
	if !s.guessing || !s.guess(q) {
		s.refineCandidates(q, s.mostCandidates())
	}
}

// refineCandidates refines a query's most promising candidates, and goes on until at most leave are left.
func (s *Scanner) refineCandidates(q *query, leave int) {
	q.candidates = quantize.Within(q.candidates, q.radius)
	count := max(s.k, min(32, 512/len(q.Point))) // measuring a short row costs less than choosing it
	if s.guessing && s.guess(q) || s.fixed || q.unordered {
		count = len(q.candidates)
	}
	for ; len(q.candidates) > 0 && s.err == nil; count *= 3 {
		lowest := s.selector.Lowest(q.candidates, count)
		ids := fast.Resize(&s.ids, len(lowest))
		for i, c := range lowest {
			ids[i] = s.ix.ids[c.ID()]
		}
		s.refine(q, ids)
		waiting := len(q.candidates) - len(ids)
		if q.candidates = quantize.Within(q.candidates[:waiting], q.radius); len(q.candidates) <= leave {
			break
		}
		if len(q.candidates) > s.mostCandidates() {
			count, q.unordered = len(q.candidates), true
		} else if len(q.Point) <= shortRow && len(q.candidates) > waiting*3/4 { // the radius has settled
			count = len(q.candidates)
		}
	}
	if q.due = 0; !math.IsInf(q.Limit, 1) {
		more := 2 * s.k
		if s.ix.whole != nil { // few of the rows that pass both filters are measured in vain
			more = s.k / 2
		}
		q.due = len(q.candidates) + max(more, len(q.candidates)/2)
	}
}

// refine measures rows by their ids, and narrows the query's radius.
func (s *Scanner) refine(q *query, ids []int32) {
	ids = s.earlier(q, ids)
	s.spend(len(ids) * len(q.Point) * measureWork)
	if err := s.refiner.Refine(&q.Query, s.rowsOf(ids), ids); err != nil {
		s.err = err
	} else if s.err == nil && s.refiner.Held > mostHeld && len(s.queries) > kernel.Tile {
		s.err = errTooManyHits
	}
	s.setRadius(q)
}

// With a large k, most rows that are among the nearest so far do not stay so, and refining them is
// wasted. So a query's limit is guessed from the bounds of its candidates, which are refined once,
// at the end. Finding k rows within the guess proves it. If there are fewer, the query starts again.

// leastGuessedK is the k from which guessing pays.
const leastGuessedK = 32

// worthGuessing is false where most candidates stand for several rows, or some for none.
func (ix *Index) worthGuessing(k int) bool {
	return k >= leastGuessedK && 2*ix.grouped <= len(ix.ids) && !ix.Scattered && ix.keys.Apart == nil
}

// guessRank is the place, in the order of bounds, of the candidate whose distance is the guess.
// It is past k since that order is only nearly the order of distances.
func (s *Scanner) guessRank() int { return s.k + s.k/8 + 4 }

// guess lowers a query's limit by measuring one candidate, and reports whether few enough are left.
func (s *Scanner) guess(q *query) bool {
	rank := s.guessRank()
	if len(q.candidates) < rank {
		q.due = rank - 1
		return true
	}
	s.ids = append(s.ids[:0], s.ix.ids[s.selector.AtRank(q.candidates, rank).ID()])
	distances, ok := s.refiner.Measure(&q.Query, s.rowsOf(s.ids), math.Inf(1))
	if !ok {
		return false // refining it gives the error
	}
	if limit := result.TiedWith(distances[0]); limit < q.Limit {
		q.Limit, q.Guessed = limit, true
		s.setRadius(q)
	}
	q.candidates = quantize.Within(q.candidates, q.radius)
	q.due = len(q.candidates) + s.k
	return len(q.candidates) <= 3*rank
}
