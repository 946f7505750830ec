package distance

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// Cosine is half the squared distance between rows of length 1. A row of zeros has no direction, and is at 1 from every row.
var Cosine = Distance{cosine{}}

type cosine struct{}

// cosineZero is the cosine distance under which only rounding separates two rows.
const cosineZero = 1e-20

func (cosine) String() string { return "cosine" }

func (cosine) metric(kernels *kernel.Set, columns Columns) (*Metric, error) {
	squaredDistances, origin := kernels.Distances[kernel.L2], make([]float64, kernel.Stride(columns.Count))
	normalize := func(points, squares []float64) {
		squaredDistances(squares, origin, points)
		for i, squared := range squares {
			point, length := points[i*len(origin):][:len(origin)], math.Sqrt(squared)
			if length < 0x1p-400 { // its squares may have underflowed
				floats.Scale(0x1p600, point)
				squaredDistances(squares[i:i+1], origin, point)
				length = math.Sqrt(squares[i])
			}
			if length > 0 {
				floats.Scale(1/length, point)
			}
		}
	}
	measure := func(distances, query, points []float64, _ float64) {
		if isZero(query) {
			for i := range distances {
				distances[i] = 1
			}
			return
		}
		squaredDistances(distances, query, points)
		for i, squared := range distances {
			if distances[i] = squared / 2; distances[i] < cosineZero {
				distances[i] = 0
			} else if math.Abs(squared-1) < 1e-6 && isZero(points[i*len(origin):][:len(origin)]) {
				distances[i] = 1
			}
		}
	}
	// The point of a row of zeros is nearer than its distance says, so no bound rules it out wrongly.
	radius := func(distance float64) float64 { return math.Sqrt(2 * max(distance, cosineZero)) }
	return &Metric{Embed: normalize, Measure: measure, Bounds: []Bound{{kernel.L2, 1}}, Radius: radius, Widen: widenCosine}, nil
}

func isZero(point []float64) bool {
	return !slices.ContainsFunc(point, func(value float64) bool { return value != 0 })
}

// widenCosine bounds how far any row of length 1 moves under another scaling, and allows that for
// both the query and the row. A row v becomes w = av + b, column by column, and the two directions
// are at most 2|w-v|/|v| apart.
func widenCosine(r *Rescaling) (stretch, pad float64) {
	var stretched, moved float64
	for j, spread := range r.Own.Spread {
		stretched = max(stretched, math.Abs(r.Index.Spread[j]/spread-1))
		moved += (math.Abs(r.Index.Shift[j]-r.Own.Shift[j]) + r.Moved[j]) / math.Abs(spread)
	}
	if moved > 0 {
		moved /= r.ShortestRow()
	}
	return 1, 4*(stretched+moved) + rescaleSlack
}
