package knn

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/knnpipe/knnpipe/knn/internal/result"
)

func TestQueriesUnlikeTheRowsEndAProjection(t *testing.T) {
	const rows, cols, count, k, searches = 4000, 128, 1200, 3, 2
	all := generate(correlated(10, 0.01), rows+count, cols)
	reference, queries := all.Slice(0, rows), all.Slice(rows, all.Rows)
	var done atomic.Int64
	ix, err := New(t.Context(), reference, Options{Threads: 2, Queries: 1 << 20, Progress: func(n int) { done.Add(int64(n)) }})
	if err != nil {
		t.Fatal(err)
	}
	search := func() {
		r, err := ix.Search(t.Context(), queries, k)
		if err != nil {
			t.Error(err)
			return
		}
		for q := 0; q < count; q += 97 {
			if want := naiveVoters(measureAll(reference, queries, q, Euclidean, result.NoRow), k); !slices.Equal(voters(r, q), want) {
				t.Errorf("query %d:\n got %v\nwant %v", q, voters(r, q), want)
			}
		}
	}
	if search(); !strings.Contains(ix.Method(), "principal components") {
		t.Fatalf("queries like the rows were searched by %s", ix.Method())
	}
	for q := 0; q < count; q += 2 {
		queries.F32[q*cols+7] = 1e6
	}
	var group sync.WaitGroup
	for range searches {
		group.Go(search)
	}
	if group.Wait(); !strings.HasPrefix(ix.Method(), "byte filter in") || done.Load() != (1+searches)*count {
		t.Errorf("%s, with progress %d", ix.Method(), done.Load())
	}
}
