package score

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// A unit is what leave-one-out takes away at a time: a row, or a group of rows.

// ends is one end of each column's range.
type ends struct {
	units []int // that have them
	// values has the ends, and then what each would be without its unit.
	values [2][]float64
}

func newEnds(cols int) ends {
	none := slices.Repeat([]float64{math.Inf(1)}, cols)
	return ends{make([]int, cols), [2][]float64{none, slices.Clone(none)}}
}

// add takes a value that is lower than a column's lowest without its unit.
func (e *ends) add(col, unit int, value float64) {
	lowest, next := &e.values[0][col], &e.values[1][col]
	if unit != e.units[col] {
		*next = max(value, *lowest)
	}
	if value < *lowest {
		*lowest, e.units[col] = value, unit
	}
}

// without returns the position in values of a column's end without a unit.
func (e *ends) without(col, unit int) int {
	if unit == e.units[col] {
		return 1
	}
	return 0
}

func rangesOf(m *matrix.Matrix, unitOf func(position int) int) (lows, highs ends) {
	lows, highs = newEnds(m.Cols), newEnds(m.Cols)
	row := make([]float64, m.Cols)
	for i := range m.Rows {
		for col, value := range m.Row(i, row) {
			if value < lows.values[1][col] {
				lows.add(col, unitOf(i), value)
			}
			if -value < highs.values[1][col] {
				highs.add(col, unitOf(i), -value)
			}
		}
	}
	for _, negated := range highs.values {
		floats.Scale(-1, negated)
	}
	return lows, highs
}

// GowerWithout returns a function that writes Gower's scaling of the points without a row's unit, of which there are at least two.
// It also lists the units without which a feature is constant. Their distances depend on how the stages scale a constant.
func (p Points) GowerWithout(unitOf func(position int) int) (rescale func(position int, shift, spread []float64), onlyVarying []int, err error) {
	lows, highs := rangesOf(p.Matrix, unitOf)
	var codings [2][2]*Coding
	for low := range 2 {
		for high := range 2 {
			if codings[low][high], err = gowerCoding(p, lows.values[low], highs.values[high]); err != nil {
				return nil, nil, err
			}
		}
	}
	for col, low := range lows.values[0] {
		for _, unit := range []int{lows.units[col], highs.units[col]} {
			if low < highs.values[0][col] && lows.values[lows.without(col, unit)][col] == highs.values[highs.without(col, unit)][col] {
				onlyVarying = append(onlyVarying, unit)
			}
		}
	}
	return func(position int, shift, spread []float64) {
		unit := unitOf(position)
		for col := range lows.units {
			c := codings[lows.without(col, unit)][highs.without(col, unit)]
			shift[col], spread[col] = c.Shift[col], c.Spread[col]
		}
	}, onlyVarying, nil
}
