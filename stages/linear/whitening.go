package linear

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// negligible is the relative variance under which a direction counts as rounding error.
const negligible = 1e-8

// whitening is the map that makes some rows' covariance the identity. It works on correlations, so that
// what counts as negligible does not depend on the features' units.
type whitening struct {
	centre, deviations []float64
	// These are as in a spectrum, but the vectors are scaled. Of wide rows, multiplying them out would take most of the time.
	vectors, rows [][]float64
	// borderline says that some variance is close to negligible, on either side.
	borderline bool
}

func newWhitening(within residuals, centre []float64) (whitening, error) {
	deviations, err := deviationsOf(within)
	if err != nil {
		return whitening{}, err
	}
	s, err := spectrumOf(residuals{within.Rows, within.Cols, func(row int, dst []float64) {
		within.fill(row, dst)
		floats.Div(dst, deviations)
	}}, within.Cols)
	w := whitening{centre: centre, deviations: deviations, rows: s.rows}
	for i, vector := range s.vectors {
		variance := s.values[i] / float64(within.Rows)
		w.borderline = w.borderline || variance > negligible/4 && variance < 4*negligible
		if variance > negligible {
			if s.rows != nil {
				variance *= s.values[i] // the squared length of the combined rows
			}
			w.vectors = append(w.vectors, floats.ScaleTo(vector, 1/math.Sqrt(variance), vector))
		}
	}
	return w, err
}

// apply writes a row's whitened coordinates.
func (w whitening) apply(dst, row []float64) {
	row = floats.SubTo(make([]float64, len(row)), row, w.centre)
	if floats.Div(row, w.deviations); w.rows != nil {
		row = dots(w.rows, row)
	}
	copy(dst, dots(w.vectors, row))
}

// axes returns what to multiply a centred row by for its product with each of some whitened directions.
func (w whitening) axes(directions [][]float64) [][]float64 {
	axes := combine(directions, w.vectors)
	if w.rows != nil {
		axes = combine(axes, w.rows)
	}
	for _, axis := range axes {
		floats.Div(axis, w.deviations)
	}
	return axes
}

// deviationsOf returns each column's root mean square, or 1 where that is 0.
func deviationsOf(m residuals) ([]float64, error) {
	deviations, row := make([]float64, m.Cols), make([]float64, m.Cols)
	for i := range m.Rows {
		m.fill(i, row)
		floats.Mul(row, row)
		floats.Add(deviations, row)
	}
	if !matrix.AllFinite(deviations) {
		return nil, tooLarge()
	}
	for i, squares := range deviations {
		deviations[i] = cmp.Or(math.Sqrt(squares/float64(max(1, m.Rows))), 1)
	}
	return deviations, nil
}
