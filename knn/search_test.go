package knn

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/knnpipe/knnpipe/knn/internal/collect"
	"github.com/knnpipe/knnpipe/knn/internal/distance"
	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/filter"
	"github.com/knnpipe/knnpipe/knn/internal/indicators"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/projection"
	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/knn/internal/scan"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/knn/internal/tree"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// TestMain makes the property tests repeatable and quick. -rapid.seed=0 -rapid.checks=1000 explores further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "30", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

var distances = []Distance{Euclidean, Manhattan, Chebyshev, Cosine, Minkowski(1.5), Minkowski(1.8), Minkowski(3), Minkowski(7)}

// forcedTree lists one method: a tree whatever the workload, on a projection if components is not 0.
func forcedTree(leafRows, components int) []search.Builder {
	return []search.Builder{func(ctx context.Context, workload search.Workload) (search.Method, error) {
		reference := workload.Reference
		if reference.Rows == 0 {
			return scan.Build(ctx, workload)
		}
		opts := filter.Options{Bound: reference.Metric.Bounds[reference.Rows%len(reference.Metric.Bounds)]}
		switch {
		case reference.Metric.Power > 0 && reference.Kernels.FilterPowers != nil && reference.Cols%3 > 0:
			opts = filter.ByPowers(reference)
		case components == 0:
		case opts.Bound.Norm == kernel.L1:
			fit, err := projection.NewColumnSums(ctx, reference, 100)
			if err != nil {
				return nil, err
			}
			columns := reference.NewLoader().Range(0, reference.Cols)
			opts.Projection = fit.Projection(slices.Collect(slices.Chunk(columns, 2<<(reference.Rows%5))))
		case opts.Bound.Norm == kernel.L2 && reference.Cols >= components:
			fit, err := projection.FitPCA(ctx, reference, 100, components)
			if err != nil {
				return nil, err
			}
			if opts.Projection = fit.Projection(components); reference.Kernels.MultiplyInt16 != nil && reference.Rows%3 > 0 {
				opts.Projection = fit.Int16Projection(components)
			}
		}
		return tree.New(ctx, reference, opts, leafRows)
	}}
}

var plans = [][]search.Builder{{scan.Build}, forcedTree(1<<20, 0), forcedTree(4, 0), forcedTree(30, 8), {forcedSparse}, {indicators.Builder(true), scan.Build}, methods}

// problem is random reference rows and queries of one shape.
type problem struct {
	t interface {
		rapid.TB
		Context() context.Context
	}
	*rand.Rand
	reference, queries *matrix.Matrix
	distance           Distance
	k                  int
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// forEachProblem has rapid draw the kind and size of problems, and the seed of their values.
func forEachProblem(t *testing.T, test func(problem)) {
	for i, distance := range distances {
		t.Run(distance.String(), func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) {
				for range i { // so that each distance gets other problems from the one seed
					rapid.Uint64().Draw(t, "skipped")
				}
				test(drawProblem(t, distance))
			})
		})
	}
}

// drawUnder returns a number in [0, n). Unlike rapid's integers, it does not favour small ones, which
// would seldom fill a leaf. It still shrinks towards 0.
func drawUnder(t *rapid.T, label string, n int) int {
	return rapid.Map(rapid.SliceOfN(rapid.Bool(), 12, 12), func(bits []bool) (fraction int) {
		for _, bit := range bits {
			fraction = 2*fraction + fast.OneIf(bit)
		}
		return fraction * n >> len(bits)
	}).Draw(t, label)
}

func drawFrom[T any](t *rapid.T, label string, choices ...T) T {
	return choices[drawUnder(t, label, len(choices))]
}

