package knn

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// In many dimensions, the rows near the middle of a leaf are the likeliest neighbours of any query.
// A large leaf stores them first, so that a radius shrinks early and few later rows pass the filter.

const (
	// minOrderedRows is the size of leaf from which that pays.
	minOrderedRows = 2 * seedRows
	// middleRows is how many rows are averaged to find the middle.
	middleRows = 64
)

// coreOrder is the scratch for putting a leaf's central rows first.
type coreOrder struct {
	middle      []float64   // nil while the leaf keeps its order
	squares     []float64   // of the distances from a chunk of rows to the middle
	rows, spare []candidate // positions among the distinct rows, under those squares
	moved       []int32
}

// start begins a leaf.
func (o *coreOrder) start(s *space, src *kernel.Source, rows []int32) error {
	if o.middle, o.rows = nil, o.rows[:0]; len(rows) < minOrderedRows {
		return nil
	}
	picked := s.span(0, middleRows)
	for i := range picked {
		picked[i] = rows[i*len(rows)/middleRows]
	}
	o.middle = make([]float64, s.stride)
	return s.chunks(src, picked, func(_ int, points []float64) {
		for point := range slices.Chunk(points, s.stride) {
			floats.AddScaled(o.middle, 1.0/middleRows, point)
		}
	})
}

// add takes the leaf's next points, and their positions among its distinct rows.
func (o *coreOrder) add(kernels *kernel.Set, points []float64, positions []int32) {
	if o.middle == nil {
		return
	}
	resized(&o.squares, len(positions))
	kernels.Distances[kernel.L2](o.squares, o.middle, points)
	for i, position := range positions {
		if int(position) == len(o.rows) { // not a twin of an earlier row
			o.rows = append(o.rows, newCandidate(o.squares[i], position))
		}
	}
}

// arrange reorders lists that have an entry for each distinct row: the nearer half comes first,
// the nearer half of that first again, and so on.
func (o *coreOrder) arrange(lists ...[]int32) {
	resized(&o.spare, len(o.rows))
	for rest := o.rows; len(rest) > seedRows/2; rest = rest[len(rest)-len(rest)/2:] {
		lowestLast(rest, o.spare, len(rest)/2)
	}
	for _, list := range lists {
		o.moved = o.moved[:0]
		for _, c := range slices.Backward(o.rows) {
			o.moved = append(o.moved, list[c.id()])
		}
		copy(list, o.moved)
	}
}
