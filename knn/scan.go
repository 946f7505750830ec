package knn

import (
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// scan measures queries [from, to) against every row. They are few, so the workers share the rows.
func (s *search) scan(from, to int) error {
	reference := &s.ix.reference
	parts := make([]*Result, max(1, min(s.threads, reference.rows*reference.stride()>>14)))
	err := s.each(len(parts), func() func(int) error {
		v := newVerifier(s, to-from)
		return func(part int) (err error) {
			if err := v.start(&s.queries, 0, slices.Clone(v.span(from, to))); err != nil {
				return err
			}
			parts[part], err = v.scan(part*reference.rows/len(parts), (part+1)*reference.rows/len(parts))
			return err
		}
	})
	if err != nil {
		return err
	}
	s.recordAll(s.result, from, to-from, Merge(s.k, parts...).hits)
	s.finished(to - from)
	return nil
}

// scan measures the block's queries against reference rows [from, to).
func (v *verifier) scan(from, to int) (*Result, error) {
	step := v.take
	if rough := newRoughScan(v); rough != nil {
		step = rough.take
	}
	for ; from < to; from += v.chunk {
		if err := v.ctx.Err(); err != nil {
			return nil, err
		}
		if !step(from, min(from+v.chunk, to)) {
			return nil, errBadValue
		}
	}
	r := newResult(v.k, len(v.queries))
	v.recordAll(r, 0, r.Len(), func(i int) []hit { return v.queries[i].best })
	return r, nil
}

func (s *search) recordAll(r *Result, first, count int, hits func(i int) []hit) {
	store := recorder{result: r, mu: &s.mu}
	for i := range count {
		store.record(first+i, hits(i), count-i-1)
	}
}

// take measures at most a chunk of rows, and reports whether their values are within MaxValue.
func (v *verifier) take(from, to int) bool {
	rows := v.span(from, to)
	for i := range v.queries {
		q := &v.queries[i]
		if (i == 0 || v.rescaler != nil) && !v.load(v.points, q.source, rows) {
			return false
		}
		v.measure(v.distances[:len(rows)], q.point, v.points, q.limit)
		v.collect(q, rows, v.distances)
		v.admit(q)
	}
	return true
}

// roughScan rules out float32 rows as they are stored, and widens only those that are left.
type roughScan struct {
	*verifier
	rounded [][]float32 // each query's leading columns: the others could only add to a distance
	lost    []float64   // by rounding each query
	squares []float32
}

// newRoughScan returns nil unless the distance is Euclidean, between rows as they are stored.
func newRoughScan(v *verifier) *roughScan {
	src := &v.ix.reference.src
	if v.kernels.Rough == nil || v.distance != Euclidean || src.Float32 == nil || src.Shift != nil || v.rescaler != nil ||
		src.Cols < 2*kernel.RoughCols || src.Cols > kernel.MaxCols {
		return nil
	}
	r := &roughScan{verifier: v, squares: make([]float32, v.chunk)}
	for _, q := range v.queries {
		rounded, lost := make([]float32, src.Cols&^(kernel.RoughCols-1)), 0.0
		for j, x := range q.point[:len(rounded)] {
			rounded[j] = float32(max(-math.MaxFloat32, min(x, math.MaxFloat32)))
			lost += math.Abs(x - float64(rounded[j]))
		}
		r.rounded, r.lost = append(r.rounded, rounded), append(r.lost, lost)
	}
	return r
}

func (r *roughScan) take(from, to int) bool {
	src, squares := &r.ix.reference.src, r.squares[:to-from]
	for i := range r.queries {
		q := &r.queries[i]
		r.kernels.Rough(squares, r.rounded[i], src.Float32[from*src.Cols:], src.Cols)
		limit, rows := roughLimit(q.limit+r.lost[i], src.Cols), r.rows[:0]
		for at, square := range squares {
			if square <= limit {
				rows = append(rows, int32(from+at))
			}
		}
		if r.rows = rows; len(rows) == 0 {
			continue
		}
		distances, ok := r.measureRows(q, rows, q.limit)
		if !ok {
			return false
		}
		r.collect(q, rows, distances)
		r.admit(q)
	}
	return true
}

// roughLimit is the most that a float32 sum of cols squared differences comes to within radius.
func roughLimit(radius float64, cols int) float32 {
	limit := radius*radius*(1+float64(cols+8)*0x1p-23) + scoreFloor
	if limit > math.MaxFloat32 {
		return float32(math.Inf(1))
	}
	return float32(limit)
}
