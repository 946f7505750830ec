// Package projection maps wide points to fewer dimensions, so that a filter has less to compare. A
// projection never lengthens a distance, and on correlated data hardly shortens it.
package projection

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Projection is a fitted map. It is safe for concurrent use.
type Projection struct {
	Name   string
	cols   int            // of a projected point
	center []float64      // from which points are measured
	grid   *quantize.Grid // nil for L2
	// lost is what the mapper adds to slack, for points that are up to farthest from the centre.
	lost, farthest float64
	centers        bool // the mapper takes the centre from the points by itself
	newMapper      func() mapper
}

// mapper is one goroutine's function that projects up to blockRows points, given their distances
// from the centre. There is room for that many after them.
type mapper func(projected, points, lengths []float64)

const (
	// slack bounds the rounding error of a projected point, relative to its distance from the
	// centre. It is this large because the length of a residual is the root of a difference of squares.
	slack = 1e-5
	// underflow bounds what two projected points lose by the smallest values of a float32.
	underflow = 1e-37
	// blockRows is how many rows share one pass over the right side of a matrix product.
	blockRows = points.SampleBlock
)

// Rows is projected points, and what else the one pass over the stored rows gave.
type Rows struct {
	View   *points.View
	Whole  *quantize.Rows // the points before their projection
	Hashes []uint64       // of the stored rows, if asked for
	of     *Projection
}

// Widen takes the stretch and the pad that give the radius around one of the rows, and returns those
// that give it after the projection. A point within r of the row is within |row| + r of the centre.
func (r *Rows) Widen(row int32, stretch, pad float64) (float64, float64) {
	length, relative, fixed := r.Whole.Length(row), slack+r.of.lost, underflow
	if length > r.of.farthest {
		relative, fixed = slack, underflow+r.of.lost*r.of.farthest
	}
	return stretch * (1 + relative), pad*(1+relative) + 2*relative*length + fixed
}

// widened is about what a projection does to the radius around a point that is so far from the centre.
func widened(radius, length float64) float64 {
	if length > math.MaxFloat32 {
		return math.Inf(1)
	}
	return radius + 2*slack*length + underflow
}

// Apply projects all of a view's points.
func (p *Projection) Apply(ctx context.Context, v *points.View, hashed bool) (Rows, error) {
	out := matrix.New(v.Rows, p.cols, true)
	rows := Rows{View: points.NewView(out, v.Kernels, nil), Whole: quantize.NewRows(v.Kernels, p.grid, v.Rows, v.Stride), of: p}
	if hashed {
		rows.Hashes = make([]uint64, v.Rows)
	}
	origin := p.center
	if !p.centers {
		origin = make([]float64, v.Stride)
	}
	return rows, parallel.Workers(ctx, (v.Rows+blockRows-1)/blockRows, func() func(int) error {
		loader, project, encode := v.NewLoader(), p.newMapper(), rows.Whole.NewEncoder(blockRows, origin)
		room, projected := make([]float64, blockRows*v.Stride), make([]float64, blockRows*p.cols)
		return func(task int) error {
			from, to := task*blockRows, min((task+1)*blockRows, v.Rows)
			block := room[:(to-from)*v.Stride]
			if !loader.Load(block, &v.Source, loader.Range(from, to)) {
				return points.ErrBadValue
			}
			for row := from; hashed && row < to; row++ {
				rows.Hashes[row] = v.Hash(int32(row))
			}
			if !p.centers {
				subtract(block, p.center)
			}
			project(projected, block, encode(from, block))
			narrow(out.F32[from*p.cols:to*p.cols], projected)
			return nil
		}
	})
}

func subtract(points, center []float64) {
	for point := range slices.Chunk(points, len(center)) {
		floats.Sub(point, center)
	}
}

// narrow rounds values to the nearest finite float32. Moving points into that range only brings them closer.
func narrow(out []float32, values []float64) {
	for i, x := range values[:len(out)] {
		if x*x > math.MaxFloat32*math.MaxFloat32 {
			x = math.Copysign(math.MaxFloat32, x)
		}
		out[i] = float32(x)
	}
}
