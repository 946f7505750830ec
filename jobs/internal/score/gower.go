package score

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/stages"
)

// oneHot is the columns of one category.
type oneHot struct {
	First int `json:"first"`
	Width int `json:"width"`
	// Weight is the value that stands for 1.
	Weight float64 `json:"weight"`
}

// gowerCoding scales each number by its range, keeping any weight that it was given. The search takes the mean over
// columns, so where a category has several, all are stretched to make that the mean over features.
func gowerCoding(reference Points, lows, highs []float64) (*Coding, error) {
	m, names := reference.Matrix, reference.FeatureNames()
	weights := slices.Repeat([]float64{1}, m.Cols)
	for _, weigh := range stages.Of[stages.Weigh](reference.History.Stages()) {
		factors, err := weigh.Factors(reference.Dataset)
		if err != nil {
			return nil, err
		}
		floats.Mul(weights, factors)
	}
	c := &Coding{Shift: make([]float64, m.Cols), Spread: make([]float64, m.Cols), Levels: make([]int, m.Cols)}
	for col, low := range lows {
		c.Shift[col], c.Spread[col] = low, cmp.Or((highs[col]-low)/cmp.Or(weights[col], 1), 1)
		if !matrix.Finite(c.Spread[col]) {
			return nil, fault.Data.Errorf("column %q has numbers too large to compute with; if they stand for missing values, list them in --missing", names[col])
		}
	}
	features := m.Cols
	encoded, asCodes := stages.Encoded(reference.History)
	for _, input := range reference.RawInputs() {
		categories := encoded[input.Name]
		if len(categories) == 0 {
			continue
		}
		if col := slices.Index(names, input.Name); asCodes && col >= 0 {
			c.Shift[col], c.Spread[col], c.Levels[col] = 0, 1, len(categories)
		} else if col := slices.Index(names, input.Name+"="+categories[0]); col >= 0 && col+len(categories) <= m.Cols {
			c.OneHot, features = append(c.OneHot, oneHot{col, len(categories), weights[col]}), features-len(categories)+1
			for i := range categories { // two categories differ in two columns
				c.Shift[col+i], c.Spread[col+i] = 0, 2
			}
		}
	}
	floats.Scale(float64(features)/float64(m.Cols), c.Spread)
	return c, nil
}

// withOthers returns rows in which the categories that have no column, and so are all zeros, are one more category.
// A negative first column makes that as far from each other one as those are from each other.
func (c *Coding) withOthers(m *matrix.Matrix) *matrix.Matrix {
	if c.OneHot == nil {
		return m
	}
	mark := func(row []float64) (marked bool) {
		for _, h := range c.OneHot {
			if floats.Max(row[h.First:][:h.Width]) == 0 {
				row[h.First], marked = -h.Weight, true
			}
		}
		return marked
	}
	for i, row := 0, make([]float64, m.Cols); i < m.Rows; i++ {
		if mark(m.Row(i, row)) { // most tables have no such row, and need no copy
			return m.Map(m.Cols, func(dst, row []float64) {
				copy(dst, row)
				mark(dst)
			})
		}
	}
	return m
}
