package score_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/budget"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

func points(t *testing.T, seed uint64, rows int) score.Points {
	t.Helper()
	random, table := rand.New(rand.NewPCG(seed, 1)), pipeline.NewTable(pipeline.NewColumn("", make([]int64, rows)))
	table.Columns = nil
	for i, name := range []string{"lon", "lat", "zone", "day"} {
		c := pipeline.ColumnOf(name, table.Rows, func(int64) (float64, bool) {
			return float64(random.IntN([]int{30, 30, 2, 50}[i])), i < 2 || random.IntN(20) > 0
		})
		c.Role = []pipeline.Role{pipeline.Feature, pipeline.Feature, pipeline.Within, pipeline.Before}[i]
		table.Columns = append(table.Columns, c)
	}
	p, err := score.NewPoints(pipeline.NewDataset(table))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// listed returns the rows and distances of all lists, and the number of batches that they came in.
func listed(t *testing.T, reference score.Reference, queries score.Points, k int, batches iter.Seq2[score.Found, error]) (cells []float64, count int) {
	t.Helper()
	var columns [3][]float64
	for found, err := range batches {
		if count++; err != nil {
			t.Fatal(err)
		}
		for table, err := range reference.Lists(found, k, true).Tables(queries.Select().Slice(found.From, found.To), 50+count) {
			if err != nil {
				t.Fatal(err)
			}
			for i, at := range []int{0, 2, 3} {
				values, _ := table.Columns[at].Floats()
				columns[i] = append(columns[i], values...)
			}
		}
	}
	return slices.Concat(columns[:]...), count
}

func TestSlicesAndSmallBatchesChangeNoList(t *testing.T) {
	rows, others := points(t, 1, 400), points(t, 2, 300)
	search := func(reference score.Reference, distance knn.Distance, k int) (cells []float64, batches int) {
		searcher := score.NewSearcher(reference, knn.Options{Distance: distance})
		own, _ := listed(t, reference, rows, k, searcher.EachSelf(t.Context(), 7, 390, score.Batching{Rows: 150}, k))
		found, err := searcher.EachRaw(t.Context(), others.Dataset, k, nil)
		if err != nil {
			t.Fatal(err)
		}
		cells, batches = listed(t, reference, others, k, found)
		return append(cells, own...), batches
	}
	for distance, radius := range map[knn.Distance]float64{knn.Euclidean: 25, knn.Haversine: 2500, knn.Gower: 0.6} {
		for _, k := range []int{4, knn.All} {
			t.Run(fmt.Sprint(distance, k), func(t *testing.T) {
				whole := score.NewReference(rows)
				whole.Radius = &radius
				want, _ := search(whole, distance, k)

				sliced := whole
				sliced.Coding, _ = score.NewSearcher(whole, knn.Options{Distance: distance}).Coding()
				sliced.Matrix, sliced.SliceRows = nil, 90
				sliced.Slices = func(_ context.Context, most int) iter.Seq2[*matrix.Matrix, error] {
					return func(yield func(*matrix.Matrix, error) bool) {
						for lo := 0; lo < rows.Len() && yield(rows.Matrix.Slice(lo, min(lo+most, rows.Len())), nil); {
							lo += most
						}
					}
				}
				defer budget.Start(1<<20, false, func(error) {}).Stop()
				for _, reference := range []score.Reference{whole, sliced} {
					if got, batches := search(reference, distance, k); !slices.Equal(got, want) || len(want) < 3000 || (batches > 4) != (k == knn.All) {
						t.Errorf("%d cells came in %d batches, and differ from the %d wanted", len(got), batches, len(want))
					}
				}
			})
		}
	}
}

func TestOneJoinTakesThePlaceOfBatchesOnNoise(t *testing.T) {
	const count, k = 4000, 3
	random := rand.New(rand.NewPCG(3, 1))
	var columns []pipeline.Column
	for i := range 64 {
		c := pipeline.ColumnOf(fmt.Sprint("f", i), make([]int64, count), func(int64) (float64, bool) { return random.NormFloat64(), true })
		c.Role = pipeline.Feature
		columns = append(columns, c)
	}
	rows, err := score.NewPoints(pipeline.NewDataset(pipeline.NewTable(columns...)))
	if err != nil {
		t.Fatal(err)
	}
	reference := score.NewReference(rows)
	searcher := score.NewSearcher(reference, knn.Options{Queries: count})
	want, _ := listed(t, reference, rows, k, searcher.EachSelf(t.Context(), 0, count, score.Batching{Rows: 1000}, k))
	got, batches := listed(t, reference, rows, k, searcher.EachSelf(t.Context(), 0, count, score.Batching{Rows: 1000, MayJoin: true}, k))
	if !slices.Equal(got, want) {
		t.Error("the lists differ")
	}
	if strings.Contains(searcher.Method(), "(avx") && batches != 1 {
		t.Errorf("%s took %d batches", searcher.Method(), batches)
	}
}
