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
	vectors, first, room := make([][]float64, len(values)), 0, make([]float64, 4*len(t.diagonal))
	for i, value := range values {
		for values[first]-value > near*size {
			first++
		}
		vectors[i] = normals(random, len(t.diagonal))
		for range iterations {
			if size > 0 {
				t.solveShifted(vectors[i], room, value, size)
			}
			orthonormalize(vectors[i], vectors[first:i])
		}
	}
	return vectors
}

// solveShifted divides a vector by the matrix less shift, in units of size. It shifts a little further
// than told, so that the matrix is not singular and equal eigenvalues count alike.
func (t tridiagonal) solveShifted(vector, room []float64, shift, size float64) {
	n := len(vector)
	diagonal, above, below, solved := room[:n], room[n:2*n-1], room[2*n:3*n-1], room[3*n:]
	for nudge := converged; ; nudge *= 2 {
		for i, value := range t.diagonal {
			diagonal[i] = (value-shift)/size - nudge
		}
		copy(below, floats.ScaleTo(above, 1/size, t.beside))
		if copy(solved, vector); (gonum.Implementation{}).Dgtsv(n, 1, below, diagonal, above, solved, 1) {
			copy(vector, solved)
			return
		}
	}
}
