package knn

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// Two points on either side of a rounding boundary are as good as equal, yet their codes are a
// whole step apart in every column: exactly what the two of them lost.
func TestSketchAtItsEdge(t *testing.T) {
	const cols = 140
	for _, kernels := range kernel.Available() {
		points := make([]float64, 2*cols)
		for j := range cols {
			points[j], points[cols+j] = float64(j-70)+0.5-1e-6, float64(j-70)+0.5+1e-6
		}
		points[0], points[cols] = 127, 127 // which makes a step 1
		box := &sketchGrid{slices.Repeat([]float64{-128}, cols), slices.Repeat([]float64{127}, cols), 1}
		for d, grid := range map[Distance]*sketchGrid{Euclidean: nil, Manhattan: box} {
			s := newSketch(kernels, grid, 2, cols)
			s.newSetter(newSpace(kernels, d, cols))(0, points)
			distance := naiveDistance(points[:cols], points[cols:], d) * shrink
			screen := func(radius float64) []candidate { return s.screen(nil, []int32{0}, []int32{1}, s, 0, radius) }
			if len(within(screen(distance), distance)) != 1 || len(screen(0.9*distance)) != 0 {
				t.Errorf("%s: the bound on %v distance %g is %x", kernels.Name, d, distance, screen(math.Inf(1)))
			}
		}
	}
}

func TestOneSentinelLeavesASketchItsPrecision(t *testing.T) {
	reference := generate(gaussian(50, 1), 200, 8)
	reference.src.Float32[3] = 1e6
	fit, err := newColumnSums(&view{Matrix: reference, kernels: kernel.Available()[0]}, 200)
	if err != nil {
		t.Fatal(err)
	}
	if step := fit.projection(fit.columns).grid.step; step > 0.1 {
		t.Errorf("one code is %g long", step)
	}
}

func TestPowerTableAtItsEdge(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, p := range []float64{1.01, 1.5, 3, 40, 1e6} {
		table, a, b := newPowerTable(p), make([]float64, 12), make([]float64, 12)
		for range 200 {
			for j := range a {
				a[j] = float64(r.IntN(powerSteps + 1)) // on the table's own steps
			}
			a[r.IntN(len(a))] = powerSteps
			distance := minkowskiDistance(a, b, powerSteps, p)
			if table.beyond(a, b, powerSteps, distance) || !table.beyond(a, b, powerSteps, 0.99*distance) {
				t.Fatalf("p=%v misjudges %v", p, a)
			}
		}
	}
}

func TestOneSentinelLeavesTheOtherRowsTheirPrecision(t *testing.T) {
	reference := generate(gaussian(0, 1), 200, 8)
	reference.src.Float32[3] = 1e9
	for _, d := range []Distance{Euclidean, Manhattan} {
		ix, err := newIndex(t.Context(), reference, Options{Distance: d}, kernel.Available()[0], forced{leafRows: 1 << 20})
		if err != nil {
			t.Fatal(err)
		}
		l := ix.tree.leaves[0]
		lost := l.mostLost * l.unit
		if d == Euclidean {
			lost = l.mostLost * floats.Distance(l.center, naiveRows(reference, d)[1], 2) / ix.tree.kernels.Grid.Largest
		}
		if lost > 0.5 {
			t.Errorf("%v: rounding moved an ordinary row by %g", d, lost)
		}
	}
}

