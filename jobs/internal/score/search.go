package score

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/knnpipe/knnpipe/jobs/internal/stopwatch"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// Searcher searches a reference by one distance, for one batch of queries after another. A neighbour has to agree with
// the query in the reference's columns of --within and --before. It is safe for concurrent use.
type Searcher struct {
	// MostBytes, unless it is 0, is the size past which a result of Search or SearchSelf is knn.ErrTooLarge.
	MostBytes int64

	reference Reference
	options   knn.Options
	// learn sets coding and keys, once.
	learn  func() error
	coding *Coding
	keys   keys

	mu     sync.Mutex
	index  *knn.Index
	method atomic.Value
}

// NewSearcher returns a searcher, which builds its index when it is first needed.
func NewSearcher(reference Reference, options knn.Options) *Searcher {
	s := &Searcher{reference: reference, options: options, coding: reference.Coding}
	s.learn = sync.OnceValue(func() (err error) {
		if s.coding == nil {
			if s.coding, err = NewCoding(options.Distance, reference.Points, reference.Named); err != nil {
				return err
			}
		}
		if s.keys, err = newKeys(reference.Dataset); err != nil { // setting a query aside would not help
			return fault.KindOf(err).Errorf("%s", err.Error())
		}
		s.keys.Apart = reference.Apart
		return nil
	})
	return s
}

// Coding returns what the distance does to the features.
func (s *Searcher) Coding() (*Coding, error) {
	err := s.learn()
	return s.coding, err
}

// Keys returns the reference rows' values of --within and --before, as numbers.
func (s *Searcher) Keys() (knn.Keys, error) {
	err := s.learn()
	return s.keys.Keys, err
}

// Check returns an error if a reference row, which must be in memory, has a value that no search could take.
func (s *Searcher) Check() error {
	if err := s.learn(); err != nil {
		return err
	}
	return s.checkReference(s.reference.Matrix, 0)
}

// Distance returns the distance that the searcher measures by.
func (s *Searcher) Distance() knn.Distance { return s.options.Distance }

// Method says how the last search was done.
func (s *Searcher) Method() string {
	method, _ := s.method.Load().(string)
	return method
}

// queries is rows that are ready for the search.
type queries struct {
	coded *matrix.Matrix
	keys  knn.Keys
	// check returns an error for the values that the search cannot take.
	check func() error
}

func (q queries) slice(from, to int) queries {
	return queries{q.coded.Slice(from, to), q.keys.Slice(from, to), q.check}
}

func (s *Searcher) queriesOf(p Points) (q queries, err error) {
	if err := s.learn(); err != nil {
		return q, err
	}
	q.coded = s.coding.Apply(p.Matrix)
	q.check = func() error { return s.coding.badValues(s.options.Distance, p.Matrix, p.Dataset, 0).Err(valueAdvice) }
	if q.keys, err = s.keys.of(p.Dataset); err == nil && s.reference.Restricted() { // the search may never look at some
		err = q.check()
	}
	return q, err
}

// stage puts raw queries through the reference rows' stages.
func (s *Searcher) stage(ctx context.Context, raw *pipeline.Dataset, watch *stopwatch.Watch) (queries, error) {
	defer watch.Start("stages")()
	staged, err := s.reference.History.OnFeatures().Transform(ctx, raw)
	if err != nil {
		return queries{}, err
	}
	points, err := NewPoints(staged)
	if err != nil {
		return queries{}, err
	}
	if points.Len() != raw.Len() {
		return queries{}, fault.Usage.Errorf("a stage's function dropped rows that were to be scored; filter them out beforehand")
	}
	return s.queriesOf(points)
}

// NoGroup is the group of a query that is apart from no reference row.
const NoGroup int32 = -1

// Search finds the neighbours of points, among the reference rows that are outside one group of Reference.Apart.
func (s *Searcher) Search(ctx context.Context, points Points, outside int32, k int) (*knn.Result, error) {
	q, err := s.queriesOf(points)
	if err != nil {
		return nil, err
	}
	for i := range q.keys.Apart {
		q.keys.Apart[i] = outside
	}
	return s.search(ctx, q, k, s.MostBytes)
}

