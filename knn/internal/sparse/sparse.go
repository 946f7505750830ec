// Package sparse is the search method for Minkowski distances between rows that mostly hold each column's
// usual value, where no other norm is a useful bound. It is an inverted index: a sum of powers is the sum
// of the two rows' own, corrected for the few columns in which both are unusual.
package sparse

import (
	"context"
	"math"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

type method struct {
	powers   *powers
	usual    []float64 // for each column
	segments []segment
}

// segment indexes some consecutive rows, few enough for their sums to stay in the cache.
type segment struct {
	first  int32
	sums   []float64 // for each row, of the powers of its differences from the usual values, less the slack
	starts []int     // of each column's entries
	rows   []uint16  // for each entry, counted from first
	values []float64
}

// New returns an index of the values that are not usual, in segments of at most 65,536 rows. It returns
// nil if they are more than mostShare of a segment.
func New(ctx context.Context, reference *points.View, usual []float64, segmentRows int, mostShare float64) (search.Method, error) {
	m := &method{newPowers(reference.Metric.Power), usual, make([]segment, (reference.Rows+segmentRows-1)/segmentRows)}
	err := parallel.Each(ctx, len(m.segments), func(i int) error {
		return m.index(&m.segments[i], reference, i*segmentRows, min((i+1)*segmentRows, reference.Rows), mostShare)
	})
	for _, s := range m.segments {
		if s.sums == nil {
			return nil, err
		}
	}
	return m, err
}

// index fills in a segment, unless its rows are too dense.
func (m *method) index(s *segment, reference *points.View, from, to int, mostShare float64) error {
	loader := reference.NewLoader()
	eachUnusual := func(use func(row, col int, value float64)) error {
		return loader.Chunks(loader.Range(from, to), func(at int, chunk []float64) {
			for row := at; len(chunk) > 0; row, chunk = row+1, chunk[reference.Stride:] {
				for col, usual := range m.usual {
					if chunk[col] != usual {
						use(row, col, chunk[col])
					}
				}
			}
		})
	}
	starts := make([]int, len(m.usual)+2)
	if err := eachUnusual(func(_, col int, _ float64) { starts[col+2]++ }); err != nil {
		return err
	}
	for i := range starts[1:] {
		starts[i+1] += starts[i]
	}
	entries := starts[len(starts)-1]
	if float64(entries) > mostShare*float64(max(to-from, usualSegmentRows/16)*len(m.usual)) { // a short last one may be denser
		return nil
	}
	*s = segment{int32(from), make([]float64, to-from), starts, make([]uint16, entries), make([]float64, entries)}
	return eachUnusual(func(row, col int, value float64) {
		s.rows[starts[col+1]], s.values[starts[col+1]] = uint16(row), value
		s.sums[row] += m.powers.floor(value-m.usual[col]) * (1 - slack)
		starts[col+1]++
	})
}

func (*method) String() string { return "inverted index" }

func (*method) Duplicates() []*result.Group { return nil }

func (m *method) Search(ctx context.Context, request *search.Request) error {
	return parallel.Workers(ctx, request.Queries.Rows, func() func(int) error {
		s := &searcher{method: m, request: request, refiner: search.NewRefiner(request, 1)}
		s.selector.Kernels = request.Reference.Kernels
		return s.search
	})
}

// searcher is one goroutine's scratch space.
type searcher struct {
	*method
	request    *search.Request
	refiner    *search.Refiner
	query      search.Query
	selector   quantize.Selector
	cols       []int // in which the query is unusual
	bounds     []float64
	candidates []quantize.Candidate
	ids        []int32
}

// seedRows give a query a first reach, so that not all of a segment's rows become candidates.
const seedRows = 1024

func (s *searcher) search(query int) error {
	if err := s.refiner.Load(s.request.Queries, []int32{int32(query)}, func(int) *search.Query { return &s.query }); err != nil {
		return err
	}
	own := 0.0
	s.cols = s.cols[:0]
	for col, usual := range s.usual {
		if value := s.refiner.Points[col]; value != usual {
			s.cols, own = append(s.cols, col), own+s.powers.floor(value-usual)*(1-slack)
		}
	}
	for i := range s.segments {
		s.bound(&s.segments[i])
		seeds := min(len(s.bounds), seedRows*fast.OneIf(i == 0))
		err := s.refine(s.bounds[:seeds], own, 0)
		if err == nil {
			err = s.refine(s.bounds[seeds:], own, s.segments[i].first+int32(seeds))
		}
		if err != nil {
			return err
		}
	}
	s.refiner.Store(&s.query, s.request.Queries.Rows-query-1)
	s.request.Progress(1)
	return nil
}

// slack allows for the rounding of sums, relative to the terms that cancel in them, and of distances.
const slack = 1e-9

// bound sets a floor under the sum of powers between the query and each row, less the query's own sum.
func (s *searcher) bound(rows *segment) {
	bounds, powers := fast.Resize(&s.bounds, len(rows.sums)), s.powers
	copy(bounds, rows.sums)
	for _, col := range s.cols {
		value, usual, from, to := s.refiner.Points[col], s.usual[col], rows.starts[col], rows.starts[col+1]
		counted, values := powers.floor(value-usual), rows.values[from:to]
		for i, row := range rows.rows[from:to] {
			bounds[row] += powers.floor(value-values[i]) - powers.floor(values[i]-usual) - counted
		}
	}
}

// reach is the largest sum of powers, under the index's scaling, of a row within the query's limit.
func (s *searcher) reach() float64 {
	q := &s.query
	return math.Pow((q.Limit*q.Stretch+q.Pad)*(1+slack), s.powers.p) + smallestPower
}

// refine measures the rows whose bounds, plus the query's own sum, are within reach, the lowest first.
func (s *searcher) refine(bounds []float64, own float64, first int32) error {
	candidates, reach := s.candidates[:0], s.reach()-own
	for row, bound := range bounds {
		if bound <= reach {
			candidates = append(candidates, quantize.NewCandidate(bound+own, first+int32(row)))
		}
	}
	s.candidates = candidates
	for count := s.request.K; len(candidates) > 0; count *= 3 {
		lowest := s.selector.Lowest(candidates, count)
		ids := fast.Resize(&s.ids, len(lowest))
		for i, c := range lowest {
			ids[i] = c.ID()
		}
		if err := s.refiner.Refine(&s.query, ids, ids); err != nil {
			return err
		}
		candidates = quantize.Within(candidates[:len(candidates)-len(ids)], s.reach())
	}
	return nil
}
