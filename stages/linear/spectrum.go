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
	values  []float64
	vectors [][]float64 // each has its largest part positive
	total   float64     // of all the eigenvalues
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
	case m.Rows < m.Cols:
		s, err = wideSpectrum(m, count)
	default:
		s, err = factor(scatter(m), count)
	}
	for _, vector := range s.vectors {
		if floats.Max(vector) < -floats.Min(vector) {
			floats.Scale(-1, vector)
		}
	}
	return s, err
}

// shares returns each value's part of the total.
func (s spectrum) shares() []float64 {
	shares := make([]float64, len(s.values))
	if s.total > 0 {
		floats.ScaleTo(shares, 1/s.total, s.values)
	}
	return shares
}

// wideSpectrum factors the rows' Gram matrix, which is smaller than their scatter and has the same eigenvalues.
// Its vectors say how to combine the rows. A direction with no variance has no such combination, and is zero.
func wideSpectrum(m residuals, count int) (spectrum, error) {
	rows := m.all()
	s, err := factor(scatter(residuals{m.Cols, m.Rows, func(col int, dst []float64) {
		for i, row := range rows {
			dst[i] = row[col]
		}
	}}), count)
	if err != nil {
		return s, err
	}
	s.vectors = combine(s.vectors, rows)
	for i, vector := range s.vectors {
		if rounding := s.values[0] * float64(m.Rows) * 0x1p-52; s.values[i] > rounding {
			floats.Scale(1/floats.Norm(vector, 2), vector)
		} else {
			clear(vector)
		}
	}
	return s, nil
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
		s.values, s.vectors = append(s.values, max(pair.value, 0)*s.total), append(s.vectors, pair.vector)
	}
	return s, nil
}

func tooLarge() error {
	return fault.Data.Errorf("the features are too large for PCA or LDA; scale them first with normalize")
}
