package delimited

import (
	"bytes"
	"unicode/utf8"

	"github.com/knnpipe/knnpipe/pipeline/numeral"
)

// notation is how a file writes its numbers.
type notation struct {
	// mark is the decimal mark, or 0 while no number has shown it.
	mark byte
	// mixed is set if the file has both marks, so that neither can be trusted to separate thousands.
	mixed bool
}

// plainNotation is that of a format that fixes the decimal mark. Its 1,234 is text, whose meaning nothing shows.
var plainNotation = notation{mark: '.', mixed: true}

func otherMark(mark byte) byte { return '.' + ',' - mark }

// parseFormatted is parseNumber for numbers as they are printed for people: with thousands separators
// or a typographic minus.
func parseFormatted(text []byte, mark byte) (uint64, kind) {
	if value, k := parseNumber(text, mark); k != word || len(text) == 0 || text[0] > '9' && text[0] < utf8.RuneSelf {
		return value, k
	}
	if plain := numeral.Ungrouped(text, mark); len(plain) < len(text) {
		return parseNumber(plain, mark)
	}
	return 0, word
}

func isNumber(text []byte) bool {
	if _, k := parseFormatted(text, '.'); k != word {
		return true
	}
	_, k := parseFormatted(text, ',')
	return k != word
}

// markVotes counts what cells say about the decimal mark.
type markVotes struct {
	// point and comma count the numbers that can be read with only that mark.
	point, comma int
	// either counts the numbers that have another value with each mark, such as 1,234, or
	// that may be no number at all, such as 192.168.100.200.
	either       int
	plain, words int
}

func (v *markVotes) add(text []byte) {
	point, pointKind := parseFormatted(text, '.')
	comma, commaKind := parseFormatted(text, ',')
	switch {
	case pointKind == word && commaKind == word:
		v.words++
	case commaKind == word:
		v.point++
	case pointKind == word && bytes.IndexByte(text, ',') >= 0:
		v.comma++
	case point != comma:
		v.either++
	default:
		v.plain++
	}
}

// MarkSurvey finds the decimal mark of the numbers that a spreadsheet stores as text.
type MarkSurvey struct{ columns []markVotes }

// Add takes a cell of text.
func (s *MarkSurvey) Add(column int, text []byte) {
	for len(s.columns) <= column {
		s.columns = append(s.columns, markVotes{})
	}
	s.columns[column].add(trim(text))
}

// Mark returns a value for Options.Decimal, which is empty unless the cells agree on one.
func (s *MarkSurvey) Mark() string {
	if n := notationFrom(s.columns); n.mark != 0 && !n.mixed {
		return string(n.mark)
	}
	return ""
}

// notationFrom returns the notation that columns show. Those that are mostly words have no say.
func notationFrom(columns []markVotes) notation {
	var point, comma int
	for _, v := range columns {
		if v.words <= v.point+v.comma+v.either+v.plain {
			point, comma = point+v.point, comma+v.comma
		}
	}
	n := notation{mixed: point > 0 && comma > 0}
	if comma > point {
		n.mark = ','
	} else if point > 0 {
		n.mark = '.'
	}
	return n
}
