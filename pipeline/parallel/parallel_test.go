package parallel_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

func TestRangesCoverEachItemOnce(t *testing.T) {
	for n := range 40 {
		visits := make([]int, n)
		parallel.Ranges(n, 7, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				visits[i]++
			}
		})
		if !slices.Equal(visits, slices.Repeat([]int{1}, n)) {
			t.Errorf("visits are %v", visits)
		}
	}
}

func TestEachReturnsTheLowestError(t *testing.T) {
	for range 200 {
		err := parallel.Each(t.Context(), 50, func(i int) error {
			if i < 20 {
				return nil
			}
			return fmt.Errorf("item %d", i)
		})
		if err == nil || err.Error() != "item 20" {
			t.Fatalf("got %v", err)
		}
	}
}

func TestEachStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := parallel.Each(ctx, 1<<40, func(int) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if got := recover(); got != "boom" {
			t.Errorf("recovered %v", got)
		}
	}()
	parallel.Ranges(100, 1, func(int, int) { panic("boom") })
}
