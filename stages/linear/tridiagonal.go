package linear

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"
)

// tridiagonal is a symmetric matrix that is zero except on its diagonal and beside it.
type tridiagonal struct{ diagonal, beside []float64 }

// values returns the eigenvalues, largest first.
func (t tridiagonal) values() (values []float64, ok bool) {
	values = slices.Clone(t.diagonal)
	ok = gonum.Implementation{}.Dsterf(len(values), values, slices.Clone(t.beside))
	slices.Reverse(values)
	return values, ok
}

// vectors returns the vectors of the leading eigenvalues, by inverse iteration.
func (t tridiagonal) vectors(values []float64, random *rand.Rand) [][]float64 {
	// Rounding mixes the vectors of values that are this close, relative to the largest, so they are kept orthogonal.
	const near, iterations = 1e-3, 3
	size := max(floats.Norm(t.diagonal, math.Inf(1)), floats.Norm(t.beside, math.Inf(1)))
	vectors, first := make([][]float64, len(values)), 0
	for i, value := range values {
		for values[first]-value > near*size {
			first++
		}
		vectors[i] = normals(random, len(t.diagonal))
		for range iterations {
			if size > 0 {
				t.solveShifted(vectors[i], value, size)
			}
			orthonormalize(vectors[i], vectors[first:i])
		}
	}
	return vectors
}

// solveShifted divides a vector by the matrix less shift, in units of size. It shifts a little further
// than told, so that the matrix is not singular and equal eigenvalues count alike.
func (t tridiagonal) solveShifted(vector []float64, shift, size float64) {
	count := len(vector)
	for nudge := converged; ; nudge *= 2 {
		diagonal, above, solved := slices.Clone(t.diagonal), floats.ScaleTo(make([]float64, count-1), 1/size, t.beside), slices.Clone(vector)
		floats.AddConst(-shift-nudge*size, diagonal)
		floats.Scale(1/size, diagonal)
		if (gonum.Implementation{}).Dgtsv(count, 1, slices.Clone(above), diagonal, above, solved, 1) {
			copy(vector, solved)
			return
		}
	}
}
