package linear

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

func TestLanczosFindsRepeatedAndTinyEigenvalues(t *testing.T) {
	const side = 150
	random := rand.New(rand.NewPCG(4, 4))
	var factors mat.QR
	var rotation mat.Dense
	factors.Factorize(mat.NewDense(side, side, normals(random, side*side)))
	factors.QTo(&rotation)
	spectra := map[string]func(i float64) float64{
		"zero":     func(float64) float64 { return 0 },
		"equal":    func(float64) float64 { return 1 },
		"triples":  func(i float64) float64 { return side - math.Floor(i/3) },
		"close":    func(i float64) float64 { return 2 - math.Floor(i/4)/100 - i*1e-13 },
		"falling":  func(i float64) float64 { return math.Pow(0.5, i) },
		"one high": func(i float64) float64 { return max(1e15*(1-i), side-i) },
		"rank 4":   func(i float64) float64 { return max(0, 4-i) },
	}
	for name, valueAt := range spectra {
		for _, rotated := range []bool{false, true} {
			want := make([]float64, side)
			for i := range want {
				want[i] = valueAt(float64(i))
			}
			floats.Scale(1/max(1, floats.Sum(want)), want)
			square := mat.DenseCopyOf(mat.NewDiagDense(side, want))
			if rotated {
				square.Product(&rotation, mat.DenseCopyOf(square), rotation.T())
			}
			for _, count := range []int{1, 7, side} {
				pairs, ok := leadingEigenpairs(&matrix.Matrix{Rows: side, Cols: side, F64: slices.Clone(square.RawMatrix().Data)}, count)
				if !ok || len(pairs) != count {
					t.Fatalf("%s: %d pairs, want %d", name, len(pairs), count)
				}
				for i, pair := range pairs {
					tolerance := 1e-11 * want[0]
					if !rotated && want[i] > 0 { // as with features in very different units
						tolerance = min(tolerance, 1e-6*want[i]+1e-25)
					}
					residual := product(square, pair.vector).RawVector().Data
					floats.AddScaled(residual, -pair.value, pair.vector)
					if !(math.Abs(pair.value-want[i]) <= tolerance && floats.Norm(residual, 2) <= 1e-11*want[0]) {
						t.Fatalf("%s, rotated %t: value %d of %d is %g, want %g; its residual is %g", name, rotated, i, count, pair.value, want[i], floats.Norm(residual, 2))
					}
					for j, other := range pairs[:i+1] {
						if dot := floats.Dot(pair.vector, other.vector); !(math.Abs(dot-float64(max(0, 1+j-i))) < 1e-10) {
							t.Fatalf("%s, rotated %t: vectors %d and %d of %d have the product %g", name, rotated, j, i, count, dot)
						}
					}
				}
			}
		}
	}
}
