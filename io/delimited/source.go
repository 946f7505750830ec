package delimited

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	simdutf8 "github.com/segmentio/asm/utf8"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// source is a window that moves over the input, as UTF-8.
type source struct {
	name string
	in   io.Reader
	// again reads earlier text once more, so that it need not be kept. It is nil if the input cannot.
	again io.ReaderAt
	// encoding is the name of the one that --encoding converts from, if it does.
	encoding string

	buffer []byte
	// pending is the part of buffer that is read and not yet passed. It starts at offset, on line.
	pending      []byte
	offset, line int64
	ended        bool
}

func newSource(name string, in io.Reader, opts Options) (*source, error) {
	named, err := opts.encoding()
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(in)
	s := &source{name: name, in: buffered, line: 1}
	head, err := buffered.Peek(1)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a file cut short
		return nil, s.readError(err)
	}
	if named != encoding.Nop {
		s.encoding = opts.Encoding
	} else if len(head) == 1 && head[0] < utf8.RuneSelf {
		// The decoder would only copy the text, and its offsets are those of the input.
		s.again, _ = in.(io.ReaderAt)
		return s, nil
	}
	s.in = transform.NewReader(bufio.NewReaderSize(buffered, 64<<10), unicode.BOMOverride(named.NewDecoder()))
	return s, nil
}

// fill reads until size bytes are pending or the input ends. The last line is given a line end.
func (s *source) fill(size int) error {
	if s.ended || len(s.pending) >= size {
		return nil
	}
	s.buffer = slices.Grow(s.buffer[:0], size+1)[:size]
	n := copy(s.buffer, s.pending)
	for n < size && !s.ended {
		read, err := s.in.Read(s.buffer[n:])
		n += read
		if s.ended = err == io.EOF; err != nil && !s.ended { // a wrapped EOF is a file cut short
			return s.readError(err)
		}
	}
	s.pending = s.buffer[:n]
	if s.ended && n > 0 && s.pending[n-1] != '\n' {
		s.pending = append(s.pending, '\n')
	}
	return nil
}

// window returns the pending text, short of a last \r, which may be half of a line end.
func (s *source) window() []byte { return bytes.TrimSuffix(s.pending, []byte{'\r'}) }

// widen makes room for a row that is longer than the window.
func (s *source) widen() error {
	if len(s.pending) > maxRowBytes {
		return s.errorAt(s.line, "the row is longer than the limit of %d MiB; look for a quote that is not closed", maxRowBytes>>20)
	}
	return s.fill(min(2*len(s.pending)+64, maxRowBytes+2))
}

func (s *source) pass(size int, lines int64) {
	s.pending = s.pending[size:]
	s.offset += int64(size)
	s.line += lines
}

// peekLine returns the next line with its line end, whatever quotes it has, or nothing at the end.
func (s *source) peekLine() ([]byte, error) {
	for {
		text := s.window()
		if i := bytes.IndexAny(text, "\r\n"); i >= 0 {
			if bytes.HasPrefix(text[i:], []byte("\r\n")) {
				i++
			}
			return text[:i+1], nil
		}
		if s.ended {
			return nil, nil
		}
		if err := s.widen(); err != nil {
			return nil, err
		}
	}
}

// checkRereading gives up on reading again unless that gives the same text, as a pipe would not.
func (s *source) checkRereading() {
	if s.again == nil {
		return
	}
	want := s.pending[:min(len(s.pending), 256)]
	got := make([]byte, len(want))
	if s.reread(got, s.offset) != nil || !bytes.Equal(got, want) {
		s.again = nil
	}
}

// reread fills text from offset on.
func (s *source) reread(text []byte, offset int64) error {
	n, err := s.again.ReadAt(text, offset)
	switch {
	case n == len(text):
	case !errors.Is(err, io.EOF):
		return s.readError(err)
	case n == len(text)-1:
		text[n] = '\n' // as fill added
	default:
		return s.changedError()
	}
	return nil
}

// checkText returns an error at the first invalid character of text, which starts on line.
func (s *source) checkText(text []byte, line int64) error {
	var bad int
	if s.encoding != "" {
		// A decoder has no errors, but writes this for what it cannot read.
		if bad = bytes.Index(text, []byte(string(utf8.RuneError))); bad < 0 {
			return nil
		}
		return s.errorAt(line+countLines(text[:bad]), "the text is not valid %s; give the file's real encoding with --encoding", s.encoding)
	}
	if simdutf8.Valid(text) { // on text with accents, utf8.Valid would be a quarter of the whole read
		return nil
	}
	_, bad, _ = encoding.UTF8Validator.Transform(make([]byte, len(text)), text, true)
	return s.notUTF8Error(line + countLines(text[:bad]))
}

func countLines(text []byte) int64 {
	return int64(bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n")))
}

func (s *source) notUTF8Error(line int64) error {
	return s.errorAt(line, "the text is not UTF-8; name its encoding with --encoding (windows-1252, gbk, shift_jis, utf-16le, ...)")
}

func (s *source) quoteError(line int64) error {
	return s.errorAt(line, `a quote that starts a field is not closed at its end; close it, and write a quote inside quotes as ""`)
}

func (s *source) errorAt(line int64, format string, args ...any) error {
	return fault.Data.Errorf("%s: %s", pipeline.Place{File: s.name, Line: line}, fmt.Sprintf(format, args...))
}

func (s *source) changedError() error {
	return fault.IO.Errorf("%s changed while it was being read; run the job again once the file is complete", s.name)
}

func (s *source) readError(err error) error {
	if fault.KindOf(err) == fault.Bug {
		return fault.IO.Errorf("reading %s: %w", s.name, err)
	}
	return fmt.Errorf("%s: %w", s.name, err)
}
