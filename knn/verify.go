package knn

import (
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// query is the state of one query's search.
type query struct {
	point   []float64
	source  *kernel.Source // the reference rows, under this query's scaling
	best    []hit          // the k nearest so far and their ties, nearest first
	limit   float64        // the largest distance that can still join them
	guessed bool           // limit is a guess that no k rows have proved yet

	// A row within limit is within radius in the tree: see walker.narrow.
	radius, stretch, pad float64
	place                int32 // its position in its block
	row, home            int32 // its position in its batch, and the leaf that it falls in
	pending              []candidate
	due                  int // the number pending at which to verify some
}

// verifier is one goroutine's block of queries, and its scratch for measuring rows against them.
type verifier struct {
	*search
	*space
	queries       []query
	block         []float64 // their points, under the index's scaling
	distances     []float64
	found, sorted []hit
	sorter        hitSorter
	rescaler      *rescaler // nil unless each query has a scaling of its own
	// measureStored is nil unless rows can be measured where they are, with no check or other work.
	measureStored func(out, query []float64, src *kernel.Source, rows []int32)
}

func newVerifier(s *search, queries int) *verifier {
	v := &verifier{search: s, space: s.ix.reference.newSpace(), queries: make([]query, queries)}
	v.block, v.distances = make([]float64, queries*v.stride), make([]float64, maxChunk)
	v.sorter.kernels = v.kernels
	if s.refit != nil {
		v.rescaler = newRescaler(v)
	} else if kind := v.distance.kind; kind != cosine && kind != minkowski {
		v.measureStored = v.kernels.Measure[v.distance.norms()[0]]
	}
	return v
}

// start loads a block of queries. They are the given rows of batch, which starts at query first.
func (v *verifier) start(batch *view, first int, rows []int32) error {
	if !v.load(v.block, &batch.src, rows) {
		return errBadValue
	}
	v.queries = v.queries[:len(rows)]
	for i, row := range rows {
		q := &v.queries[i]
		*q = query{
			point: v.block[i*v.stride:][:v.stride], source: &v.ix.reference.src, best: q.best[:0], pending: q.pending[:0],
			limit: math.Inf(1), stretch: 1, place: int32(i),
		}
		if v.rescaler != nil {
			if err := v.rescaler.rescale(i, first+int(row), batch, rows[i:i+1]); err != nil {
				return err
			}
		}
	}
	return nil
}

// measureRows returns the distances from a query to at most a chunk of rows, and whether their
// values are within MaxValue. It may give +Inf for one that is beyond limit.
func (v *verifier) measureRows(q *query, rows []int32, limit float64) ([]float64, bool) {
	distances := v.distances[:len(rows)]
	if v.measureStored != nil {
		v.measureStored(distances, q.point, q.source, rows)
		return distances, true
	}
	if !v.load(v.points, q.source, rows) {
		return nil, false
	}
	v.measure(distances, q.point, v.points, limit)
	return distances, true
}

// collect adds to v.found those of the slot ids whose distance is within the limit.
func (v *verifier) collect(q *query, ids []int32, distances []float64) {
	distances, limit := distances[:len(ids)], q.limit
	count, firstRow := len(v.found), int64(v.ix.opts.FirstRow)
	found := slices.Grow(v.found, len(ids))[:count+len(ids)]
	for i, id := range ids {
		found[count] = hit{distances[i], int64(id) + firstRow&^int64(id>>31)}
		count += oneIf(distances[i] <= limit)
	}
	v.found = found[:count]
}

// admit moves v.found into a query's best, and drops what is no longer among the k nearest or tied.
func (v *verifier) admit(q *query) {
	if len(v.found) == 0 {
		return
	}
	if len(q.best) == 0 {
		v.sorter.sort(resized(&q.best, len(v.found)), v.found)
	} else {
		v.sorter.sort(resized(&v.sorted, len(v.found)), v.found)
		q.best = mergeHits(q.best, v.sorted)
	}
	n := neighborhood{hits: q.best, groups: v.result.groups, self: noRow}
	v.found = v.found[:0]
	last, rows := v.k-1, len(n.hits)
	if len(n.groups) > 0 {
		for last, rows = -1, 0; rows < v.k && last+1 < len(n.hits); {
			last++
			rows += n.size(n.hits[last])
		}
	}
	if rows >= v.k && tiedWith(n.hits[last].distance) <= q.limit {
		q.limit, q.guessed = tiedWith(n.hits[last].distance), false
	}
	for n.hits[len(n.hits)-1].distance > q.limit {
		n.hits = n.hits[:len(n.hits)-1]
	}
	q.best = n.hits
}
