// Package stopwatch adds up the time that a job spends in each phase.
package stopwatch

import (
	"maps"
	"sync"
	"time"
)

// Watch is safe for concurrent use. Phases that overlap each count in full. A nil Watch counts nothing.
type Watch struct {
	mu      sync.Mutex
	seconds map[string]float64
}

// Start begins a stretch of a phase, and returns the function that ends it.
func (w *Watch) Start(phase string) (stop func()) {
	if w == nil {
		return func() {}
	}
	started := time.Now()
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.seconds == nil {
			w.seconds = map[string]float64{}
		}
		w.seconds[phase] += time.Since(started).Seconds()
	}
}

// Seconds returns the time so far in each phase that has had any.
func (w *Watch) Seconds() map[string]float64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	seconds := map[string]float64{}
	maps.Copy(seconds, w.seconds)
	return seconds
}
