package quantize

import (
	"math"
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

// Rows is whole points as byte codes, in row order. A filter on a projection lets many rows through,
// and these rule out most of them for a fraction of the memory traffic of the rows themselves.
type Rows struct {
	kernels *kernel.Set
	norm    kernel.Norm
	grid    *Grid // for L1
	size    int   // of a row of codes
	codes   []byte
	rows    []rowTerms
}

type rowTerms struct {
	step, squared float64 // for L2, the length of one code, and of all of them squared
	lost, length  float64 // of what rounding lost, and of the point
}

// squaresSlack allows for the rounding of a sum of squares, relative to its terms.
const squaresSlack = 1e-12

// NewRows returns room for rows that are compared by L1 on a grid or, if that is nil, by L2.
func NewRows(kernels *kernel.Set, grid *Grid, rows, stride int) *Rows {
	size := fast.RoundUp(stride, kernel.CompareAlign)
	s := &Rows{kernels: kernels, grid: grid, size: size, codes: bulk.Make[byte](rows * size), rows: make([]rowTerms, rows)}
	if grid != nil {
		s.norm = kernel.L1
	}
	return s
}

// Length returns the norm of a row's point.
func (s *Rows) Length(row int32) float64 { return s.rows[row].length }

// NewEncoder returns one goroutine's function that stores up to most points as the rows from
// first on, and returns their distances from origin. Only by L2 may that be other than zeros.
func (s *Rows) NewEncoder(most int, origin []float64) func(first int, block []float64) []float64 {
	grid, stride, size := kernel.FullGrid(0), len(origin), s.norm.CodeBytes(len(origin))
	codes, roundings := make([]byte, most*size), make([]kernel.Rounding, most)
	lengths, lost := make([]float64, most), make([]float64, most)
	return func(first int, block []float64) []float64 {
		ids := points.Consecutive[:len(block)/stride]
		s.kernels.Distances[s.norm](lengths[:len(ids)], origin, block)
		if g := s.grid; g != nil {
			s.kernels.RoundBox[kernel.L1](codes, lost, g.low, g.high, block, ids, 1/g.step)
			for i := range ids {
				copy(s.codes[(first+i)*s.size:], codes[i*size:][:size])
				s.rows[first+i] = rowTerms{lost: (lost[i] + scoreSlack) * g.step, length: lengths[i]}
			}
			return lengths[:len(ids)]
		}
		s.kernels.Round(codes, roundings, origin, block, ids, &grid)
		for i, r := range roundings[:len(ids)] {
			kernel.PackRow(s.codes[(first+i)*s.size:], codes[i*size:][:size])
			lengths[i] = math.Sqrt(lengths[i])
			s.rows[first+i] = rowTerms{r.Step, r.Squares * r.Step * r.Step, math.Sqrt(r.Lost) * r.Step, lengths[i]}
		}
		return lengths[:len(ids)]
	}
}

// AppendCandidates appends a candidate for each of some rows that may be within radius of a row of
// other, with its position among them as its id. sums is scratch, as long as rows.
func (s *Rows) AppendCandidates(dst []Candidate, sums, rows []int32, other *Rows, row int32, radius float64) []Candidate {
	s.kernels.Prefetch(unsafe.Pointer(&s.rows[0]), int(unsafe.Sizeof(s.rows[0])), rows) // they arrive while the codes are compared
	s.kernels.Compare[s.norm](sums, other.codes[int(row)*s.size:][:s.size], s.codes, rows)
	a, all, sums := other.rows[row], s.rows, sums[:len(rows)]
	reach := radius + a.lost
	if s.grid != nil {
		step := s.grid.step
		for i, row := range rows {
			if length := float64(sums[i])*step - all[row].lost; length <= reach {
				dst = append(dst, NewCandidate(length-a.lost, int32(i)))
			}
		}
		return dst
	}
	for i, row := range rows {
		b := &all[row]
		if square := (a.squared+b.squared)*(1-squaresSlack) - 2*a.step*b.step*float64(sums[i]); square <= (reach+b.lost)*(reach+b.lost) {
			dst = append(dst, NewCandidate(math.Sqrt(fast.NonNegative(square))-a.lost-b.lost, int32(i)))
		}
	}
	return dst
}

// Grid is the box that Rows by L1 move every point into, and the length of one code.
type Grid struct {
	low, high []float64
	step      float64
}

// FitGrid halves the box around a centred sample again and again, and returns the one in
// which a typical point loses least: by rounding in a large box, or by being moved into a small one.
func FitGrid(kernels *kernel.Set, sample []float64, stride int) *Grid {
	const count, halvings = 32, 30
	low, high := make([]float64, stride), make([]float64, stride)
	kernels.Extend(low, high, make([]float64, stride), sample)
	ids := make([]int32, count)
	for i := range ids {
		ids[i] = int32(i * (len(sample) / stride) / count)
	}
	codes, lost, moved := make([]byte, count*kernel.L1.CodeBytes(stride)), make([]float64, count), make([]float64, count)
	var best *Grid
	side, least := floats.Distance(low, high, math.Inf(1)), math.Inf(1)
	for range halvings {
		g := &Grid{low: make([]float64, stride), high: make([]float64, stride)}
		for j := range low {
			g.low[j] = max(low[j], min(-side/2, high[j]-side))
			g.high[j] = g.low[j] + side
		}
		g.step = gridStep(g.low, g.high)
		kernels.RoundBox[kernel.L1](codes, lost, g.low, g.high, sample, ids, 1/g.step)
		kernels.Gaps[kernel.L1](moved, g.low, g.high, sample, ids)
		floats.AddScaled(moved, 2*g.step, lost)
		if slices.Sort(moved); moved[count*3/4] < least {
			best, least = g, moved[count*3/4]
		}
		side /= 2
	}
	return best
}
