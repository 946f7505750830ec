// Package parallel spreads a loop over the processors that the program may use.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls work(0) to work(n-1) on up to GOMAXPROCS goroutines. It stops early on an error or a
// cancelled context, and returns the error of the lowest index, so a message does not depend on
// timing. A panic in work is raised again in the caller, where it can be recovered.
func Each(ctx context.Context, n int, work func(i int) error) error {
	var (
		next     atomic.Int64
		group    sync.WaitGroup
		mu       sync.Mutex
		failedAt = n
		failure  error
		panicked any
	)
	stop := func(record func()) {
		next.Store(int64(n))
		mu.Lock()
		defer mu.Unlock()
		record()
	}
	loop := func() {
		defer func() {
			if p := recover(); p != nil {
				stop(func() { panicked = p })
			}
		}()
		for ctx.Err() == nil {
			i := int(next.Add(1) - 1)
			if i >= n {
				return
			}
			if err := work(i); err != nil {
				stop(func() {
					if i < failedAt {
						failedAt, failure = i, err
					}
				})
			}
		}
	}
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		group.Go(loop)
	}
	loop()
	group.Wait()
	if panicked != nil {
		panic(panicked)
	}
	if failure != nil {
		return failure
	}
	return ctx.Err()
}

// Ranges calls work on consecutive ranges [lo, hi) of at most size items that cover 0 to n. The
// ranges do not depend on the number of threads, so sums made from them do not either.
func Ranges(n, size int, work func(lo, hi int)) {
	size = max(size, 1)
	_ = Each(context.Background(), (n+size-1)/size, func(i int) error { // work cannot fail
		work(i*size, min(n, (i+1)*size))
		return nil
	})
}
