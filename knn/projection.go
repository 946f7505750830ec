package knn

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

// projection maps points to fewer dimensions. That never lengthens a distance, and on correlated
// data hardly shortens it.
type projection struct {
	name   string
	cols   int         // of a projected point
	center []float64   // taken from every point first
	grid   *sketchGrid // nil for L2
	// newMapper returns one goroutine's function that projects up to productBlock centred points,
	// given their lengths. There is room for that many after them.
	newMapper func() func(projected, points, lengths []float64)
}

// projectionSlack bounds the rounding error of a projected point, relative to its distance from the
// centre. It is this large because a length of the rest is the root of a difference of squares.
const projectionSlack = 1e-5

// shrink is what projected points are multiplied by, so that their values stay within MaxValue.
const shrink = 0x1p-10

// apply returns all of a view's points, projected, sketched and, if asked, hashed.
func (p *projection) apply(c crew, v *view, hashed bool) (placed, error) {
	out, sketch := bulk.Make[float64](v.rows*p.cols), newSketch(v.kernels, p.grid, v.rows, v.stride())
	var hashes []uint64
	if hashed {
		hashes = make([]uint64, v.rows)
	}
	err := c.each((v.rows+productBlock-1)/productBlock, func() func(int) error {
		s, project := v.newSpace(), p.newMapper()
		block, setSketch := make([]float64, productBlock*s.stride), sketch.newSetter(s)
		return func(task int) error {
			from, to := task*productBlock, min((task+1)*productBlock, v.rows)
			points, projected := block[:(to-from)*s.stride], out[from*p.cols:to*p.cols]
			if !s.load(points, &v.src, s.span(from, to)) {
				return errBadValue
			}
			for row := from; hashed && row < to; row++ {
				hashes[row] = v.hash(int32(row))
			}
			for point := range slices.Chunk(points, s.stride) {
				floats.Sub(point, p.center)
			}
			project(projected, points, setSketch(from, points))
			floats.Scale(shrink, projected)
			return nil
		}
	})
	return placed{&view{Matrix: NewMatrix(out, p.cols), kernels: v.kernels}, sketch, hashes}, err
}
