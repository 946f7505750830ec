package knn

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/knnpipe/knnpipe/knn/internal/scan"
	"github.com/knnpipe/knnpipe/knn/internal/search"
)

// runExact searches by the exact method. If that gives up on its projection, the index goes on without one.
func (ix *Index) runExact(ctx context.Context, t task) (*Result, error) {
	var done, redone atomic.Int64
	first, progress := t, t.progress
	if first.mayGiveUp = !ix.unprojected.Load(); progress != nil {
		first.progress = func(queries int) {
			done.Add(int64(queries))
			progress(queries)
		}
		t.progress = func(queries int) { progress(int(min(int64(queries), max(0, redone.Add(int64(queries))-done.Load())))) }
	}
	r, err := ix.run(ctx, *ix.method.Load(), first)
	if !errors.Is(err, search.ErrLooseProjection) {
		return r, err
	}
	err = ix.whilePlanning(ctx, func() error {
		if !ix.unprojected.Swap(true) {
			if err := ix.dropMethod(ctx); err != nil {
				return err
			}
		}
		return ix.improve(ctx, 0)
	})
	if err != nil {
		return nil, err
	}
	return ix.run(ctx, *ix.method.Load(), t)
}

// dropMethod frees the exact method, so that the next plan builds one anew. The caller holds the planning lock.
func (ix *Index) dropMethod(ctx context.Context) error {
	unindexed, err := scan.Build(ctx, search.Workload{Reference: ix.reference, InRange: true})
	if err == nil {
		ix.method.Store(&unindexed)
		ix.better = ix.methods
	}
	return err
}
