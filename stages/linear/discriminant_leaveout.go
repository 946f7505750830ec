package linear

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// DiscriminantWithout returns a function that gives the Posteriors of the rows at some positions by a fit on all the others. It
// adjusts one fit of all rows, and gives nil where that is not safe: for rows that have half the variance in some direction, and for any
// if features are tied to each other only within classes. It is safe for concurrent use.
func DiscriminantWithout(m *matrix.Matrix, codes []int32, classes int) (func(positions []int) *matrix.Matrix, error) {
	c, err := newClassSpread(m, codes, classes)
	if err != nil || !c.whitening.isStable(c.means, c.counts) {
		return func([]int) *matrix.Matrix { return nil }, err
	}
	means := c.means.Map(len(c.whitening.vectors), c.whitening.apply)
	return func(positions []int) *matrix.Matrix {
		points, own := matrix.New(len(positions), means.Cols, false), make([]int32, len(positions))
		row := make([]float64, m.Cols)
		for i, position := range positions {
			c.whitening.apply(rowOf(points, i), m.Row(position, row))
			own[i] = codes[position]
		}
		return posteriorsWithout(points, own, means, c.counts)
	}, nil
}

// posteriorsWithout takes whitened rows and their classes, and the means and sizes of the classes with those rows.
func posteriorsWithout(points *matrix.Matrix, codes []int32, means *matrix.Matrix, counts []int) *matrix.Matrix {
	all, rest, sums := 0, slices.Clone(counts), matrix.New(means.Rows, means.Cols, false)
	var lost [][]float64 // rows whose scatter is what the classes lose
	for i, class := range codes {
		residual := floats.SubTo(make([]float64, means.Cols), rowOf(points, i), rowOf(means, int(class)))
		floats.Add(rowOf(sums, int(class)), residual)
		lost, rest[class] = append(lost, residual), rest[class]-1
	}
	for class, count := range rest {
		if all += counts[class]; count > 0 && count < counts[class] {
			lost = append(lost, floats.ScaleTo(make([]float64, means.Cols), 1/math.Sqrt(float64(count)), rowOf(sums, class)))
		}
	}
	s, err := spectrumOf(residuals{len(lost), means.Cols, func(i int, dst []float64) { copy(dst, lost[i]) }}, means.Cols)
	if err != nil || s.values[0] > float64(all)/2 {
		return nil
	}
	axes, others := s.axes(), float64(all-points.Rows)
	posteriors, gap := matrix.New(points.Rows, means.Rows, false), make([]float64, means.Cols)
	for i := range points.Rows {
		scores := rowOf(posteriors, i)
		for class, count := range rest {
			floats.AddScaled(floats.SubTo(gap, rowOf(points, i), rowOf(means, class)), 1/float64(max(1, count)), rowOf(sums, class))
			square := floats.Dot(gap, gap)
			for j, axis := range axes { // the others' scatter is narrower along these
				along := floats.Dot(gap, axis)
				square += float64(along * along * s.values[j] / (float64(all) - s.values[j]))
			}
			scores[class] = math.Log(float64(count)) - square*others/float64(2*all)
		}
		softmax(scores)
	}
	return posteriors
}

// isStable reports whether leaving out rows that have less than half of any variance would keep the same directions, and
// whether the classes that have rows differ in no others, except in columns that are constant within each.
func (w whitening) isStable(means *matrix.Matrix, counts []int) bool {
	if w.rows != nil || len(w.vectors) == 0 || w.borderline {
		return false
	}
	for class, count := range counts {
		outside := floats.SubTo(make([]float64, means.Cols), rowOf(means, class), w.centre)
		floats.Div(outside, w.deviations)
		for _, vector := range w.vectors {
			floats.AddScaled(outside, -floats.Dot(outside, vector)/floats.Dot(vector, vector), vector)
		}
		for col, value := range outside {
			if count > 0 && value*value > negligible && slices.ContainsFunc(w.vectors, func(v []float64) bool { return math.Abs(v[col]) > negligible }) {
				return false
			}
		}
	}
	return true
}
