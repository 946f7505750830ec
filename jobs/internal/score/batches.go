package score

import (
	"context"
	"iter"

	"github.com/knnpipe/knnpipe/jobs/internal/stopwatch"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/budget"
)

// Found is the neighbours of queries From to To. Its Result is nil if there are no such queries.
type Found = knn.Batch

// LongestForeseen is the largest k by which a restricted search's memory is forecast. Past it, the
// lists are likely to be much shorter than k, and batches are sized by what they turn out to hold.
const LongestForeseen = 256

func (s *Searcher) sizesBatches(k int) bool { return k > LongestForeseen && s.reference.Restricted() }

// inBatches searches queries from to to, at once or else as many at a time as memory allows.
func (s *Searcher) inBatches(from, to, k int, search func(from, to int, mostBytes int64) (*knn.Result, error)) iter.Seq2[Found, error] {
	return func(yield func(Found, error) bool) {
		if !s.sizesBatches(k) {
			result, err := search(from, to, 0)
			yield(Found{From: from, To: to, Result: result}, err)
			return
		}
		mostBytes := int64(budget.Buffer(128<<20, 24))
		for found, err := range knn.Batches(to-from, mostBytes, func(lo, hi int) (*knn.Result, error) { return search(from+lo, from+hi, mostBytes) }) {
			if found.From, found.To = from+found.From, from+found.To; !yield(found, err) {
				return
			}
		}
	}
}

// EachRaw puts raw queries through the reference rows' stages, and returns their neighbours in one or more batches. Any
// error about the queries comes at once. Where there may be several batches, each is searched when it is asked for.
func (s *Searcher) EachRaw(ctx context.Context, raw *pipeline.Dataset, k int, watch *stopwatch.Watch) (iter.Seq2[Found, error], error) {
	found := Found{To: raw.Len()}
	one := func(yield func(Found, error) bool) { yield(found, nil) }
	if raw.Len() == 0 {
		return one, nil
	}
	q, err := s.stage(ctx, raw, watch)
	if err != nil {
		return nil, err
	}
	search := func(from, to int, mostBytes int64) (*knn.Result, error) {
		defer watch.Start("search")()
		return s.search(ctx, q.slice(from, to), k, mostBytes)
	}
	if s.sizesBatches(k) {
		return s.inBatches(0, raw.Len(), k, search), nil
	}
	found.Result, err = search(0, raw.Len(), 0)
	return one, err
}

// Batching says how many reference rows search the others at a time.
type Batching struct {
	Rows int
	// MayJoin allows one batch of all rows instead, if that would measure each pair once.
	MayJoin bool
}

// EachSelf yields the neighbours of reference rows from to to among the others, in one or more batches.
func (s *Searcher) EachSelf(ctx context.Context, from, to int, batching Batching, k int) iter.Seq2[Found, error] {
	return func(yield func(Found, error) bool) {
		switch err := s.learn(); {
		case from == to || err != nil:
			yield(Found{From: from, To: to}, err)
		case s.reference.Slices != nil:
			s.eachSelfInSlices(ctx, from, to, batching.Rows, k, yield)
		default:
			s.eachSelfInMemory(ctx, from, to, batching, k, yield)
		}
	}
}

func (s *Searcher) eachSelfInMemory(ctx context.Context, from, to int, batching Batching, k int, yield func(Found, error) bool) {
	if batching.MayJoin && to-from == s.reference.Len() && to > batching.Rows && !s.reference.Restricted() {
		if result, err := s.JoinSelf(ctx, k); result != nil || err != nil {
			yield(Found{To: to, Result: result}, err)
			return
		}
	}
	search := func(lo, hi int, mostBytes int64) (*knn.Result, error) {
		return s.searchSelf(ctx, lo, hi, knn.Request{K: k, MaxBytes: mostBytes})
	}
	for lo := from; lo < to; lo += batching.Rows {
		for found, err := range s.inBatches(lo, min(to, lo+batching.Rows), k, search) {
			if !yield(found, err) || err != nil {
				return
			}
		}
	}
}

// eachSelfInSlices reads the rows once more, as the queries.
func (s *Searcher) eachSelfInSlices(ctx context.Context, from, to, batchRows, k int, yield func(Found, error) bool) {
	first := 0
	for slice, err := range s.reference.Slices(ctx, batchRows) {
		if err != nil {
			yield(Found{}, err)
			return
		}
		search := func(lo, hi int, mostBytes int64) (*knn.Result, error) {
			own := slice.Slice(lo-first, hi-first)
			q := queries{s.coding.Apply(own), s.keys.Slice(lo, hi), func() error { return s.checkReference(own, lo) }}
			result, err := s.search(ctx, q, k+1, mostBytes)
			if err != nil {
				return nil, err
			}
			return result.Without(lo), nil
		}
		if lo, hi := max(from, first), min(to, first+slice.Rows); lo < hi {
			for found, err := range s.inBatches(lo, hi, k, search) {
				if !yield(found, err) || err != nil || found.To == to {
					return
				}
			}
		}
		first += slice.Rows
	}
}
