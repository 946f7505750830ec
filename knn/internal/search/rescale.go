package search

import (
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/distance"
	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// Placeholder is a stored value of one column, in place of which each query has a value of its own.
type Placeholder struct {
	Col   int
	Value float64
}

// rescaler gives each query of a block its own scaling and fillings. A method's index stays under one
// scaling, so a query's radius there is widened by as much as the two can disagree. A query that changes
// the scaling a lot gets a radius that takes in every row.
type rescaler struct {
	request       *Request
	shift, spread []float64 // the index's
	values        []float64 // for each query its shift, its spread and its point
	sources       []kernel.Source
	change        distance.Rescaling
	moved         []float64
	filled        kernel.Source // some rows, with a query's fillings
	numbers       []int32       // 0, 1, 2 and so on
}

func newRescaler(request *Request, queries int) *rescaler {
	r := &rescaler{request: request, sources: make([]kernel.Source, queries)}
	r.shift, r.spread = request.Reference.Scaling()
	r.moved = make([]float64, len(r.shift))
	r.values = slices.Repeat(slices.Concat(r.shift, r.spread, r.shift), queries)
	return r
}

// rescale refits a query, which is the one row of batch. It returns false at a bad value.
func (r *rescaler) rescale(q *Query, loader *points.Loader, batch *points.View, row []int32) bool {
	reference, cols, stride := r.request.Reference, batch.Source.Cols, batch.Stride
	own := r.values[3*int(q.Slot)*stride:]
	shift, spread, point := own[:stride], own[stride:2*stride], own[2*stride:3*stride]
	q.fills = r.request.Refit(q.number, shift[:cols:cols], spread[:cols:cols])
	r.sources[q.Slot], q.source = batch.Source, &r.sources[q.Slot]
	q.source.Shift, q.source.Spread = shift, spread
	if !r.load(loader, point, q, row) {
		return false
	}
	q.source.Float32, q.source.Float64 = reference.Source.Float32, reference.Source.Float64
	for i, p := range r.request.Placeholders {
		r.moved[p.Col] = math.Abs(q.fills[i] - p.Value)
	}
	r.change = distance.Rescaling{
		Moved:       r.moved[:cols],
		Index:       distance.Scaling{Shift: r.shift, Spread: r.spread, Point: q.Point},
		Own:         distance.Scaling{Shift: shift[:cols], Spread: spread[:cols], Point: point},
		ShortestRow: r.request.ShortestRow,
	}
	q.Point, q.Pad = point, math.Inf(1)
	if widen := reference.Metric.Widen; widen != nil {
		if stretch, pad := widen(&r.change); !math.IsNaN(pad) && !math.IsInf(stretch, 0) {
			q.Stretch, q.Pad = stretch, pad
		}
	}
	return true
}

// load writes rows of a query's source as points. r is nil where all queries see the same rows.
func (r *rescaler) load(loader *points.Loader, dst []float64, q *Query, rows []int32) bool {
	if r == nil || len(r.request.Placeholders) == 0 {
		return loader.Load(dst, q.source, rows)
	}
	cols := q.source.Cols
	r.filled.Shift, r.filled.Spread, r.filled.Cols = q.source.Shift, q.source.Spread, cols
	values, stored := fast.Resize(&r.filled.Float64, len(rows)*cols), matrix.Matrix{Cols: cols, F32: q.source.Float32, F64: q.source.Float64}
	for at, row := range rows {
		own := stored.Row(int(row), values[at*cols:])
		for i, p := range r.request.Placeholders {
			if own[p.Col] == p.Value {
				own[p.Col] = q.fills[i]
			}
		}
	}
	for len(r.numbers) < len(rows) {
		r.numbers = append(r.numbers, int32(len(r.numbers)))
	}
	return loader.Load(dst, &r.filled, r.numbers[:len(rows)])
}
