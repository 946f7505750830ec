package search

import (
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/collect"
	"github.com/knnpipe/knnpipe/knn/internal/distance"
	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/result"
)

// Query is the state of one query's search.
type Query struct {
	Point []float64
	Key   points.Key
	// Limit is the largest distance that the collector can still use. A method may lower it on a
	// guess, and set Guessed, which the Refiner clears once the collector's own limit is as low.
	Limit   float64
	Guessed bool
	Slot    int32 // its position in its block
	// A row within radius r under the query's scaling is within r*Stretch + Pad under the index's.
	Stretch, Pad float64

	source *kernel.Source // the reference rows, under this query's scaling
	fills  []float64      // its values for the placeholders
	number int            // in the request
	held   int            // hits in the collector
}

// Refiner is one goroutine's means to measure rows against a block of queries.
type Refiner struct {
	Points    []float64 // the block's, under the index's scaling
	Held      int       // hits in the collector, over the block
	Collector collect.Collector
	// Keys are those of the reference rows that the refiner checks. A method may clear those that it sees to itself.
	Keys points.Keys

	request   *Request
	metric    *distance.Metric
	loader    *points.Loader
	writer    result.Writer
	distances []float64
	found     []result.Hit
	counted   int       // how much of Held the result's builder knows of
	rows, ids []int32   // those that a key admits
	rescaler  *rescaler // nil unless each query has a scaling of its own
	// measureStored is nil unless rows can be measured where they are, with no check or other work.
	measureStored func(out, query []float64, src *kernel.Source, rows []int32)
}

// NewRefiner returns a refiner for blocks of at most so many queries.
func NewRefiner(request *Request, queries int) *Refiner {
	reference := request.Reference
	r := &Refiner{
		Points: make([]float64, queries*reference.Stride), Collector: request.NewCollector(queries), Keys: reference.Keys,
		request: request, metric: reference.Metric, loader: reference.NewLoader(), writer: request.Result.NewWriter(),
		distances: make([]float64, points.MaxChunk),
	}
	if request.Refit != nil {
		r.rescaler = newRescaler(request, queries)
	} else if r.metric.IsNorm {
		r.measureStored = reference.Kernels.Measure[r.metric.Bounds[0].Norm]
	}
	return r
}

// Load takes some rows of a slice of the request's queries as the block. query returns the state
// of each, for Load to set.
func (r *Refiner) Load(batch *points.View, rows []int32, query func(slot int) *Query) error {
	if !r.loader.Load(r.Points, &batch.Source, rows) {
		return points.ErrBadValue
	}
	r.Held = 0
	if err := r.count(); err != nil {
		return err
	}
	for slot, row := range rows {
		q := query(slot)
		*q = Query{
			Point: r.Points[slot*batch.Stride:][:batch.Stride], Key: batch.KeyOf(row), Slot: int32(slot), Stretch: 1,
			source: &r.request.Reference.Source, number: batch.First + int(row),
		}
		r.Restart(q)
		if r.rescaler != nil && !r.rescaler.rescale(q, r.loader, batch, rows[slot:slot+1]) {
			return points.ErrBadValue
		}
	}
	return nil
}

// count reports the hits that are held to the result's builder, which limits them.
func (r *Refiner) count() error {
	more := r.Held - r.counted
	r.counted = r.Held
	return r.request.Result.Hold(more)
}

// Restart drops all that was found for a query, and any guess.
func (r *Refiner) Restart(q *Query) {
	r.Held -= q.held
	q.Limit, q.Guessed, q.held = r.Collector.Start(int(q.Slot), q.number), false, 0
	if limits := r.request.Limits; limits != nil {
		q.Limit = min(q.Limit, limits[q.number])
	}
}

// Measure returns the distances from a query to at most a chunk of rows, or false at a bad value.
// It may give +Inf for one that is beyond limit.
func (r *Refiner) Measure(q *Query, rows []int32, limit float64) ([]float64, bool) {
	distances := r.distances[:len(rows)]
	if r.measureStored != nil {
		r.measureStored(distances, q.Point, q.source, rows)
		return distances, true
	}
	if !r.rescaler.load(r.loader, r.loader.Points, q, rows) {
		return nil, false
	}
	r.metric.Measure(distances, q.Point, r.loader.Points, limit)
	return distances, true
}