func TestALargeLeafStartsWithItsCentralRows(t *testing.T) {
	const rows, cols, central = 4 * minOrderedRows, 8, seedRows / 2
	reference := generate(gaussian(0, 1), rows, cols)
	values := reference.src.Float32
	for row := range rows {
		if row%(rows/central) != 5 {
			values[row*cols] += float32(200*(row/7%2) - 100)
		}
	}
	values = append(values, values[:100*cols]...) // twins, which must move with their groups
	reference = NewMatrix(values, cols)
	ix, err := newIndex(t.Context(), reference, Options{}, kernel.Available()[0], forced{leafRows: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range ix.tree.ids[:central] {
		if row < 0 {
			row = ix.tree.groups[^row].rows[0]
		}
		if row%(rows/central) != 5 {
			t.Fatalf("row %d is among the first", row)
		}
	}
	r, err := ix.SearchSelf(t.Context(), 90, 110, 5)
	if err != nil {
		t.Fatal(err)
	}
	for q := range r.Len() {
		if want := naiveVoters(measureAll(reference, reference, 90+q, Euclidean, 90+q), 5); !slices.Equal(voters(r, q), want) {
			t.Errorf("query %d:\n got %v\nwant %v", q, voters(r, q), want)
		}
	}
}

func TestHeavyTailsDoNotShrinkLeaves(t *testing.T) {
	ix, err := New(t.Context(), generate(logNormal, 20_000, 64), Options{})
	if err != nil {
		t.Fatal(err)
	}
	if leaves := len(ix.tree.leaves); leaves > 16 {
		t.Errorf("got %d leaves, whose boxes would rule out next to nothing", leaves)
	}
}

func TestMinkowskiIsFilteredByTheNormThatSuitsTheData(t *testing.T) {
	for _, c := range []struct {
		fill  shape
		power float64
		want  kernel.Norm
	}{{uniform, 1.2, kernel.L1}, {uniform, 3, kernel.L2}, {uniform, 50, kernel.LMax}, {shapes["sparse"], 1.5, kernel.L2}} {
		got, err := tightestNorm(&view{generate(c.fill, 1000, 60), kernel.Available()[0], Minkowski(c.power)})
		if err != nil || got != c.want {
			t.Errorf("power %v: got norm %v, want %v: %v", c.power, got, c.want, err)
		}
	}
}

func TestTwinsCollapseUnderAProjection(t *testing.T) {
	const rows, cols = 300, 12
	values := generate(correlated(3, 0.01), rows, cols).src.Float32
	reference := NewMatrix(slices.Repeat(values, 2), cols)
	for _, d := range []Distance{Euclidean, Manhattan} {
		ix, err := newIndex(t.Context(), reference, Options{Distance: d}, kernel.Available()[0], forced{leafRows: 30, components: 8})
		if err != nil {
			t.Fatal(err)
		}
		if ix.tree.projection == nil || len(ix.tree.groups) != rows {
			t.Errorf("%s found %d pairs of twins, not %d", ix.Method(), len(ix.tree.groups), rows)
		}
	}
}

func TestDimensionsOfASample(t *testing.T) {
	for want, fill := range map[float64]shape{128: gaussian(1e3, 1), 1: correlated(1, 0)} {
		sample, err := newComponents(&view{Matrix: generate(fill, 1000, 128), kernels: kernel.Available()[0]}, glanceRows)
		if err != nil {
			t.Fatal(err)
		}
		if got := sample.dimensions(); !(math.Abs(got-want) < want/4) {
			t.Errorf("got %v dimensions, want about %v", got, want)
		}
	}
}

func TestOrdering(t *testing.T) {
	r, sorter := rand.New(rand.NewPCG(1, 2)), hitSorter{kernels: kernel.Available()[0]}
	for range 300 {
		count, values := 1+r.IntN(pick(r, 5, 50, 2000)), pick(r, 1, 3, 1<<30)
		hits, candidates := make([]hit, count), make([]candidate, count)
		for i := range hits {
			distance := math.Ldexp(float64(r.IntN(values)), pick(r, 0, 0, r.IntN(min(values, 900))))
			distance *= 1 + 1e-9*float64(r.IntN(min(values, 4))) // apart only in their last bits
			hits[i], candidates[i] = hit{distance, int64(i)}, newCandidate(distance, int32(i))
		}
		want := slices.SortedStableFunc(slices.Values(hits), func(a, b hit) int { return cmp.Compare(a.distance, b.distance) })
		got := make([]hit, count)
		if sorter.sort(got, hits); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		lowest, sorted := 1+r.IntN(count), slices.Sorted(slices.Values(candidates))
		if got := sorter.atRank(candidates, lowest); got < sorted[lowest-1] || !slices.Contains(sorted, got) {
			t.Fatalf("%v is not at rank %d or above in %v", got, lowest, sorted)
		}
		lowestLast(candidates, make([]candidate, count), lowest)
		if got := slices.Sorted(slices.Values(candidates[count-lowest:])); !slices.Equal(got, sorted[:lowest]) {
			t.Fatalf("got %v, want %v", got, sorted[:lowest])
		}
	}
}
