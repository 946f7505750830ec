package stages

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// Without implements pipeline.Rescaler. It adjusts the fit of all rows for those left out,
// which spares leave-one-out a pass over the table for each row or group.
func (s Normalize) Without(m *matrix.Matrix, most int, fillings map[int]pipeline.Filling) func(positions []int, shift, spread []float64) {
	if s.Method == "quantile" {
		return nil
	}
	var adjust adjustment
	if s.Method == "standard" {
		adjust = s.standardWithout(m)
	} else {
		adjust = s.rankedWithout(m, most)
	}
	nonBinary, filled := countNonBinary(m, most+1), make([]*pipeline.Filling, m.Cols)
	for col, filling := range fillings {
		if s.Method != "minmax" { // a filling is within the range
			filled[col] = &filling
		}
	}
	return func(positions []int, shift, spread []float64) {
		n := len(positions)
		byColumn := shift // one row needs no room of its own
		if n > 1 {
			byColumn = make([]float64, n*m.Cols)
		}
		for i, position := range positions {
			for col, value := range m.Row(position, spread) {
				byColumn[col*n+i] = value
			}
		}
		for col := range m.Cols {
			if values := byColumn[col*n:][:n]; nonBinary[col] == floats.Count(isNonBinary, values) {
				shift[col], spread[col] = 0, 1
			} else {
				shift[col], spread[col] = adjust(positions, col, values, refillOf(filled[col], positions))
			}
		}
	}
}

// adjustment returns a feature's scaling without the rows at some rising positions. It may reorder their values.
type adjustment func(positions []int, col int, values []float64, gaps refill) (shift, spread float64)

// refill says that so many of the other rows have another value once some rows are left out.
type refill struct {
	count    int
	from, to float64
}

func refillOf(f *pipeline.Filling, leftOut []int) refill {
	if f == nil {
		return refill{}
	}
	to, _ := f.Without(leftOut)
	return refill{len(f.Gaps) - f.GapsAmong(leftOut), f.Value, to}
}

// ranks returns the value at each rank after the refill, given that before it among n values.
func (r refill) ranks(n int, before func(rank int) float64) func(rank int) float64 {
	return func(rank int) float64 {
		switch value := before(rank); {
		case r.count == 0 || value < min(r.from, r.to) || value > max(r.from, r.to):
			return value
		case r.to > r.from && rank+r.count < n:
			return min(r.to, before(rank+r.count))
		case r.to < r.from && rank >= r.count:
			return max(r.to, before(rank-r.count))
		}
		return r.to
	}
}

// ranksWithout returns the value at each rank among sorted ones, less some of them, which it sorts.
func ranksWithout(sorted, leftOut []float64) func(rank int) float64 {
	slices.Sort(leftOut)
	return func(rank int) float64 {
		for _, value := range leftOut {
			if sorted[rank] >= value {
				rank++
			}
		}
		return sorted[rank]
	}
}

// rankedWithout serves minmax and robust, which read only a few ranks of each feature.
func (s Normalize) rankedWithout(m *matrix.Matrix, most int) adjustment {
	columns := make([][]float64, m.Cols)
	eachFeature(m, func(col int, values []float64) {
		if n, at := len(values), ranks(values); s.Method == "minmax" && most == 1 && n > 4 {
			values = []float64{at(0), at(1), at(n - 2), at(n - 1)}
		}
		slices.Sort(values)
		columns[col] = values
	})
	return func(_ []int, col int, values []float64, gaps refill) (float64, float64) {
		rest, at := len(columns[col])-len(values), ranksWithout(columns[col], values)
		if s.Method == "robust" {
			return robust(rest, gaps.ranks(rest, at))
		}
		return minmax(at(0), at(rest-1))
	}
}

func (s Normalize) standardWithout(m *matrix.Matrix) adjustment {
	all, n := momentsOf(m), float64(m.Rows)
	return func(positions []int, col int, values []float64, moved refill) (float64, float64) {
		of, rest := all[col], n-float64(len(values))
		if of.deviation == 0 {
			return of.mean, 1
		}
		var gaps, squares float64
		for _, value := range values {
			gap := value - of.mean - of.remainder
			z := gap / of.deviation
			gaps, squares = gaps+gap, squares+float64(z*z)
		}
		if moved.count > 0 {
			from, by := (moved.from-of.mean-of.remainder)/of.deviation, (moved.to-moved.from)/of.deviation
			gaps -= float64(float64(moved.count) * (moved.to - moved.from))
			squares -= float64(float64(moved.count) * by * (from + from + by))
		}
		pull := gaps / of.deviation
		left := 1 - (squares+pull*pull/rest)/n // the share of the sum of squares that the other rows have
		if left > 0.5 {
			return of.mean + (of.remainder - gaps/rest), of.deviation * math.Sqrt(left*n/rest)
		}
		// The subtraction would lose digits. At most a few rows or groups of each feature get here.
		others := indices.Where(m.Rows, func(position int) bool {
			_, leftOut := slices.BinarySearch(positions, position)
			return !leftOut
		})
		var shift, refitted [1]float64
		column := indices.Take(m.Column(col), others)
		for i := 0; moved.count > 0; i++ {
			if column[i] == moved.from {
				column[i], moved.count = moved.to, moved.count-1
			}
		}
		s.learn(&matrix.Matrix{Rows: len(column), Cols: 1, F64: column}, shift[:], refitted[:])
		return shift[0], refitted[0]
	}
}
