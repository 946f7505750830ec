package quantize

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// Two points on either side of a rounding boundary are as good as equal, yet their codes are a
// whole step apart in every column: exactly what the two of them lost.
func TestBoundOnWholeRowsAtItsEdge(t *testing.T) {
	const cols = 140
	for _, kernels := range kernel.Available() {
		values := make([]float64, 2*cols)
		for j := range cols {
			values[j], values[cols+j] = float64(j-70)+0.5-1e-6, float64(j-70)+0.5+1e-6
		}
		values[0], values[cols] = 127, 127 // which makes a step 1
		box := &Grid{slices.Repeat([]float64{-128}, cols), slices.Repeat([]float64{127}, cols), 1}
		for power, grid := range map[float64]*Grid{2: nil, 1: box} {
			rows := NewRows(kernels, grid, 2, cols)
			rows.NewEncoder(2, make([]float64, cols))(0, values)
			distance := floats.Distance(values[:cols], values[cols:], power)
			passed := func(radius float64) []Candidate {
				return rows.AppendCandidates(nil, []int32{0}, []int32{1}, rows, 0, radius)
			}
			if len(Within(passed(distance), distance)) != 1 || len(passed(0.9*distance)) != 0 {
				t.Errorf("%s: the bound on L%v distance %g is %x", kernels.Name, power, distance, passed(math.Inf(1)))
			}
		}
	}
}

func TestSelectorPicksTheLowest(t *testing.T) {
	r, selector := rand.New(rand.NewPCG(1, 2)), Selector{Kernels: kernel.Available()[0]}
	for round := range 300 {
		candidates, values := make([]Candidate, 1+r.IntN([]int{5, 50, 2000}[round%3])), []int{1, 3, 1 << 30}[round/3%3]
		for i := range candidates {
			candidates[i] = NewCandidate(math.Ldexp(float64(r.IntN(values)), r.IntN(min(values, 900))), int32(i))
		}
		count, sorted := 1+r.IntN(len(candidates)), slices.Sorted(slices.Values(candidates))
		if got := selector.AtRank(candidates, count); got < sorted[count-1] || !slices.Contains(sorted, got) {
			t.Fatalf("%v is not at rank %d or above in %v", got, count, sorted)
		}
		if got := slices.Sorted(slices.Values(selector.Lowest(candidates, count))); !slices.Equal(got, sorted[:count]) {
			t.Fatalf("got %v, want %v", got, sorted[:count])
		}
	}
}

func TestOneOutlierLeavesAGridItsPrecision(t *testing.T) {
	const cols = 8
	r, sample := rand.New(rand.NewPCG(1, 2)), make([]float64, 200*cols)
	for i := range sample {
		sample[i] = r.NormFloat64()
	}
	sample[3] = 1e6
	if step := FitGrid(kernel.Available()[0], sample, cols).step; step > 0.1 {
		t.Errorf("one code is %g long", step)
	}
}
