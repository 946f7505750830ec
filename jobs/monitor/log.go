// Package monitor tells people and machines how a run is going: logs, progress and Prometheus
// metrics. It also knows how much memory the run's container allows.
package monitor

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// NewLogger returns a logger that writes one line for each record: a JSON object if format is
// "json", or else a sentence for people. With quiet it keeps only errors.
func NewLogger(stderr io.Writer, format string, quiet bool) *slog.Logger {
	level := slog.LevelInfo
	if quiet {
		level = slog.LevelError
	}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(stderr, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(textHandler{console: &console{out: stderr}, level: level})
}

// console is a stream on which log lines and a progress bar take turns.
type console struct {
	sync.Mutex
	out      io.Writer
	barShown bool
}

// eraseBar must be called with the lock held.
func (c *console) eraseBar() {
	if c.barShown {
		_, _ = io.WriteString(c.out, "\r\x1b[K")
		c.barShown = false
	}
}

type textHandler struct {
	*console
	level  slog.Level
	fields []string
	group  string
}

func (h textHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h textHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.fields = append(slices.Clip(h.fields), h.field(attr))
	}
	return h
}

func (h textHandler) WithGroup(name string) slog.Handler {
	h.group += name + "."
	return h
}

func (h textHandler) field(attr slog.Attr) string {
	value := attr.Value.Resolve().String()
	if value == "" || strings.ContainsAny(value, ` "=`) {
		value = strconv.Quote(value)
	}
	return h.group + attr.Key + "=" + value
}

func (h textHandler) Handle(_ context.Context, record slog.Record) error {
	words := []string{"knnpipe:"}
	switch {
	case record.Level >= slog.LevelError:
		words = append(words, "error:")
	case record.Level >= slog.LevelWarn:
		words = append(words, "warning:")
	}
	words = append(append(words, record.Message), h.fields...)
	for attr := range record.Attrs {
		words = append(words, h.field(attr))
	}
	h.Lock()
	defer h.Unlock()
	h.eraseBar()
	_, err := io.WriteString(h.out, escapeControls(strings.Join(words, " "))+"\n")
	return err
}

// escapeControls keeps text from a user's file from forging a log line or steering the terminal.
func escapeControls(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
