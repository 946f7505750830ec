package knn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

// space is the one definition of a distance: how rows become points, and how points are measured.
// A point is a row in float64, scaled, of length 1 for cosine, and padded with zeros to the stride.
// A space holds scratch, so each goroutine needs its own.
type space struct {
	kernels  *kernel.Set
	distance Distance
	stride   int
	chunk    int // how many points to load at a time, so that they stay in the first-level cache

	points, origin, squares []float64
	rows                    []int32
	powers                  *powerTable // for Minkowski
}

const maxChunk = 128

func newSpace(kernels *kernel.Set, distance Distance, cols int) *space {
	stride := kernel.Stride(cols)
	chunk := min(max(2048/stride&^3, 4), maxChunk)
	s := &space{
		kernels: kernels, distance: distance, stride: stride, chunk: chunk,
		points: make([]float64, chunk*stride), origin: make([]float64, stride), squares: make([]float64, maxChunk),
	}
	if distance.kind == minkowski {
		s.powers = newPowerTable(distance.power)
	}
	return s
}

// load writes rows as points, and reports whether all their values are within MaxValue.
func (s *space) load(points []float64, src *kernel.Source, rows []int32) bool {
	ok := s.kernels.Gather(points, src, rows)
	if s.distance.kind == cosine {
		for part := range slices.Chunk(points[:len(rows)*s.stride], s.chunk*s.stride) {
			s.normalize(part)
		}
	}
	return ok
}

// chunks loads rows a chunk at a time, and passes each to use with its position in rows.
// It stops at a value that is not within MaxValue.
func (s *space) chunks(src *kernel.Source, rows []int32, use func(at int, points []float64)) error {
	for at := 0; at < len(rows); at += s.chunk {
		part := rows[at:min(at+s.chunk, len(rows))]
		if !s.load(s.points, src, part) {
			return errBadValue
		}
		use(at, s.points[:len(part)*s.stride])
	}
	return nil
}

// span returns the row numbers [from, to), valid until its next call.
func (s *space) span(from, to int) []int32 {
	s.rows = s.rows[:0]
	for row := from; row < to; row++ {
		s.rows = append(s.rows, int32(row))
	}
	return s.rows
}

func (s *space) normalize(points []float64) {
	squares := s.squares[:len(points)/s.stride]
	s.kernels.Distances[kernel.L2](squares, s.origin, points)
	for i, squared := range squares {
		point, length := points[i*s.stride:][:s.stride], math.Sqrt(squared)
		if length < 0x1p-400 { // its squares may have underflowed
			floats.Scale(0x1p600, point)
			length = s.length(point) // overwrites only squares[0], which is done with
		}
		if length > 0 {
			floats.Scale(1/length, point)
		}
	}
}

func (s *space) length(point []float64) float64 {
	s.kernels.Distances[kernel.L2](s.squares[:1], s.origin, point)
	return math.Sqrt(s.squares[0])
}

// measure writes the distance from query to each of len(distances) points.
// It may write +Inf for one that is beyond limit.
func (s *space) measure(distances, query, points []float64, limit float64) {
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
			if point := points[i*s.stride:]; s.powers.beyond(query, point, largest, limit) {
				distances[i] = math.Inf(1)
			} else {
				distances[i] = minkowskiDistance(query, point, largest, s.distance.power)
			}
		}
	}
}

// view is the rows of a matrix as points.
type view struct {
	Matrix
	kernels  *kernel.Set
	distance Distance
}

func (v *view) newSpace() *space { return newSpace(v.kernels, v.distance, v.Cols()) }

// sample returns up to count points, spread over all the rows, and the same ones every time.
// Past its length are zeros up to a multiple of productBlock points.
func (v *view) sample(count int) ([]float64, error) {
	rows := make([]int32, min(count, v.rows))
	random := rand.New(rand.NewPCG(1, 1))
	for i := range rows {
		from, to := i*v.rows/len(rows), (i+1)*v.rows/len(rows)
		rows[i] = int32(from + random.IntN(to-from))
	}
	s := v.newSpace()
	sample := bulk.Make[float64](roundUp(len(rows), productBlock) * s.stride)[:len(rows)*s.stride]
	return sample, s.chunks(&v.src, rows, func(at int, points []float64) { copy(sample[at*s.stride:], points) })
}

// eachChunk passes all the points, a chunk at a time and in parallel, to a function from newUse.
func (v *view) eachChunk(c crew, newUse func() func(firstRow int, points []float64)) error {
	rows := max(1<<16/v.stride(), 16)
	return c.each((v.rows+rows-1)/rows, func() func(int) error {
		s, use := v.newSpace(), newUse()
		return func(task int) error {
			from := task * rows
			return s.chunks(&v.src, s.span(from, min(from+rows, v.rows)), func(at int, points []float64) { use(from+at, points) })
		}
	})
}
