package linear

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// eigenpair is an eigenvalue and its vector, of length 1.
type eigenpair struct {
	value  float64
	vector []float64
}

const (
	// librarySide is the largest matrix that gonum factors, in about a millisecond. Its time is cubic however few pairs are wanted.
	librarySide = 64
	// converged is the residual, relative to the largest eigenvalue, at which a pair is as good as rounding allows.
	converged = 1e-14
	// resolved is the least eigenvalue that one Lanczos run reports, relative to its largest. A later run,
	// without the large ones, finds the others to more digits.
	resolved = 1e-6
)

// leadingEigenpairs returns the count largest pairs of a symmetric matrix whose trace is 1, largest first.
func leadingEigenpairs(square *matrix.Matrix, count int) (found []eigenpair, ok bool) {
	if square.Rows <= librarySide {
		found, ok = allEigenpairs(square)
		return found[:min(count, len(found))], ok
	}
	// One run sees a repeated eigenvalue only once, so runs go on until one adds nothing.
	random := rand.New(rand.NewPCG(1, 2))
	for len(found) < square.Rows {
		floor := math.Inf(-1)
		if len(found) >= count {
			floor = found[count-1].value * (1 + 100*converged)
		}
		more, ok := newLanczos(square, found, random).run(count, floor)
		if !ok {
			return nil, false
		} else if len(more) == 0 {
			break
		}
		found = append(found, more...)
		slices.SortStableFunc(found, func(a, b eigenpair) int { return cmp.Compare(b.value, a.value) })
	}
	return found[:count], true
}

func allEigenpairs(square *matrix.Matrix) (pairs []eigenpair, ok bool) {
	var factors mat.EigenSym
	if !factors.Factorize(mat.NewSymDense(square.Rows, square.F64), true) {
		return nil, false
	}
	var columns mat.Dense
	factors.VectorsTo(&columns)
	for i, value := range slices.Backward(factors.Values(nil)) {
		pairs = append(pairs, eigenpair{value, mat.Col(nil, i, &columns)})
	}
	return pairs, true
}

// lanczos builds an orthonormal basis in which a matrix is tridiagonal, and whose first few vectors
// already span the leading eigenvectors. It keeps clear of the eigenvectors that are known.
type lanczos struct {
	square [][]float64
	random *rand.Rand
	basis  [][]float64 // the known vectors, and then the run's own
	known  int
	tridiagonal
}

func newLanczos(square *matrix.Matrix, known []eigenpair, random *rand.Rand) *lanczos {
	l := &lanczos{square: rowsOf(square), random: random, known: len(known)}
	for _, pair := range known {
		l.basis = append(l.basis, pair.vector)
	}
	return l
}

// run returns up to count of the leading pairs that are above floor.
func (l *lanczos) run(count int, floor float64) ([]eigenpair, bool) {
	next := normals(l.random, len(l.square))
	orthonormalize(next, l.basis)
	for due, size := min(2*count, len(l.square))+16, 0.0; ; {
		next = l.step(next)
		rest := orthonormalize(next, l.basis)
		size = max(size, math.Abs(l.diagonal[len(l.diagonal)-1]))
		if len(l.basis) == len(l.square) || rest <= converged*size {
			rest = 0
		}
		if rest == 0 || len(l.diagonal) >= due {
			pairs, settled, ok := l.ritzPairs(count, floor, rest)
			if settled || !ok {
				return pairs, ok
			}
			due += due / 4
		}
		l.beside = append(l.beside, rest)
	}
}

// step adds a vector to the basis, and returns the new part of its product with the matrix.
func (l *lanczos) step(vector []float64) []float64 {
	product := dots(l.square, vector)
	if len(l.beside) > 0 {
		floats.AddScaled(product, -l.beside[len(l.beside)-1], l.basis[len(l.basis)-1])
	}
	along := floats.Dot(product, vector)
	floats.AddScaled(product, -along, vector)
	l.basis, l.diagonal = append(l.basis, vector), append(l.diagonal, along)
	return product
}

// ritzPairs returns the pairs that the basis holds, if they have settled. rest is the length of what the last step left over.
func (l *lanczos) ritzPairs(count int, floor, rest float64) (pairs []eigenpair, settled, ok bool) {
	values, ok := l.values()
	if !ok {
		return nil, false, false
	}
	size, wanted := math.Abs(values[0]), 0
	for wanted < min(count, len(values)) && values[wanted] > floor && (wanted == 0 || values[wanted] > resolved*size) {
		wanted++
	}
	weights := l.vectors(values[:max(wanted, 1)], l.random)
	for i, weight := range weights {
		// To rule a value out, it is enough that it has settled well below the floor.
		if rest*math.Abs(weight[len(weight)-1]) > max(converged*size, (floor-values[i])/1000) {
			return nil, false, true
		}
	}
	for i, vector := range combine(weights[:wanted], l.basis[l.known:]) {
		pairs = append(pairs, eigenpair{values[i], vector})
	}
	return pairs, true, true
}

// orthonormalize takes from a vector its parts along some orthonormal ones, and then scales it to length 1.
// It returns the length that was left.
func orthonormalize(vector []float64, others [][]float64) float64 {
	length := math.Sqrt(floats.Dot(vector, vector))
	for before := math.Inf(1); length < before/2; { // what is left of much cancelling is mostly rounding
		for _, other := range others {
			floats.AddScaled(vector, -floats.Dot(vector, other), other)
		}
		before, length = length, math.Sqrt(floats.Dot(vector, vector))
	}
	if length > 0 {
		floats.Scale(1/length, vector)
	}
	return length
}

func normals(random *rand.Rand, count int) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}
