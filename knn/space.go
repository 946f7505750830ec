package knn

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// space is the one definition of a distance: how rows become points, and how points are measured.
// A point is a row in float64, scaled, of length 1 for cosine, and padded with zeros to the stride.
type space struct {
	kernels  *kernel.Set
	distance Distance
	stride   int
	origin   []float64
}

func newSpace(kernels *kernel.Set, distance Distance, cols int) space {
	stride := kernel.Stride(cols)
	return space{kernels: kernels, distance: distance, stride: stride, origin: make([]float64, stride)}
}

// chunk is how many points to load at a time, so that they stay in the first-level cache.
func (s *space) chunk() int { return min(max(2048/s.stride&^3, 4), maxChunk) }

const maxChunk = 128

// load writes rows as points, and reports whether all their values are within MaxValue.
func (s *space) load(points []float64, src *kernel.Source, rows []int32) bool {
	ok := s.kernels.Gather(points, src, rows)
	if s.distance.kind == cosine {
		s.normalize(points[:len(rows)*s.stride])
	}
	return ok
}

func (s *space) normalize(points []float64) {
	for ; len(points) > 0; points = points[s.stride:] {
		point := points[:s.stride]
		length := s.kernels.Length(point)
		if length < 0x1p-400 { // its squares may have underflowed
			floats.Scale(0x1p600, point)
			length = s.kernels.Length(point)
		}
		if length > 0 {
			floats.Scale(1/length, point)
		}
	}
}

// measure writes the distance from query to each of len(distances) points.
func (s *space) measure(distances, query, points []float64) {
	switch s.distance.kind {
	case euclidean:
		s.kernels.Distances[kernel.L2](distances, query, points)
		for i, squared := range distances {
			distances[i] = math.Sqrt(squared)
		}
	case manhattan:
		s.kernels.Distances[kernel.L1](distances, query, points)
	case chebyshev:
		s.kernels.Distances[kernel.LMax](distances, query, points)
	case cosine:
		s.kernels.Distances[kernel.L2](distances, query, points)
		for i, squared := range distances {
			if distances[i] = squared / 2; distances[i] < cosineZero {
				distances[i] = 0
			}
		}
	case minkowski:
		s.kernels.Distances[kernel.LMax](distances, query, points)
		for i, largest := range distances {
			distances[i] = minkowskiDistance(query, points[i*s.stride:], largest, s.distance.power)
		}
	}
}
