package monitor

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	// barDelay spares quick jobs a bar that only flickers.
	barDelay    = 500 * time.Millisecond
	barInterval = 100 * time.Millisecond
	// Lines come at doubling intervals, so that a run of days does not flood its log.
	firstLineDelay  = 10 * time.Second
	longestLineWait = 5 * time.Minute
	// longTask is how long a task must be going to take for advice to be worth giving.
	longTask = time.Minute
)

// Progress shows how far one task at a time has come. Workers only add to a counter, which a timer
// samples. Start and Stop are for one goroutine; Add is for any. A nil Progress shows nothing.
type Progress struct {
	log      *slog.Logger
	json     bool
	terminal *console // nil unless a bar is to be drawn
	done     atomic.Int64
	stop     func()
	advice   atomic.Pointer[advice] // nil once it is given
}

type advice struct{ task, text string }

// NewProgress returns a Progress that draws a bar if stderr is a terminal and format is not "json",
// and otherwise logs a line now and then. With quiet it does neither.
func NewProgress(stderr io.Writer, log *slog.Logger, format string, quiet bool) *Progress {
	if quiet {
		return nil
	}
	p := &Progress{log: log, json: format == "json"}
	if file, ok := stderr.(*os.File); ok && !p.json && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		p.terminal = &console{out: stderr}
		if handler, ok := log.Handler().(textHandler); ok {
			p.terminal = handler.console
		}
	}
	return p
}

// Advise has text logged once, when a task whose name starts so is first seen to be going to take over a minute.
func (p *Progress) Advise(task, text string) {
	if p != nil {
		p.advice.Store(&advice{task, text})
	}
}

func (p *Progress) adviseIfLong(task string, elapsed time.Duration, total int64) {
	left, _ := remaining(elapsed, p.done.Load(), total)
	// An earlier estimate would be mostly the time that the index took to build.
	if a := p.advice.Load(); a != nil && strings.HasPrefix(task, a.task) && elapsed >= firstLineDelay && elapsed+left > longTask {
		p.advice.Store(nil)
		p.log.Info(a.text)
	}
}

// Start ends the task in hand and begins one of total rows; 0 means that the number is unknown.
func (p *Progress) Start(task string, total int64) {
	if p == nil {
		return
	}
	p.Stop()
	p.done.Store(0)
	wait, show := firstLineDelay, p.lines(task, total)
	if p.terminal != nil {
		wait, show = barDelay, p.bar(task, total)
	}
	started, stopping, stopped := time.Now(), make(chan struct{}), make(chan struct{})
	p.stop = func() {
		close(stopping)
		<-stopped
	}
	go func() {
		defer close(stopped)
		for {
			select {
			case <-time.After(wait):
				wait = show(p.done.Load())
				p.adviseIfLong(task, time.Since(started), total)
			case <-stopping:
				return
			}
		}
	}()
}

// Add counts n more rows as done.
func (p *Progress) Add(n int) {
	if p != nil {
		p.done.Add(int64(n))
	}
}

// Stop ends the task in hand, if there is one, and erases its bar.
func (p *Progress) Stop() {
	if p == nil || p.stop == nil {
		return
	}
	p.stop()
	p.stop = nil
	if p.terminal != nil {
		p.terminal.Lock()
		defer p.terminal.Unlock()
		p.terminal.eraseBar()
	}
}

// A display shows a sample of the counter, and returns the wait until it wants the next.
type display func(done int64) time.Duration

func (p *Progress) bar(task string, total int64) display {
	size := total
	if total <= 0 {
		size = -1 // a spinner
	}
	bar := progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(p.terminal.out),
		// The library's estimate drops to 0 when batches finish more than five seconds apart.
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false),
		progressbar.OptionSetWidth(20),
		progressbar.OptionShowCount(),
		progressbar.OptionShowTotalBytes(total > 0),
		progressbar.OptionUseANSICodes(true),
		progressbar.OptionSetSpinnerChangeInterval(0),
	)
	started := time.Now()
	return func(done int64) time.Duration {
		description := escapeControls(task)
		if left, known := remaining(time.Since(started), done, total); known {
			description += fmt.Sprintf(", about %s left", left)
		}
		if total > 0 {
			done = min(done, total-1) // A full bar would stop drawing itself.
		}
		p.terminal.Lock()
		defer p.terminal.Unlock()
		p.terminal.barShown = true
		bar.Describe(description)
		_ = bar.Set64(done)
		return barInterval
	}
}

func (p *Progress) lines(task string, total int64) display {
	started := time.Now()
	return func(done int64) time.Duration {
		if total > 0 { // searches of a sample are counted too
			done = min(done, total)
		}
		elapsed := time.Since(started)
		text := fmt.Sprintf("%s: %s", task, humanize.Comma(done))
		fields := []any{"task", task, "done", done, "elapsed_seconds", int(elapsed.Seconds())}
		if total > 0 {
			text += fmt.Sprintf(" of %s (%d%%)", humanize.Comma(total), 100*done/total)
			fields = append(fields, "total", total)
		}
		text += fmt.Sprintf(" after %s", elapsed.Round(time.Second))
		if left, known := remaining(elapsed, done, total); known {
			text += fmt.Sprintf(", about %s left", left)
			fields = append(fields, "remaining_seconds", int(left.Seconds()))
		}
		if p.json {
			p.log.Info("progress", fields...)
		} else {
			p.log.Info(text)
		}
		return min(elapsed, longestLineWait)
	}
}

func remaining(elapsed time.Duration, done, total int64) (left time.Duration, known bool) {
	if done <= 0 || done >= total {
		return 0, false
	}
	return time.Duration(float64(elapsed) * float64(total-done) / float64(done)).Round(time.Second), true
}
