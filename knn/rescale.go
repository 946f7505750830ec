package knn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// rescaler gives each query of a block its own scaling. The tree stays under the index's scaling,
// so the query's radius there is widened by as much as the two scalings can disagree. A row that
// changes its scaling a lot gets a radius that takes in everything, which is a scan of its own.
type rescaler struct {
	*verifier
	shift, spread []float64 // the index's
	values        []float64 // for each query its shift, its spread and its point
	sources       []kernel.Source
}

// rescaleSlack bounds the rounding of scaled values, relative to their size.
const rescaleSlack = 1e-14

func newRescaler(v *verifier) *rescaler {
	r := &rescaler{verifier: v, shift: v.ix.reference.src.Shift, spread: v.ix.reference.src.Spread}
	if r.shift == nil {
		r.shift, r.spread = v.origin, slices.Repeat([]float64{1}, v.stride)
	}
	r.values = slices.Repeat(slices.Concat(r.shift, r.spread, v.origin), len(v.queries))
	r.sources = make([]kernel.Source, len(v.queries))
	return r
}

// rescale refits the block's query i, which is the search's query number, and row of batch.
func (r *rescaler) rescale(i, number int, batch *view, row []int32) error {
	q, cols, own := &r.queries[i], batch.Cols(), r.values[3*i*r.stride:]
	shift, spread, point := own[:r.stride], own[r.stride:2*r.stride], own[2*r.stride:3*r.stride]
	r.refit(number, shift[:cols:cols], spread[:cols:cols])
	r.sources[i], q.source = batch.src, &r.sources[i]
	q.source.Shift, q.source.Spread = shift, spread
	if !r.load(point, q.source, row) {
		return errBadValue
	}
	q.source.Float32, q.source.Float64 = r.ix.reference.src.Float32, r.ix.reference.src.Float64
	if r.distance.kind == cosine {
		q.pad = 2*r.turn(shift[:cols], spread) + rescaleSlack
	} else {
		q.stretch = 0
		for j := range cols {
			q.stretch = larger(q.stretch, math.Abs(spread[j]/r.spread[j]))
		}
		q.pad = rescaleSlack * (floats.Norm(q.point, 1) + q.stretch*floats.Norm(point, 1))
	}
	if math.IsNaN(q.pad) || math.IsInf(q.stretch, 0) {
		q.stretch, q.pad = 1, math.Inf(1)
	}
	q.point = point
	return nil
}

// turn bounds how far any row of length 1 moves under another scaling. A row v becomes w = av + b,
// column by column, and the two directions are at most 2|w-v|/|v| apart.
func (r *rescaler) turn(shift, spread []float64) float64 {
	var stretched, moved float64
	for j := range shift {
		stretched = max(stretched, math.Abs(r.spread[j]/spread[j]-1))
		moved += math.Abs((r.shift[j] - shift[j]) / spread[j])
	}
	if moved > 0 {
		moved /= r.ix.shortestRow()
	}
	return 2 * (stretched + moved)
}

// shortestRow returns the least length of a scaled row, or 0 where its squares may underflow.
func (v *view) shortestRow() float64 {
	s, shortest := newSpace(v.kernels, Euclidean, v.Cols()), math.Inf(1)
	for row := range v.rows {
		s.load(s.points, &v.src, s.span(row, row+1))
		shortest = min(shortest, s.length(s.points))
	}
	return shortest * float64(oneIf(shortest > 1e-140))
}
