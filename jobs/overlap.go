package jobs

import (
	"context"
	"iter"

	"github.com/knnpipe/knnpipe/jobs/internal/stopwatch"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// prefetch runs a sequence one item ahead of its consumer, so that their work overlaps. A consumer
// that stops early must cancel ctx. Nothing waits for the producer, which may be blocked on a pipe.
func prefetch[T any](ctx context.Context, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	type item struct {
		value T
		err   error
	}
	return func(yield func(T, error) bool) {
		ahead := make(chan item)
		send := func(value T, err error) bool {
			select {
			case ahead <- item{value, err}:
				return err == nil
			case <-ctx.Done():
				return false
			}
		}
		var none T
		go func() {
			defer close(ahead)
			defer func() {
				if p := recover(); p != nil {
					send(none, fault.Recovered(p))
				}
			}()
			items(send)
		}()
		for next := range ahead {
			if !yield(next.value, next.err) || next.err != nil {
				return
			}
		}
		if ctx.Err() != nil { // the producer may have stopped short
			yield(none, ctx.Err())
		}
	}
}

// timed counts the time that a sequence takes to produce its items as a phase.
func timed[T any](watch *stopwatch.Watch, phase string, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		stop := watch.Start(phase)
		defer func() { stop() }()
		items(func(value T, err error) bool {
			stop()
			defer func() { stop = watch.Start(phase) }()
			return yield(value, err)
		})
	}
}

// mapped returns the sequence of what change makes of each item, up to the first error.
func mapped[T, U any](items iter.Seq2[T, error], change func(T) (U, error)) iter.Seq2[U, error] {
	return func(yield func(U, error) bool) {
		for value, err := range items {
			var changed U
			if err == nil {
				changed, err = change(value)
			}
			if !yield(changed, err) || err != nil {
				return
			}
		}
	}
}
