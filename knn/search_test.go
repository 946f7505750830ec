package knn

import (
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

var rounds = flag.Int("rounds", 1, "how many seeds each property test tries")

var distances = []Distance{Euclidean, Manhattan, Chebyshev, Cosine, Minkowski(1.5), Minkowski(1.8), Minkowski(3), Minkowski(7)}

// forced is a planner with its mind made up. Without leafRows, it scans.
type forced struct{ leafRows, components int }

func (f forced) build(c crew, reference *view, _ int) (*tree, error) {
	if f.leafRows == 0 {
		return nil, nil
	}
	var p *projection
	norms := reference.distance.norms()
	norm := norms[reference.rows%len(norms)]
	switch {
	case f.components == 0:
	case norm == kernel.L1:
		fit, err := newColumnSums(reference, 100)
		if err != nil {
			return nil, err
		}
		for range 1 + reference.rows%5 {
			fit.columns = fit.pair(fit.columns)
		}
		p = fit.projection(fit.columns)
	case norm == kernel.L2 && reference.Cols() >= f.components:
		fit, err := fitComponents(c, reference, 100, f.components)
		if err != nil {
			return nil, err
		}
		p = fit.projection(f.components)
	}
	return newTree(c, reference, norm, p, f.leafRows)
}

var planners = []planner{forced{}, forced{leafRows: 1 << 20}, forced{leafRows: 4}, forced{leafRows: 30, components: 8}, byCost{}}

// problem is random reference rows and queries of one shape.
type problem struct {
	*testing.T
	*rand.Rand
	reference, queries Matrix
	distance           Distance
	k                  int
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func forEachProblem(t *testing.T, test func(problem)) {
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		for _, distance := range distances {
			for round := range *rounds {
				t.Run(fmt.Sprint(name, "/", distance, "/", round), func(t *testing.T) {
					t.Parallel()
					seed := fnv.New64a()
					seed.Write([]byte(t.Name()))
					test(newProblem(t, rand.New(rand.NewPCG(seed.Sum64(), 0)), shapes[name], distance))
				})
			}
		}
	}
}

func newProblem(t *testing.T, r *rand.Rand, fill shape, distance Distance) problem {
	cols, budget := pick(r, 1, 2, 3, 4, 7, 9, 16, 33, 64, 130, 300, 2000), 20_000
	if distance.kind == minkowski {
		cols, budget = min(cols, 130), 3000
	}
	rows, queries := 1+r.IntN(min(max(budget/cols, 40), 900)), 1+r.IntN(20)
	values := make([]float64, (rows+queries)*cols)
	fill(r, values, cols)
	copy(values[rows*cols:], values[:cols]) // a query that is a reference row
	largest := max(slices.Max(values), -slices.Min(values))
	if far := pick(r, 3, 1e4, 1e15); largest < 1e20 && queries > 1 {
		for j := range cols {
			values[len(values)-1-j] *= far
		}
	}
	all := NewMatrix(values, cols)
	if largest < 1e20 && r.IntN(2) == 0 {
		all = NewMatrix(toFloat32(values), cols)
	}
	if largest < 1e100 && r.IntN(3) == 0 {
		all = all.Scaled(values[:cols], slices.Repeat([]float64{0.3, 7}, cols)[:cols])
	}
	t.Logf("%d rows, %d queries, %d columns", rows, queries, cols)
	return problem{t, r, all.Slice(0, rows), all.Slice(rows, rows+queries), distance, pick(r, 1, 2, 5, 10, 40, 1+r.IntN(rows), rows)}
}

// forEachIndex tries every method on the fastest kernels, and one at random on each of the others.
func (p problem) forEachIndex(test func(name string, ix *Index)) {
	for i, kernels := range kernel.Available() {
		methods := planners
		if i > 0 {
			methods = []planner{pick(p.Rand, planners...)}
		}
		for _, planner := range methods {
			ix, err := newIndex(p.Context(), p.reference, Options{Distance: p.distance, Threads: pick(p.Rand, 1, 3)}, kernels, planner)
			if err != nil {
				p.Fatal(err)
			}
			test(fmt.Sprintf("%s, k=%d", ix.Method(), p.k), ix)
		}
	}
}

// measureAll returns every distance from one query, by the plain Go kernels, without row skip.
func measureAll(reference, queries Matrix, query int, d Distance, skip int) []neighbor {
	s := newSpace(kernel.Available()[len(kernel.Available())-1], d, reference.Cols())
	point, distance := make([]float64, s.stride), []float64{0}
	s.load(point, &queries.src, []int32{int32(query)})
	var all []neighbor
	for row := range reference.Rows() {
		if row != skip {
			s.load(s.points, &reference.src, s.span(row, row+1))
			s.measure(distance, point, s.points, math.Inf(1))
			all = append(all, neighbor{int64(row), distance[0]})
		}
	}
	return all
}

// voters returns every row that a result holds for a query.
func voters(r *Result, query int) []neighbor {
	var all []neighbor
	n := r.of(query)
	for _, h := range n.hits {
		n.eachRow(h, func(row int64) bool {
			all = append(all, neighbor{row, h.distance})
			return true
		})
	}
	slices.SortFunc(all, byDistance)
	return slices.DeleteFunc(all, func(x neighbor) bool { return x.Row == n.self })
}

func listed(r *Result, query, k int) []neighbor {
	rows, distances := make([]int64, k), make([]float64, k)
	var list []neighbor
	for i := range r.Neighbors(query, rows, distances) {
		list = append(list, neighbor{rows[i], distances[i]})
	}
	return list
}

// answer is what the definition gives for one query.
type answer struct{ voters, list []neighbor }

func answers(queries, k int, measure func(query int) []neighbor) []answer {
	want := make([]answer, queries)
	for query := range want {
		all := measure(query)
		want[query] = answer{naiveVoters(all, k), naiveNeighbors(all, k)}
	}
	return want
}

// check demands the same rows at the same distances, to the bit.
func (p problem) check(name string, r *Result, err error, want []answer) {
	p.Helper()
	if err != nil || r.Len() != len(want) {
		p.Fatalf("%s: %v", name, err)
	}
	for query, want := range want {
		if got := voters(r, query); !slices.Equal(got, want.voters) {
			p.Fatalf("%s: voters of query %d:\n got %v\nwant %v", name, query, got, want.voters)
		}
		if got := listed(r, query, p.k); !slices.Equal(got, want.list) {
			p.Fatalf("%s: neighbours of query %d:\n got %v\nwant %v", name, query, got, want.list)
		}
		if len(want.voters) > 0 && r.Nearest(query) != want.voters[0].Distance {
			p.Fatalf("%s: nearest of query %d is %v, want %v", name, query, r.Nearest(query), want.voters[0])
		}
	}
}

func TestDistancesAreDirectDifferences(t *testing.T) {
	forEachProblem(t, func(p problem) {
		query := p.queries.Rows() - 1
		rows, point := naiveRows(p.reference, p.distance), naiveRows(p.queries, p.distance)[query]
		for _, got := range measureAll(p.reference, p.queries, query, p.distance, noRow) {
			want := naiveDistance(point, rows[got.Row], p.distance)
			allowed := 1e-12 * want
			if p.distance == Cosine { // the rounding of unit rows, and the cut to 0
				allowed += 1e-13*math.Sqrt(want) + 1e-20
			}
			if !(math.Abs(got.Distance-want) <= allowed) {
				p.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func TestSearch(t *testing.T) {
	forEachProblem(t, func(p problem) {
		want := answers(p.queries.Rows(), p.k, func(q int) []neighbor { return measureAll(p.reference, p.queries, q, p.distance, noRow) })
		p.forEachIndex(func(name string, ix *Index) {
			r, err := ix.Search(p.Context(), p.queries, p.k)
			p.check(name, r, err, want)
		})
	})
}

// Rows that hold the same values in other orders tie for a query of equal values, yet their float32
// sums round apart. The sizes reach underflow and overflow, and no query is a float32.
func TestScanOfFloat32RowsKeepsEveryTie(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 200 * *rounds {
		cols, size, offset := pick(r, 16, 23, 64, 200), pick(r, 1e-42, 1e-22, 1, 1, 4e18, 1e33), pick(r, 0.0, 0, 1e4)
		row, values := make([]float64, cols), []float32{}
		gaussian(offset*size, size)(r, row, cols)
		for range 300 {
			r.Shuffle(cols, func(i, j int) { row[i], row[j] = row[j], row[i] })
			values = append(values, toFloat32(row)...)
		}
		query := slices.Repeat([]float64{size * (offset + pick(r, 0.1, 0.1, 1e9))}, cols)
		p := problem{t, r, NewMatrix(values, cols), NewMatrix(query, cols), Euclidean, 3}
		got, err := mustIndex(t, p.reference, Options{Queries: 1}).Search(t.Context(), p.queries, p.k)
		p.check("scan", got, err, answers(1, p.k, func(q int) []neighbor { return measureAll(p.reference, p.queries, q, p.distance, noRow) }))
	}
}

// someRows returns a range of reference rows to use as queries.
func (p problem) someRows() (from, to int) {
	from = p.IntN(p.reference.Rows())
	return from, min(from+p.queries.Rows(), p.reference.Rows())
}

// searchSlices cuts the reference rows at random, searches each slice and merges the results.
func (p problem) searchSlices(queries Matrix, k int) *Result {
	var merged []*Result
	for from := 0; from < p.reference.Rows(); {
		to := min(from+p.IntN(p.reference.Rows()+1), p.reference.Rows())
		opts := Options{Distance: p.distance, FirstRow: from}
		ix, err := newIndex(p.Context(), p.reference.Slice(from, to), opts, kernel.Available()[0], pick(p.Rand, planners...))
		if err != nil {
			p.Fatal(err)
		}
		part, err := ix.Search(p.Context(), queries, k+p.IntN(2))
		if err != nil {
			p.Fatal(err)
		}
		merged, from = []*Result{Merge(k, append(merged, part)...)}, to
	}
	return merged[0]
}

func TestSearchSelfWholeAndInSlices(t *testing.T) {
	forEachProblem(t, func(p problem) {
		from, to := p.someRows()
		want := answers(to-from, p.k, func(q int) []neighbor { return measureAll(p.reference, p.reference, from+q, p.distance, from+q) })
		ix, err := New(p.Context(), p.reference, Options{Distance: p.distance})
		if err != nil {
			p.Fatal(err)
		}
		r, err := ix.SearchSelf(p.Context(), from, to, p.k)
		p.check("whole", r, err, want)
		p.check("slices", p.searchSlices(p.reference.Slice(from, to), p.k+1).Without(from), nil, want)
	})
}

// naiveScaler is a min-max or standard scaling of all rows but skip.
func naiveScaler(rows [][]float64, skip int, standard bool) (shift, spread []float64) {
	for j := range rows[0] {
		low, high, sum, squares, count := math.Inf(1), math.Inf(-1), 0.0, 0.0, 0.0
		for i, row := range rows {
			if i != skip || len(rows) == 1 {
				x := row[j] - rows[0][j]
				low, high, sum, squares, count = min(low, row[j]), max(high, row[j]), sum+x, squares+x*x, count+1
			}
		}
		center, size := low, high-low
		if standard && size > 0 {
			center, size = rows[0][j]+sum/count, math.Sqrt(squares/count-(sum/count)*(sum/count))
		}
		if !(size > 0) {
			size = 1
		}
		shift, spread = append(shift, center), append(spread, size)
	}
	return shift, spread
}

func TestSearchSelfRescaled(t *testing.T) {
	forEachProblem(t, func(p problem) {
		p.reference.src.Shift, p.reference.src.Spread = nil, nil
		if values := p.reference.src.Float64; values != nil {
			floats.Scale(0.25, values) // so that no shift takes one past MaxValue
		}
		rows, standard := naiveRows(p.reference, Euclidean), p.IntN(2) == 0
		from, to := p.someRows()
		scalings := make([]Matrix, len(rows))
		want := answers(to-from, p.k, func(q int) []neighbor {
			own := p.reference.Scaled(naiveScaler(rows, from+q, standard))
			scalings[from+q] = own
			return measureAll(own, own, from+q, p.distance, from+q)
		})
		p.reference = p.reference.Scaled(naiveScaler(rows, noRow, standard))
		p.forEachIndex(func(name string, ix *Index) {
			r, err := ix.SearchSelfRescaled(p.Context(), from, to, p.k, func(row int, shift, spread []float64) {
				copy(shift, scalings[row].src.Shift)
				copy(spread, scalings[row].src.Spread)
			})
			p.check(name, r, err, want)
		})
	})
}
