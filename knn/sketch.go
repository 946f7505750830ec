package knn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

// sketch is whole points as byte codes, in row order. A projection lets many rows through, and
// their codes rule out most of them for a fraction of the memory traffic of the rows themselves.
type sketch struct {
	kernels *kernel.Set
	norm    kernel.Norm
	grid    *sketchGrid // for L1
	size    int         // of a row of codes
	codes   []byte
	rows    []sketchRow
}

type sketchRow struct {
	step, squared float64 // for L2, the length of one code, and of all of them squared
	lost, length  float64 // of what rounding lost, and of the point
}

// sketchSlack allows for the rounding of a sum of squares, relative to its terms.
const sketchSlack = 1e-12

// newSketch returns room for a sketch by L1 on a grid or, if that is nil, by L2.
func newSketch(kernels *kernel.Set, grid *sketchGrid, rows, stride int) *sketch {
	size := roundUp(stride, kernel.CompareAlign)
	s := &sketch{kernels: kernels, grid: grid, size: size, codes: bulk.Make[byte](rows * size), rows: make([]sketchRow, rows)}
	if grid != nil {
		s.norm = kernel.L1
	}
	return s
}

// newSetter returns one goroutine's function that stores up to productBlock centred points as
// the rows from first on, and returns their lengths.
func (s *sketch) newSetter(sp *space) func(first int, points []float64) []float64 {
	grid, size := kernel.FullGrid(0), s.norm.CodeBytes(sp.stride)
	codes, roundings := make([]byte, productBlock*size), make([]kernel.Rounding, productBlock)
	lengths, lost := make([]float64, productBlock), make([]float64, productBlock)
	return func(first int, points []float64) []float64 {
		ids := firstIDs[:len(points)/sp.stride]
		s.kernels.Distances[s.norm](lengths[:len(ids)], sp.origin, points)
		if g := s.grid; g != nil {
			s.kernels.RoundBox[kernel.L1](codes, lost, g.low, g.high, points, ids, 1/g.step)
			for i := range ids {
				copy(s.codes[(first+i)*s.size:], codes[i*size:][:size])
				s.rows[first+i] = sketchRow{lost: (lost[i] + scoreSlack) * g.step, length: lengths[i]}
			}
			return lengths[:len(ids)]
		}
		s.kernels.Round(codes, roundings, sp.origin, points, ids, &grid)
		for i, r := range roundings[:len(ids)] {
			kernel.PackRow(s.codes[(first+i)*s.size:], codes[i*size:][:size])
			lengths[i] = math.Sqrt(lengths[i])
			s.rows[first+i] = sketchRow{r.Step, r.Squares * r.Step * r.Step, math.Sqrt(r.Lost) * r.Step, lengths[i]}
		}
		return lengths[:len(ids)]
	}
}

// screen appends to dst a candidate for each of some rows that may be within radius of a row of
// another sketch, with its position among them as its id. sums is scratch, as long as rows.
func (s *sketch) screen(dst []candidate, sums, rows []int32, other *sketch, row int32, radius float64) []candidate {
	s.kernels.Compare[s.norm](sums, other.codes[int(row)*s.size:][:s.size], s.codes, rows)
	a, all, sums := other.rows[row], s.rows, sums[:len(rows)]
	reach := radius/shrink + a.lost
	if s.grid != nil {
		step := s.grid.step
		for i, row := range rows {
			if length := float64(sums[i])*step - all[row].lost; length <= reach {
				dst = append(dst, newCandidate((length-a.lost)*shrink, int32(i)))
			}
		}
		return dst
	}
	for i, row := range rows {
		b := &all[row]
		if square := (a.squared+b.squared)*(1-sketchSlack) - 2*a.step*b.step*float64(sums[i]); square <= (reach+b.lost)*(reach+b.lost) {
			dst = append(dst, newCandidate((math.Sqrt(atLeastZero(square))-a.lost-b.lost)*shrink, int32(i)))
		}
	}
	return dst
}

// sketchGrid is the box that a sketch by L1 moves every point into, and the length of one code.
type sketchGrid struct {
	low, high []float64
	step      float64
}

// fitSketchGrid halves the box around a centred sample again and again, and returns the one in
// which a typical point loses least: by rounding in a large box, or by being moved into a small one.
func fitSketchGrid(kernels *kernel.Set, sample []float64, stride int) *sketchGrid {
	const points, halvings = 32, 30
	low, high := make([]float64, stride), make([]float64, stride)
	kernels.Extend(low, high, make([]float64, stride), sample)
	ids := make([]int32, points)
	for i := range ids {
		ids[i] = int32(i * (len(sample) / stride) / points)
	}
	codes, lost, moved := make([]byte, points*kernel.L1.CodeBytes(stride)), make([]float64, points), make([]float64, points)
	var best *sketchGrid
	side, least := floats.Distance(low, high, math.Inf(1)), math.Inf(1)
	for range halvings {
		g := &sketchGrid{low: make([]float64, stride), high: make([]float64, stride)}
		for j := range low {
			g.low[j] = max(low[j], min(-side/2, high[j]-side))
			g.high[j] = g.low[j] + side
		}
		g.step = max(floats.Distance(g.low, g.high, math.Inf(1)), kernel.SmallestSpan) / kernel.BoxSteps
		kernels.RoundBox[kernel.L1](codes, lost, g.low, g.high, sample, ids, 1/g.step)
		kernels.Gaps[kernel.L1](moved, g.low, g.high, sample, ids)
		floats.AddScaled(moved, 2*g.step, lost)
		if slices.Sort(moved); moved[points*3/4] < least {
			best, least = g, moved[points*3/4]
		}
		side /= 2
	}
	return best
}
