package knn

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/knnpipe/knnpipe/knn/internal/filter"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/knn/internal/tree"
	"github.com/knnpipe/knnpipe/pipeline/indices"
)

// forcedJoin lists one method: a tree whose self-joins keep so many candidates a row, whatever that costs.
func forcedJoin(leafRows, width int) []search.Builder {
	return []search.Builder{func(ctx context.Context, workload search.Workload) (search.Method, error) {
		method, err := tree.New(ctx, workload.Reference, filter.Options{Bound: workload.Reference.Metric.Bounds[0]}, leafRows)
		if index, ok := method.(*filter.Index); ok {
			return index.Paired(filter.Pairing{Width: width, Doubt: 1}), nil
		}
		return nil, err
	}}
}

func TestJoinIsExact(t *testing.T) {
	for i, name := range slices.Sorted(maps.Keys(shapes)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(uint64(i), 19))
			for _, kernels := range slices.Repeat(kernel.Available(), 2) {
				cols := pick(r, 1, 3, 9, 33, 130)
				p := problem{t: t, Rand: r, reference: draw(r, shapes[name], 1+r.IntN(min(400, 20_000/cols)), cols)}
				p.distance, p.k = pick(r, Euclidean, Cosine, Manhattan, Manhattan, Chebyshev), pick(r, 1, 3, 10, 25)
				var done atomic.Int64
				opts := Options{Distance: p.distance, Threads: pick(r, 1, 3), Progress: func(n int) { done.Add(int64(n)) }}
				ix, err := newIndex(t.Context(), p.reference, opts, kernels, forcedJoin(pick(r, 4, 30, 1<<20), pick(r, 8, 16, 40)))
				if err != nil {
					t.Fatal(err)
				}
				found, err := ix.SearchSelf(t.Context(), 0, p.reference.Rows, p.k)
				p.check(fmt.Sprint(ix.Method(), ", ", p.distance), found, err, answers(p.reference.Rows, p.k, func(row int) []neighbor {
					return measureAll(p.reference, p.reference, row, p.distance, row)
				}))
				if done.Load() != int64(p.reference.Rows) {
					t.Errorf("progress counted %d of %d rows", done.Load(), p.reference.Rows)
				}
			}
		})
	}
}

// With folds as Keys.Apart, one join gives each fold what a search among the others does, and so does a search for its rows alone.
func TestJoinedFoldsEqualSeparateSearches(t *testing.T) {
	for i, name := range []string{"gaussian", "lattice", "sparse", "duplicates"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const rows, k = 2600, 4
			r, count := rand.New(rand.NewPCG(uint64(i), 20)), 2+i
			reference, folds := draw(r, shapes[name], rows, 12), make([]int32, rows)
			for row := range folds {
				folds[row] = r.Int32N(int32(count))
			}
			ix, err := newIndex(t.Context(), reference, Options{Keys: Keys{Apart: folds}}, kernel.Available()[0], forcedJoin(1<<20, 16))
			if err != nil {
				t.Fatal(err)
			}
			all, err := ix.SearchSelf(t.Context(), 0, rows, k)
			if err != nil {
				t.Fatal(err)
			}
			for fold := range int32(count) {
				test := indices.Where(rows, func(row int) bool { return folds[row] == fold })
				train := indices.Where(rows, func(row int) bool { return folds[row] != fold })
				want, err := indexOf(t, reference.Take(train), Options{}).Search(t.Context(), reference.Take(test), k)
				alone, aloneErr := ix.Find(t.Context(), reference.Take(test), Request{K: k, Keys: Keys{Apart: indices.Take(folds, test)}})
				if err = cmp.Or(err, aloneErr); err != nil {
					t.Fatal(err)
				}
				for way, got := range map[string]*Result{"joined": Take(all, test, train), "alone": Take(alone, indices.Range(len(test)), train)} {
					for query := range test {
						if !slices.Equal(voters(got, query), voters(want, query)) {
							t.Fatalf("fold %d %s, query %d: %v, want %v", fold, way, query, listed(got, query, k), listed(want, query, k))
						}
					}
				}
			}
		})
	}
}

// A join's own products are not counted as work, so what is counted is that of the rows that it left unanswered.
func TestJoinIsChosenOnNoiseAndAnswersNearlyEveryRow(t *testing.T) {
	t.Parallel()
	const rows, k = 30_000, 1
	flags := eachValue(func(r *rand.Rand, _ int) float64 { return float64(r.IntN(2)) }) // whose codes are exact
	for _, c := range []struct {
		distance Distance
		shape    shape
		cols     int
	}{{Euclidean, gaussian(0, 1), 64}, {Euclidean, gaussian(0, 1), 3}, {Manhattan, gaussian(0, 1), 96}, {Manhattan, flags, 96}} {
		cols, joins := c.cols, c.cols > 3
		ix := indexOf(t, draw(rand.New(rand.NewPCG(1, 2)), c.shape, rows, cols), Options{Distance: c.distance, Threads: 1, Queries: rows})
		if !filter.CanJoin(ix.reference) || ix.reference.Kernels.Name == "go" {
			t.Skip("these kernels have no quick filter for pairs")
		}
		var works [2]float64
		var results [2]*Result
		for i, self := range []bool{true, false} {
			search := task{queries: &ix.rows, k: k + 1, self: self, work: func(work float64) { works[i] += work }}
			var err error
			if results[i], err = ix.search(t.Context(), search); err != nil {
				t.Fatal(err)
			}
		}
		joined, err := ix.JoinSelf(t.Context(), k)
		if err != nil || (joined != nil) != joins {
			t.Fatalf("%d columns: JoinSelf gives a result: %t, %v", cols, joined != nil, err)
		}
		if joins != (works[0] < works[1]/10) {
			t.Errorf("%d columns: scans took %g of the work that separate queries take", cols, works[0]/works[1])
		}
		for row := range rows {
			if got, want := listed(results[0], row, k+1), listed(results[1], row, k+1); !slices.Equal(got, want) {
				t.Fatalf("%d columns: row %d has %v, want %v", cols, row, got, want)
			} else if joins && !slices.Equal(listed(joined, row, k), want[1:]) {
				t.Fatalf("%d columns: JoinSelf gives row %d %v, want %v", cols, row, listed(joined, row, k), want[1:])
			}
		}
	}
}