// Refine measures rows, and collects those within the query's limit under their ids: the row itself
// or, if negative, the complement of the position of its group of duplicates.
func (r *Refiner) Refine(q *Query, rows, ids []int32) error {
	if points.Restrict(&r.Keys) {
		rows, ids = r.admitted(q, rows, ids)
	}
	for at := 0; at < len(ids); at += r.loader.Chunk {
		end := min(at+r.loader.Chunk, len(ids))
		distances, ok := r.Measure(q, rows[at:end], q.Limit)
		if !ok {
			return points.ErrBadValue
		}
		r.keepNear(q, ids[at:end], distances)
	}
	return r.collect(q)
}

func (r *Refiner) admitted(q *Query, rows, ids []int32) (keptRows, keptIDs []int32) {
	keptRows, keptIDs = fast.Resize(&r.rows, len(ids)), fast.Resize(&r.ids, len(ids))
	count := 0
	for i, id := range ids {
		keptRows[count], keptIDs[count] = rows[i], id
		count += fast.OneIf(q.Key.Admits(&r.Keys, rows[i]))
	}
	return keptRows[:count], keptIDs[:count]
}

// RefineRange measures at most a chunk of consecutive rows against all the queries, loading them once.
func (r *Refiner) RefineRange(queries []Query, from, to int) error {
	rows, chunk := r.loader.Range(from, to), r.loader.Points
	for i := range queries {
		q := &queries[i]
		if (i == 0 || r.rescaler != nil) && !r.rescaler.load(r.loader, chunk, q, rows) {
			return points.ErrBadValue
		}
		r.metric.Measure(r.distances[:len(rows)], q.Point, chunk, q.Limit)
		for at := 0; at < len(rows) && points.Restrict(&r.Keys); at++ {
			if !q.Key.Admits(&r.Keys, rows[at]) {
				r.distances[at] = math.NaN() // which is within no limit
			}
		}
		r.keepNear(q, rows, r.distances)
		if err := r.collect(q); err != nil {
			return err
		}
	}
	return nil
}

// Chunk returns the most rows that Measure and RefineRange take.
func (r *Refiner) Chunk() int { return r.loader.Chunk }

// keepNear adds to r.found those of the ids whose distance is within the limit.
func (r *Refiner) keepNear(q *Query, ids []int32, distances []float64) {
	distances, limit := distances[:len(ids)], q.Limit
	count, firstRow := len(r.found), int64(r.request.Reference.First)
	found := slices.Grow(r.found, len(ids))[:count+len(ids)]
	for i, id := range ids {
		found[count] = result.Hit{Distance: distances[i], ID: int64(id) + firstRow&^int64(id>>31)}
		count += fast.OneIf(distances[i] <= limit)
	}
	r.found = found[:count]
}

// collect passes r.found to the collector, and takes its limit.
func (r *Refiner) collect(q *Query) error {
	if len(r.found) == 0 {
		return nil
	}
	limit, held := r.Collector.Add(int(q.Slot), r.found)
	r.found, r.Held, q.held = r.found[:0], r.Held+held-q.held, held
	if limit <= q.Limit {
		q.Limit, q.Guessed = limit, false
	}
	if r.Held > r.counted+uncountedHits {
		return r.count()
	}
	return nil
}

// uncountedHits is how many hits a refiner takes before it tells the other goroutines.
const uncountedHits = 4096

// Store moves a query's hits to the result. more is about how many queries this refiner has yet to store.
func (r *Refiner) Store(q *Query, more int) {
	if q.held > uncountedHits/16 && r.counted >= q.held { // so that the builder does not count them twice
		r.counted -= q.held
		_ = r.request.Result.Hold(-q.held) // the next Load reports it
	}
	r.writer.Write(q.number, r.Collector.Take(int(q.Slot)), more)
}
