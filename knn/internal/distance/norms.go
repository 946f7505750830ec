package distance

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// These distances are the norms that the kernels compute.
var (
	Euclidean = Distance{}
	Manhattan = Distance{norm{"manhattan", kernel.L1}}
	Chebyshev = Distance{norm{"chebyshev", kernel.LMax}}
)

var euclidean = norm{"euclidean", kernel.L2}

type norm struct {
	name string
	norm kernel.Norm
}

func (n norm) String() string { return n.name }

func (n norm) metric(kernels *kernel.Set, _ Columns) (*Metric, error) {
	measure := func(distances, query, points []float64, _ float64) {
		if kernels.Distances[n.norm](distances, query, points); n.norm == kernel.L2 {
			for i, squared := range distances {
				distances[i] = math.Sqrt(squared)
			}
		}
	}
	return &Metric{Measure: measure, Bounds: []Bound{{n.norm, 1}}, Widen: widenNorm, IsNorm: true}, nil
}

// rescaleSlack bounds the rounding of scaled values, relative to their size.
const rescaleSlack = 1e-14

// widenNorm is Widen for any norm: shifts cancel, and no difference grows by more than its spread does, and its values move.
func widenNorm(r *Rescaling) (stretch, pad float64) {
	for j, spread := range r.Own.Spread {
		stretch = fast.Max(stretch, math.Abs(spread/r.Index.Spread[j]))
		pad += math.Abs(r.Moved[j] / r.Index.Spread[j])
	}
	return stretch, pad*(1+rescaleSlack) + rescaleSlack*(floats.Norm(r.Index.Point, 1)+stretch*floats.Norm(r.Own.Point, 1))
}
