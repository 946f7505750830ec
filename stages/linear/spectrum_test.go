package linear

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestSpectrumAgreesWithTheSingularValues(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for round := range 60 {
		least := 1 + round%2*librarySide
		rows, cols := least+random.IntN(50), least+random.IntN(50)
		rank := 1 + random.IntN(min(rows, cols))
		var m, right mat.Dense
		m.Mul(mat.NewDense(rows, rank, normals(random, rows*rank)), mat.NewDense(rank, cols, normals(random, rank*cols)))
		var svd mat.SVD
		svd.Factorize(&m, mat.SVDThin)
		svd.VTo(&right)
		count := []int{1, 5, 1000}[round%3]
		singular := svd.Values(nil)[:min(count, rows, cols)]

		s, err := spectrumOf(residualsOf(&m), count)
		values, vectors := s.values, s.axes()
		if err != nil || len(values) != len(singular) {
			t.Fatalf("%d x %d: %d values, want %d; %v", rows, cols, len(values), len(singular), err)
		}
		for i, value := range values {
			if want := singular[i] * singular[i]; math.Abs(value-want) > 1e-12*values[0] {
				t.Errorf("%d x %d: value %d is %g, want %g", rows, cols, i, value, want)
			}
			if cosine := floats.Dot(vectors[i], mat.Col(nil, i, &right)); i < rank && math.Abs(math.Abs(cosine)-1) > 1e-8 {
				t.Errorf("%d x %d: vector %d is at cosine %g to the singular vector", rows, cols, i, cosine)
			}
			if i >= rank && mat.Norm(product(&m, vectors[i]), 2) > 1e-6*singular[0] {
				t.Errorf("%d x %d of rank %d: the rows vary along vector %d", rows, cols, rank, i)
			}
		}
	}
}

func product(m *mat.Dense, vector []float64) *mat.VecDense {
	var result mat.VecDense
	result.MulVec(m, mat.NewVecDense(len(vector), vector))
	return &result
}
