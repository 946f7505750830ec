package stages

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRanksAgreeWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 400 {
		values, distinct := make([]float64, 1+random.IntN(600)), 1<<random.IntN(12)
		for i := range values {
			values[i] = float64(random.IntN(distinct)-distinct/2) / 8
		}
		sorted := slices.Sorted(slices.Values(values))
		if round%5 == 0 {
			copy(values, sorted)
		}
		at := ranks(values)
		for range 8 {
			if rank := random.IntN(len(values)); at(rank) != sorted[rank] {
				t.Fatalf("rank %d of %v is not %v", rank, sorted, at(rank))
			}
		}
	}
}
