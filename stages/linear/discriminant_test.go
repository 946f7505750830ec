package linear

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

func TestDiscriminantWithoutSomeRowsEqualsARefit(t *testing.T) {
	const rows, cols, classes = 150, 7, 4
	for seed := range uint64(12) {
		random, m, codes := rand.New(rand.NewPCG(seed, 9)), matrix.New(rows, cols, false), make([]int32, rows)
		tiedWithinClasses := seed%4 == 3
		for i := range codes {
			if codes[i] = random.Int32N(classes - 1); i == 0 { // the only row of its class
				codes[i] = classes - 1
			}
			class, flag, x := float64(codes[i]), float64(random.IntN(2)), random.NormFloat64()
			copy(rowOf(m, i), []float64{x + class, 1e6 + 100*random.NormFloat64(), flag, 1 - flag, class, float64(1 / (1 + (i-9)*(i-9))), random.ExpFloat64()})
			if tiedWithinClasses {
				rowOf(m, i)[cols-1] = x - class
			}
		}
		without, err := DiscriminantWithout(m, codes, classes)
		if err != nil {
			t.Fatal(err)
		}
		adjusted := 0
		for leftOut := range slices.Chunk(indices.Range(rows), []int{1, 3, 15}[seed%3]) {
			got := without(leftOut)
			if got == nil {
				continue
			}
			others := indices.Where(rows, func(i int) bool { return !slices.Contains(leftOut, i) })
			refitted, err := FitDiscriminant(m.Take(others), indices.Take(codes, others), classes)
			if err != nil {
				t.Fatal(err)
			}
			if want := refitted.Posteriors(m.Take(leftOut)); !floats.EqualApprox(got.F64, want.F64, 1e-9) {
				t.Errorf("seed %d, without %v: got %v, want %v", seed, leftOut, got.F64, want.F64)
			}
			adjusted += len(leftOut)
		}
		if !tiedWithinClasses && adjusted < rows*3/4 {
			t.Errorf("seed %d: only %d rows were spared a fit", seed, adjusted)
		}
	}
}
