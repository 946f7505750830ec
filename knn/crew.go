package knn

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// crew is the goroutines that one call may use, and the context that stops them.
type crew struct {
	ctx     context.Context
	threads int
}

// each does tasks [0, count), in order of their start. Each goroutine calls newWorker once,
// so the function that it returns can own scratch.
func (c crew) each(count int, newWorker func() func(task int) error) error {
	var next atomic.Int64
	work := func(ctx context.Context) error {
		do := newWorker()
		for task := int(next.Add(1) - 1); task < count && ctx.Err() == nil; task = int(next.Add(1) - 1) {
			if err := do(task); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	if min(c.threads, count) <= 1 {
		return work(c.ctx)
	}
	workers, ctx := errgroup.WithContext(c.ctx)
	for range min(c.threads, count) {
		workers.Go(func() error { return work(ctx) })
	}
	return workers.Wait()
}

// together does some tasks that cannot fail.
func (c crew) together(tasks ...func()) error {
	return c.each(len(tasks), func() func(int) error {
		return func(task int) error {
			tasks[task]()
			return nil
		}
	})
}
