package delimited

import (
	"math/bits"
	"strconv"
)

// separator is the byte between two fields, or one of the two values below.
type separator byte

const (
	// blanks stands for any run of spaces and tabs.
	blanks separator = ' '
	// noSeparator never occurs in valid text, so that each row is one field.
	noSeparator separator = 0xff
)

func (s separator) String() string {
	switch s {
	case blanks:
		return "spaces"
	case '\t':
		return "tabs"
	}
	return strconv.QuoteRune(rune(s))
}

func (s separator) is(c byte) bool { return c == byte(s) || s == blanks && c == '\t' }

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// scanner splits text into rows and fields. It is the only code that knows the rules of quoting: a
// quote opens a field only at its start, padding aside, and is doubled inside.
type scanner struct {
	separator separator
	text      []byte
	marks     []uint64
	// at is where the next row starts.
	at int
	// bounds gains, for each row, the position before it and the position after each of its fields.
	bounds []int32
	// lines counts the line ends passed, those inside quotes too.
	lines int64
	// strayQuote is set when a quote runs past the end of a line and is closed in the middle of a field.
	strayQuote bool
	// openQuote is set when the text ends inside quotes.
	openQuote bool
}

// split starts on text, to find its fields.
func (s *scanner) split(text []byte) {
	other := byte(s.separator)
	if s.separator == blanks {
		other = '\t'
	}
	s.start(text, byte(s.separator), other)
}

// skim starts on text, to find only the ends of its rows, which is much faster.
func (s *scanner) skim(text []byte) { s.start(text, '\n', '\n') }

func (s *scanner) start(text []byte, a, b byte) {
	*s = scanner{separator: s.separator, text: text, marks: mark(s.marks, text, a, b), bounds: s.bounds[:0]}
}

// next passes one row. It returns false, and stays where it was, if the text ends before the row does.
func (s *scanner) next() bool {
	text, marks := s.text, s.marks
	single := byte(s.separator)
	if s.separator == blanks {
		single = byte(noSeparator)
	}
	bounds := append(s.bounds, int32(s.at-1))
	var breaks int64
	word, set := s.marksFrom(s.at)
	for {
		for set == 0 {
			if word++; word >= len(marks) {
				return false
			}
			set = marks[word]
		}
		p := word<<6 + bits.TrailingZeros64(set)
		set &= set - 1
		switch c := text[p]; {
		case c == single:
			bounds = append(bounds, int32(p))
		case c == '\n' || c == '\r':
			s.endRow(bounds, p, breaks)
			return true
		case c == '"':
			if s.startsField(p) {
				end, inside := s.passQuoted(p)
				breaks += inside
				word, set = s.marksFrom(end)
			}
		case p > s.at && !isBlank(text[p-1]):
			bounds = append(bounds, int32(p))
		}
	}
}

func (s *scanner) marksFrom(p int) (word int, set uint64) {
	return p >> 6, s.marks[p>>6] >> (p & 63) << (p & 63)
}

func (s *scanner) endRow(bounds []int32, p int, breaks int64) {
	// Blanks at the end of a line have ended its last field already.
	if s.separator != blanks || len(bounds) == len(s.bounds)+1 || !isBlank(s.text[p-1]) {
		bounds = append(bounds, int32(p))
	}
	if s.beginsCRLF(p) {
		p++
	}
	s.at, s.bounds = p+1, bounds
	s.lines += breaks + 1
}

func (s *scanner) beginsCRLF(p int) bool {
	return s.text[p] == '\r' && p+1 < len(s.text) && s.text[p+1] == '\n'
}

func (s *scanner) startsField(p int) bool {
	for ; p > s.at; p-- {
		if c := s.text[p-1]; s.separator.is(c) {
			return true
		} else if !isBlank(c) {
			return false
		}
	}
	return true
}

func (s *scanner) endsField(p int) bool {
	for _, c := range s.text[p:] {
		if s.separator.is(c) || c == '\n' || c == '\r' {
			return true
		} else if !isBlank(c) {
			return false
		}
	}
	return true
}

// passQuoted returns the position after the quote that closes the one at open, and the number of
// line ends between them.
func (s *scanner) passQuoted(open int) (end int, breaks int64) {
	word, set := s.marksFrom(open + 1)
	for {
		for set == 0 {
			if word++; word >= len(s.marks) {
				s.openQuote = true
				return len(s.text), breaks
			}
			set = s.marks[word]
		}
		p := word<<6 + bits.TrailingZeros64(set)
		set &= set - 1
		switch c := s.text[p]; {
		case c == '"' && p+1 < len(s.text) && s.text[p+1] == '"':
			word, set = s.marksFrom(p + 2)
		case c == '"':
			s.strayQuote = s.strayQuote || breaks > 0 && !s.endsField(p+1)
			return p + 1, breaks
		case c == '\n' || c == '\r' && !s.beginsCRLF(p):
			breaks++
		}
	}
}

// isEmptyRow says whether the row just passed, which began at start, has only separators and padding.
func (s *scanner) isEmptyRow(start int) bool {
	for _, c := range s.text[start:s.at] {
		if c > ' ' && c != byte(s.separator) {
			return false
		}
	}
	return true
}