func drawProblem(t *rapid.T, distance Distance) problem {
	shape := drawFrom(t, "shape", slices.Sorted(maps.Keys(shapes))...)
	cols, budget := drawFrom(t, "width", 1, 2, 3, 4, 7, 9, 16, 33, 64, 130, 300, 2000), 20_000
	if strings.HasPrefix(distance.String(), "minkowski") {
		cols, budget = min(cols, 130), 3000
	}
	rows, queries := 1+drawUnder(t, "rows", min(max(budget/cols, 40), 900)), 1+drawUnder(t, "queries", 20)
	k := drawFrom(t, "k", 1, 2, 5, 10, 40, 1+drawUnder(t, "any k", rows), rows)
	r, fill := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), shapes[shape]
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
	t.Logf("%s: %d rows, %d queries, %d columns", shape, rows, queries, cols)
	return problem{t, r, all.Slice(0, rows), all.Slice(rows, rows+queries), distance, k}
}

// forEachIndex tries every method on the fastest kernels, and one at random on each of the others.
func (p problem) forEachIndex(test func(name string, ix *Index)) {
	for i, kernels := range kernel.Available() {
		tried := plans
		if i > 0 {
			tried = [][]search.Builder{pick(p.Rand, plans...)}
		}
		for _, plan := range tried {
			ix, err := newIndex(p.t.Context(), p.reference, Options{Distance: p.distance, Threads: pick(p.Rand, 1, 3)}, kernels, plan)
			if err != nil {
				p.t.Fatal(err)
			}
			test(fmt.Sprintf("%s, k=%d", ix.Method(), p.k), ix)
		}
	}
}

// measureAll returns every distance from one query, by the plain Go kernels, without row skip.
func measureAll(reference, queries *matrix.Matrix, query int, d Distance, skip int) []neighbor {
	return measureBy(Options{Distance: d}, reference, queries, query, skip)
}

func measureBy(opts Options, reference, queries *matrix.Matrix, query, skip int) []neighbor {
	kernels := kernel.Available()[len(kernel.Available())-1]
	metric, err := distance.NewMetric(opts.Distance, kernels, distance.Columns{Count: reference.Cols, Levels: opts.Levels})
	if err != nil {
		panic(err)
	}
	view := points.NewView(reference, kernels, metric)
	loader, point, measured := view.NewLoader(), make([]float64, view.Stride), []float64{0}
	loader.Load(point, &points.NewView(queries, kernels, metric).Source, []int32{int32(query)})
	var all []neighbor
	for row := range reference.Rows {
		if row != skip {
			loader.Load(loader.Points, &view.Source, loader.Range(row, row+1))
			metric.Measure(measured, point, loader.Points, math.Inf(1))
			all = append(all, neighbor{int64(row), measured[0]})
		}
	}
	return all
}

// voters returns every row that a result holds for a query.
func voters(r *Result, query int) []neighbor {
	var all []neighbor
	n := result.Of(r, query)
	for _, h := range n.Hits {
		n.EachRow(h, func(row int64) bool {
			all = append(all, neighbor{row, h.Distance})
			return true
		})
	}
	slices.SortFunc(all, byDistance)
	return slices.DeleteFunc(all, func(x neighbor) bool { return x.Row == n.Self })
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
	p.t.Helper()
	if err != nil || r.Len() != len(want) {
		p.t.Fatalf("%s: %v", name, err)
	}
	for query, want := range want {
		if got := voters(r, query); !slices.Equal(got, want.voters) {
			p.t.Fatalf("%s: voters of query %d:\n got %v\nwant %v", name, query, got, want.voters)
		}
		if got := listed(r, query, p.k); !slices.Equal(got, want.list) {
			p.t.Fatalf("%s: neighbours of query %d:\n got %v\nwant %v", name, query, got, want.list)
		}
		if len(want.voters) > 0 && r.Nearest(query) != want.voters[0].Distance {
			p.t.Fatalf("%s: nearest of query %d is %v, want %v", name, query, r.Nearest(query), want.voters[0])
		}
	}
}

