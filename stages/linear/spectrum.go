package linear

import (
	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// longestSide keeps the square matrix within 128 MiB, and the time to factor it whole within a minute.
const longestSide = 4096

// spectrum is the leading eigenvalues of some rows' scatter, largest first, and their vectors.
type spectrum struct {
	values []float64
	total  float64 // of all the eigenvalues
	// With fewer rows than columns, rows is set and the vectors are those of their Gram matrix, which is
	// smaller than the scatter and has the same eigenvalues. Such a vector says how to combine the rows.
	vectors, rows [][]float64
}

// spectrumOf finds count eigenvalues, or as many as the rows or the columns if those are fewer.
func spectrumOf(m residuals, count int) (s spectrum, err error) {
	side := min(m.Rows, m.Cols)
	switch count = min(count, side); {
	case side > longestSide:
		return s, fault.Data.Errorf("PCA and LDA take at most %d rows or at most %[1]d features, and there are %d rows of %d; "+
			"choose fewer with --features", longestSide, m.Rows, m.Cols)
	case count == 0:
		return s, nil
	case m.Rows >= m.Cols:
		return factor(scatter(m), count)
	}
	rows := m.all()
	s, err = factor(scatter(residuals{m.Cols, m.Rows, func(col int, dst []float64) {
		for i, row := range rows {
			dst[i] = row[col]
		}
	}}), count)
	s.rows = rows
	return s, err
}

// axes returns the scatter's vectors. Where there are fewer rows than columns, one with no variance is zero.
func (s spectrum) axes() [][]float64 {
	if s.rows == nil || s.vectors == nil {
		return s.vectors
	}
	axes := combine(s.vectors, s.rows)
	for i, axis := range axes {
		if rounding := s.values[0] * float64(len(s.rows)) * 0x1p-52; s.values[i] > rounding {
			floats.Scale(1/floats.Norm(orient(axis), 2), axis)
		} else {
			clear(axis)
		}
	}
	return axes
}

// orient makes a vector's largest part positive, and returns it.
func orient(vector []float64) []float64 {
	if floats.Max(vector) < -floats.Min(vector) {
		floats.Scale(-1, vector)
	}
	return vector
}

// shares returns each value's part of the total.
func (s spectrum) shares() []float64 {
	shares := make([]float64, len(s.values))
	if s.total > 0 {
		floats.ScaleTo(shares, 1/s.total, s.values)
	}
	return shares
}

// factor overwrites a symmetric matrix, and returns its leading eigenvalues.
func factor(square *matrix.Matrix, count int) (s spectrum, err error) {
	for i := range square.Rows {
		s.total += rowOf(square, i)[i]
	}
	if !matrix.Finite(s.total) {
		return s, tooLarge()
	}
	for i := 0; i < len(square.F64) && s.total > 0; i++ { // so that no square overflows or underflows
		square.F64[i] /= s.total
	}
	pairs, ok := leadingEigenpairs(square, count)
	if !ok {
		return s, tooLarge()
	}
	for _, pair := range pairs {
		s.values, s.vectors = append(s.values, max(pair.value, 0)*s.total), append(s.vectors, orient(pair.vector))
	}
	return s, nil
}

func tooLarge() error {
	return fault.Data.Errorf("the features are too large for PCA or LDA; scale them first with normalize")
}
