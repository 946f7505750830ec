package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// grace is how long a job has to stop by itself. Outputs are safe even if it does not.
const grace = 1500 * time.Millisecond

// interruption is the cause of a context that a signal cancelled.
type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string { return fmt.Sprintf("stopped by a signal (%s)", i.signal) }

func (i interruption) exitCode() int { return 128 + int(i.signal) }

// notifyOnSignals returns a context that SIGINT or SIGTERM cancels. A job that is blocked, say on
// a silent pipe, is then ended after the grace period, or by a second signal.
func notifyOnSignals() context.Context {
	signal.Ignore(syscall.SIGPIPE) // a write then fails with EPIPE, and the job tidies up
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		stopped := interruption{(<-signals).(syscall.Signal)}
		cancel(stopped)
		select {
		case <-signals:
		case <-time.After(grace):
		}
		os.Exit(stopped.exitCode())
	}()
	return ctx
}