func TestDistancesAreDirectDifferences(t *testing.T) {
	forEachProblem(t, func(p problem) {
		query := p.queries.Rows - 1
		rows, point := naiveRows(p.reference, p.distance), naiveRows(p.queries, p.distance)[query]
		for _, got := range measureAll(p.reference, p.queries, query, p.distance, result.NoRow) {
			want := naiveDistance(point, rows[got.Row], p.distance)
			allowed := 1e-12 * want
			if p.distance == Cosine { // the rounding of unit rows, and the cut to 0
				allowed += 1e-13*math.Sqrt(want) + 1e-20
			}
			if !(math.Abs(got.Distance-want) <= allowed) {
				p.t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func TestSearch(t *testing.T) {
	forEachProblem(t, func(p problem) {
		want := answers(p.queries.Rows, p.k, func(q int) []neighbor { return measureAll(p.reference, p.queries, q, p.distance, result.NoRow) })
		p.forEachIndex(func(name string, ix *Index) {
			r, err := ix.Search(p.t.Context(), p.queries, p.k)
			p.check(name, r, err, want)
		})
	})
}

// withinRadius is a collector unlike the usual one: it keeps any number of rows, and has a limit from the start.
type withinRadius struct {
	radius float64
	slots  [][]result.Hit
}

func (c *withinRadius) Start(slot, _ int) float64 {
	c.slots[slot] = nil
	return c.radius
}

func (c *withinRadius) Add(slot int, hits []result.Hit) (float64, int) {
	c.slots[slot] = append(c.slots[slot], hits...)
	return c.radius, len(c.slots[slot])
}

func (c *withinRadius) Take(slot int) []result.Hit {
	return slices.SortedFunc(slices.Values(c.slots[slot]), func(a, b result.Hit) int { return cmp.Compare(a.Distance, b.Distance) })
}

func TestMethodsServeAnyCollector(t *testing.T) {
	forEachProblem(t, func(p problem) {
		want := make([][]neighbor, p.queries.Rows)
		for q := range want {
			want[q] = naiveSorted(measureAll(p.reference, p.queries, q, p.distance, result.NoRow))
		}
		radius := pick(p.Rand, want[0]...).Distance
		for q := range want {
			want[q] = slices.DeleteFunc(want[q], func(n neighbor) bool { return n.Distance > radius })
		}
		p.forEachIndex(func(name string, ix *Index) {
			r, err := ix.search(p.t.Context(), task{queries: p.queries, k: p.k, newCollector: func(block collect.Block) collect.Collector {
				return &withinRadius{radius, make([][]result.Hit, block.Slots)}
			}})
			if err != nil {
				p.t.Fatal(err)
			}
			for q, want := range want {
				if got := voters(r, q); !slices.Equal(got, want) {
					p.t.Fatalf("%s: query %d:\n got %v\nwant %v", name, q, got, want)
				}
			}
		})
	})
}

// Rows that hold the same values in other orders tie for a query of equal values, yet their float32
// sums round apart. The sizes reach underflow and overflow, and no query is a float32.
func TestScanOfFloat32RowsKeepsEveryTie(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 200 {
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
		p.check("scan", got, err, answers(1, p.k, func(q int) []neighbor { return measureAll(p.reference, p.queries, q, p.distance, result.NoRow) }))
	}
}

// someRows returns a range of reference rows to use as queries.
func (p problem) someRows() (from, to int) {
	from = p.IntN(p.reference.Rows)
	return from, min(from+p.queries.Rows, p.reference.Rows)
}

// searchSlices cuts the reference rows at random, searches each slice and merges the results.
func (p problem) searchSlices(queries *matrix.Matrix, k int) *Result {
	var merged []*Result
	for from := 0; from < p.reference.Rows; {
		to := min(from+p.IntN(p.reference.Rows+1), p.reference.Rows)
		opts := Options{Distance: p.distance, FirstRow: from}
		ix, err := newIndex(p.t.Context(), p.reference.Slice(from, to), opts, kernel.Available()[0], pick(p.Rand, plans...))
		if err != nil {
			p.t.Fatal(err)
		}
		request := Request{K: k + p.IntN(2)}
		if merged != nil && p.IntN(3) > 0 {
			request.Known = merged[0]
		}
		part, err := ix.Find(p.t.Context(), queries, request)
		if err != nil {
			p.t.Fatal(err)
		}
		merged, from = []*Result{Merge(k, append(merged, part)...)}, to
	}
	return merged[0]
}

func TestSearchSelfWholeAndInSlices(t *testing.T) {
	forEachProblem(t, func(p problem) {
		from, to := p.someRows()
		want := answers(to-from, p.k, func(q int) []neighbor { return measureAll(p.reference, p.reference, from+q, p.distance, from+q) })
		ix, err := New(p.t.Context(), p.reference, Options{Distance: p.distance})
		if err != nil {
			p.t.Fatal(err)
		}
		r, err := ix.SearchSelf(p.t.Context(), from, to, p.k)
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

func TestEachQueryHasItsOwnFillings(t *testing.T) {
	forEachProblem(t, func(p problem) {
		stored := p.reference.Map(p.reference.Cols, func(dst, row []float64) { floats.ScaleTo(dst, 0.25, row) })
		var request Request
		for _, col := range p.Perm(stored.Cols)[:1+p.IntN(min(3, stored.Cols))] {
			placeholder := Placeholder{Col: col, Value: stored.F64[p.IntN(stored.Rows)*stored.Cols+col]}
			for row := range stored.Rows {
				if p.IntN(4) == 0 {
					stored.F64[row*stored.Cols+col] = placeholder.Value
				}
			}
			request.Placeholders = append(request.Placeholders, placeholder)
		}
		from, to := p.someRows()
		fills, share := make([][]float64, stored.Rows), []float64{1, 0.1, 1e-3}[p.IntN(3)]
		want := answers(to-from, p.k, func(q int) []neighbor {
			own := stored.Take(indices.Range(stored.Rows))
			for _, placeholder := range request.Placeholders {
				fill := placeholder.Value*(1-share) + share*stored.F64[p.IntN(stored.Rows)*stored.Cols+placeholder.Col]
				for at := placeholder.Col; at < len(own.F64); at += own.Cols {
					if own.F64[at] == placeholder.Value {
						own.F64[at] = fill
					}
				}
				fills[from+q] = append(fills[from+q], fill)
			}
			return measureAll(own, own, from+q, p.distance, from+q)
		})
		p.reference, request.K, request.Refill = stored, p.k, func(row int) []float64 { return fills[row] }
		p.forEachIndex(func(name string, ix *Index) {
			r, err := ix.FindSelf(p.t.Context(), from, to, request)
			p.check(name, r, err, want)
		})
	})
}

func TestSearchSelfRescaled(t *testing.T) {
	forEachProblem(t, func(p problem) {
		p.reference.Shift, p.reference.Spread = nil, nil
		if values := p.reference.F64; values != nil {
			floats.Scale(0.25, values) // so that no shift takes one past MaxValue
		}
		rows, standard := naiveRows(p.reference, Euclidean), p.IntN(2) == 0
		from, to := p.someRows()
		scalings := make([]*matrix.Matrix, len(rows))
		want := answers(to-from, p.k, func(q int) []neighbor {
			own := p.reference.Scaled(naiveScaler(rows, from+q, standard))
			scalings[from+q] = own
			return measureAll(own, own, from+q, p.distance, from+q)
		})
		p.reference = p.reference.Scaled(naiveScaler(rows, result.NoRow, standard))
		p.forEachIndex(func(name string, ix *Index) {
			r, err := ix.SearchSelfRescaled(p.t.Context(), from, to, p.k, func(row int, shift, spread []float64) {
				copy(shift, scalings[row].Shift)
				copy(spread, scalings[row].Spread)
			})
			p.check(name, r, err, want)
		})
	})
}
