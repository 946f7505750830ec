package knn

import (
	"math"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// sketch is whole points as byte codes, in row order. A projection lets many rows through, and
// their codes rule out most of them for a fraction of the memory traffic of the rows themselves.
type sketch struct {
	size  int // of a row of codes
	codes []byte
	rows  []sketchRow
}

type sketchRow struct {
	step, squared, lost float64 // the length of one code, of all of them squared, and of what rounding lost
}

// sketchSlack allows for the rounding of a sum of squares, relative to its terms.
const sketchSlack = 1e-12

func newSketch(rows, stride int) *sketch {
	size := roundUp(stride, kernel.DotsAlign)
	return &sketch{size: size, codes: make([]byte, rows*size), rows: make([]sketchRow, rows)}
}

// newSetter returns one goroutine's function that stores up to productBlock centred points as
// the rows from first on.
func (s *sketch) newSetter(sp *space) func(first int, points []float64) {
	grid, size := kernel.FullGrid(0), kernel.L2.CodeBytes(sp.stride)
	codes, roundings := make([]byte, productBlock*size), make([]kernel.Rounding, productBlock)
	return func(first int, points []float64) {
		ids := firstIDs[:len(points)/sp.stride]
		sp.kernels.Round(codes, roundings, sp.origin, points, ids, &grid)
		for i, r := range roundings[:len(ids)] {
			kernel.PackRow(s.codes[(first+i)*s.size:], codes[i*size:][:size])
			s.rows[first+i] = sketchRow{r.Step, r.Squares * r.Step * r.Step, math.Sqrt(r.Lost) * r.Step}
		}
	}
}

// mayBeWithin reports whether two points, whose codes have the given product, can be within radius.
func (a *sketchRow) mayBeWithin(b *sketchRow, product int32, radius float64) bool {
	reach := radius + a.lost + b.lost
	return (a.squared+b.squared)*(1-sketchSlack)-2*a.step*b.step*float64(product) <= reach*reach
}
