package score

import (
	"context"
	"iter"
	"sync"

	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// Points is rows that are ready to be searched, or searched for.
type Points struct {
	*pipeline.Dataset
	// Matrix holds the features. Finite says that they have been checked, and a search need not check them again.
	Matrix *matrix.Matrix
	Finite bool
}

// NewPoints returns rows that have been through their stages as points.
func NewPoints(d *pipeline.Dataset) (Points, error) {
	m, err := d.FiniteFeatures()
	return Points{d.WithMatrix(m), m, true}, err
}

// Sample returns at most so many of the points, evenly spread.
func (p Points) Sample(most int) Points { return p.At(indices.Spaced(p.Len(), most)) }

// At returns the points at some positions.
func (p Points) At(positions []int) Points {
	taken := p.Take(positions)
	m, _ := taken.Features() // they are in the matrix already
	return Points{taken, m, p.Finite}
}

// Slices yields the features of rows that do not fit in memory at once, at most so many rows at a time.
type Slices func(ctx context.Context, mostRows int) iter.Seq2[*matrix.Matrix, error]

// Reference is the rows that are searched.
type Reference struct {
	// Points has no Matrix if Slices is set.
	Points
	Slices Slices
	// SliceRows is the number of rows that are searched at a time.
	SliceRows int
	// Radius, unless it is nil, is the farthest that a neighbour may be.
	Radius *float64
	// Apart, unless it is nil, numbers groups of rows that are not each other's neighbours.
	Apart []int32
	// Coding is nil if a search is to learn it from the points, and from Named, which is what --features said.
	Coding *Coding
	Named  []string

	// shown returns the columns that an output gives for each neighbour.
	shown func() []pipeline.Column
	// unfiltered says that each row's number is its position, which saves looking it up.
	unfiltered bool
}

// NewReference returns a reference whose rows can be listed as neighbours.
func NewReference(p Points) Reference {
	r := Reference{Points: p, unfiltered: true}
	r.shown = sync.OnceValue(func() []pipeline.Column {
		return p.Select(p.With(pipeline.ID | pipeline.Label | pipeline.Show)...).Columns
	})
	for position := 0; position < p.Len() && r.unfiltered; position++ {
		r.unfiltered = p.Rows[position] == int64(position)
	}
	return r
}

// Restricted reports whether only some rows may be a query's neighbours, so that it may have fewer than k.
func (r Reference) Restricted() bool {
	_, found := r.First(pipeline.Restricting)
	return found || r.Radius != nil
}

// CheckK returns an error unless so many rows are enough for k. A restricted search takes those that there are.
func (r Reference) CheckK(k, rows int) error {
	switch {
	case r.Restricted():
		return CheckK(min(k, 1), rows)
	case k == knn.All:
		return ErrAllUnrestricted
	}
	return CheckK(k, rows)
}

// ShownBytes returns the usual size of the columns that an output gives for a neighbour.
func (r Reference) ShownBytes() int64 {
	var bytes int64
	for _, c := range r.shown() {
		bytes += arrays.RowBytes(c.Data)
	}
	return bytes
}