func (s *Searcher) search(ctx context.Context, q queries, k int, mostBytes int64) (*knn.Result, error) {
	request := knn.Request{K: k, Radius: s.reference.Radius, Keys: q.keys, MaxBytes: mostBytes}
	find := func(index *knn.Index) (*knn.Result, error) { return index.Find(ctx, q.coded, request) }
	if s.reference.Slices == nil {
		return s.inMemory(ctx, find, q.check)
	}
	options := s.options
	options.Queries, options.Progress, options.Recall = q.coded.Rows, nil, 0 // a slice serves too few queries to pay for cells
	for slice, err := range s.reference.Slices(ctx, s.reference.SliceRows) {
		if err != nil {
			return nil, err
		}
		index, err := s.newIndex(ctx, slice, options)
		if err != nil {
			return nil, err
		}
		result, err := find(index)
		if s.method.Store(index.Method() + ", in slices"); err != nil {
			return nil, explain(err, q.check)
		}
		if request.Known != nil {
			result = knn.Merge(k, request.Known, result)
		}
		if request.Known = result; mostBytes > 0 && q.coded.Rows > 1 && result.Bytes() > mostBytes {
			return nil, knn.ErrTooLarge
		}
		options.FirstRow += slice.Rows
	}
	if s.options.Progress != nil {
		s.options.Progress(q.coded.Rows)
	}
	return request.Known, nil
}

// newIndex indexes the reference rows from options.FirstRow on.
func (s *Searcher) newIndex(ctx context.Context, m *matrix.Matrix, options knn.Options) (*knn.Index, error) {
	options.Keys, options.Levels = s.keys.Slice(options.FirstRow, options.FirstRow+m.Rows), s.coding.Levels
	coded := s.coding.Apply(m)
	options.InRange = s.reference.Finite && inRangeIfFinite(coded)
	index, err := knn.New(ctx, coded, options)
	return index, explain(err, func() error { return s.checkReference(m, options.FirstRow) })
}

func (s *Searcher) checkReference(m *matrix.Matrix, first int) error {
	if bad := s.coding.badValues(s.options.Distance, m, s.reference.Dataset, first); bad.Rejects != nil {
		return fault.Data.Errorf("%s; %s", bad.Rejects[0], valueAdvice) // setting a query aside would not help
	}
	return nil
}

func (s *Searcher) inMemory(ctx context.Context, find func(*knn.Index) (*knn.Result, error), check func() error) (*knn.Result, error) {
	index, err := s.Index(ctx)
	if err != nil {
		return nil, err
	}
	result, err := find(index)
	s.method.Store(index.Method())
	return result, explain(err, check)
}

// Index builds the index of a reference that is in memory, once. If one caller is cancelled meanwhile, the next builds it.
func (s *Searcher) Index(ctx context.Context) (_ *knn.Index, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err = s.learn(); err == nil && s.index == nil {
		s.index, err = s.newIndex(ctx, s.reference.Matrix, s.options)
	}
	return s.index, err
}

// SearchSelf finds the neighbours of reference rows from to to among the others. The reference must be in memory.
func (s *Searcher) SearchSelf(ctx context.Context, from, to, k int) (*knn.Result, error) {
	return s.searchSelf(ctx, from, to, knn.Request{K: k, MaxBytes: s.MostBytes})
}

// JoinSelf is knn.Index.JoinSelf, for a reference that is in memory and has no radius.
func (s *Searcher) JoinSelf(ctx context.Context, k int) (*knn.Result, error) {
	return s.inMemory(ctx, func(index *knn.Index) (*knn.Result, error) { return index.JoinSelf(ctx, k) }, s.Check)
}

func (s *Searcher) searchSelf(ctx context.Context, from, to int, request knn.Request) (*knn.Result, error) {
	request.Radius = s.reference.Radius
	return s.inMemory(ctx, func(index *knn.Index) (*knn.Result, error) { return index.FindSelf(ctx, from, to, request) }, s.Check)
}

// explain has check say where the search met a value that it cannot take.
func explain(err error, check func() error) error {
	if _, isValue := errors.AsType[*knn.ValueError](err); isValue {
		return cmp.Or(check(), fault.Data.Errorf("%w", err))
	}
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, knn.ErrTooLarge) {
		return err
	}
	return fault.Usage.Errorf("%w", err) // the search refuses nothing else but its options
}
