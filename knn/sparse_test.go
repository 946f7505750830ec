package knn

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/knn/internal/scan"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/knn/internal/sparse"
)

// forcedSparse is an inverted index however dense the rows are, which takes the first row's values as the usual ones.
func forcedSparse(ctx context.Context, workload search.Workload) (search.Method, error) {
	reference := workload.Reference
	if reference.Metric.Power == 0 || reference.Rows == 0 {
		return scan.Build(ctx, workload)
	}
	first, err := reference.Slice(0, 1).Sample(ctx, 1)
	if err != nil {
		return nil, err
	}
	return sparse.New(ctx, reference, first[:reference.Cols], 50, 1)
}

func TestOnlySparseRowsGetAnInvertedIndex(t *testing.T) {
	const rows, cols, queries = 1200, 200, 3
	few := eachValue(func(r *rand.Rand, _ int) float64 { return max(0, 20*r.Float64()-19) })
	for name, c := range map[string]struct {
		fill     shape
		inverted bool
	}{
		"sparse": {few, true},
		"dense":  {uniform, false},
		"ruled by one column": {func(r *rand.Rand, values []float64, cols int) {
			few(r, values, cols)
			for at := 0; at < len(values); at += cols {
				values[at] = 1e4 * r.Float64()
			}
		}, false},
	} {
		r, values := rand.New(rand.NewPCG(7, 8)), make([]float64, (rows+queries)*cols)
		c.fill(r, values, cols)
		all := NewMatrix(values, cols)
		p := problem{t, r, all.Slice(0, rows), all.Slice(rows, rows+queries), Minkowski(1.5), 5}
		ix := mustIndex(t, p.reference, Options{Distance: p.distance})
		if strings.HasPrefix(ix.Method(), "inverted index") != c.inverted {
			t.Errorf("%s rows are searched by %s", name, ix.Method())
		}
		got, err := ix.Search(t.Context(), p.queries, p.k)
		p.check(name, got, err, answers(queries, p.k, func(q int) []neighbor { return measureAll(p.reference, p.queries, q, p.distance, result.NoRow) }))
	}
}
