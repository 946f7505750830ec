package delimited

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// A sample has up to sampleRows rows. It has fewer of long ones, so that opening stays quick.
const (
	sampleRows     = 200
	sampleBytes    = 32 << 10
	fewestRows     = 8
	fewestRowBytes = 1 << 20
)

// usualSeparators are in order of preference, for text that reads equally well with several.
const usualSeparators = "\t;|,"

// cell is a field of the sample.
type cell struct {
	text           []byte
	quoted, number bool
	// missing is set if it would be missing among numbers, and gap if anywhere.
	missing, gap bool
}

// isValue says whether the cell is something that a column would hardly be named.
func (c cell) isValue() bool {
	_, boolean := parseBool(c.text)
	return c.number || boolean
}

// row is a row of the sample that is not empty.
type row struct {
	cells []cell
	// text is the whole row. It starts offset bytes and lines line ends into the sample, and
	// stops at end, after endLines.
	text            []byte
	offset, end     int
	lines, endLines int64
}

func (r row) hasValue() bool { return slices.ContainsFunc(r.cells, cell.isValue) }

// filled counts the cells that have text.
func (r row) filled() int {
	return count(r.cells, func(c cell) bool { return len(c.text) > 0 })
}

// usedWidth counts the cells up to the last that has text.
func (r row) usedWidth() int {
	n := len(r.cells)
	for n > 0 && len(r.cells[n-1].text) == 0 && !r.cells[n-1].quoted {
		n--
	}
	return n
}

func count[T any](items []T, test func(T) bool) (n int) {
	for _, item := range items {
		if test(item) {
			n++
		}
	}
	return n
}

// sample is the start of a file, split at one separator.
type sample struct {
	separator separator
	rows      []row
	// width is the most usual number of fields.
	width int
	// tooWide and brokenQuote say why the rows stop early, after this many lines.
	tooWide, brokenQuote bool
	lines                int64
}

func takeSample(text []byte, sep separator, missing *missingTokens) sample {
	s := sample{separator: sep}
	scan := scanner{separator: sep}
	scan.split(text)
	var room []cell // one allocation serves many rows
	for len(s.rows) < sampleRows && (scan.at < sampleBytes || len(s.rows) < fewestRows) {
		r := row{offset: scan.at, lines: scan.lines}
		scan.bounds = scan.bounds[:0]
		if !scan.next() || scan.strayQuote {
			s.brokenQuote, s.lines = scan.strayQuote || scan.openQuote, r.lines
			break
		}
		if scan.isEmptyRow(r.offset) {
			continue
		}
		if s.tooWide = len(scan.bounds)-1 > maxColumns; s.tooWide {
			break
		}
		r.text, r.end, r.endLines = trim(text[r.offset:scan.at]), scan.at, scan.lines
		width := len(scan.bounds) - 1
		if len(room) < width {
			room = make([]cell, max(width, 512))
		}
		r.cells, room = room[:width:width], room[width:]
		for i := range r.cells {
			content, quoted := unwrap(text[scan.bounds[i]+1 : scan.bounds[i+1]])
			c := cell{text: trim(content), quoted: quoted}
			c.missing, c.gap = missing.hasAmongNumbers(c.text), missing.has(c.text, false)
			c.number = !c.missing && isNumber(c.text)
			r.cells[i] = c
		}
		s.rows = append(s.rows, r)
	}
	s.width = cmp.Or(widthUnderNotes(s.rows), usualWidth(s.rows))
	return s
}

// widthUnderNotes returns the width of a table that ends the rows, with a plain header, and has only
// narrower notes above it, which may outnumber its rows. If there is none it returns 0.
func widthUnderNotes(rows []row) int {
	if len(rows) == 0 {
		return 0
	}
	width := len(rows[len(rows)-1].cells)
	top := slices.IndexFunc(rows, func(r row) bool { return len(r.cells) >= width || r.cells[0].number })
	if below := rows[top+1:]; top == 0 || len(rows[top].cells) != width || len(withWidth(below, width)) != len(below) || classifyTopRow(rows[top], below) != sureHeader {
		return 0
	}
	return width
}

// usualWidth returns the most frequent number of fields. In a tie, rows with numbers count for more
// than titles, and then the first to have two fields wins.
func usualWidth(rows []row) int {
	votes := map[int]int{}
	for _, r := range rows {
		votes[len(r.cells)] += sampleRows + int(asBit(r.hasValue()))
	}
	best := 0
	for _, r := range rows {
		if n := len(r.cells); votes[n] > votes[best] || votes[n] == votes[best] && best == 1 {
			best = n
		}
	}
	return best
}

// fit says how much like a table the sample is. Each row of the usual width adds up to 1.
func (s sample) fit() (total float64) {
	if s.width < 2 {
		return 0
	}
	sure := false
	for _, r := range withWidth(s.rows, s.width) {
		var sum float64
		for _, c := range r.cells {
			if len(c.text) > 0 {
				fit := s.cellFit(c)
				sum, sure = sum+fit, sure || fit == 1
			}
		}
		total += sum / float64(max(1, r.filled()))
	}
	if s.separator == blanks && !sure {
		return 0 // words with spaces between them are more likely one text
	}
	return total
}

// cellFit is highest for a number or a quoted field, and lowest for text that looks like several fields.
func (s sample) cellFit(c cell) float64 {
	if c.number || c.missing || c.quoted && bytes.Count(c.text, []byte(`"`)) == 2*bytes.Count(c.text, []byte(`""`)) {
		return 1
	}
	first, rest, _ := bytes.Cut(c.text, []byte(" "))
	second, _, _ := bytes.Cut(trim(rest), []byte(" "))
	switch {
	case bytes.ContainsAny(c.text, usualSeparators+`"`), isNumber(first) && isNumber(second):
		return 0.25
	case s.separator == blanks:
		return 0.5 // any text falls apart into words
	}
	return 0.75
}

// chooseSeparator returns the sample of text that looks most like a table.
func chooseSeparator(text []byte, missing *missingTokens) sample {
	best := takeSample(text, noSeparator, missing)
	if len(best.rows) == 0 {
		return takeSample(text, ',', missing)
	}
	top, rest := best.rows[0], best.rows[1:]
	if len(rest) > 0 && !bytes.ContainsAny(top.text, usualSeparators) && !bytes.HasPrefix(top.text, []byte("#")) &&
		!slices.ContainsFunc(rest, func(r row) bool { return !r.cells[0].number && !r.cells[0].missing }) &&
		!slices.ContainsFunc(best.rows, func(r row) bool { return r.cells[0].number && bytes.ContainsRune(r.text, ' ') }) {
		return best // one column of numbers, in which a comma is part of the number
	}
	var bestFit float64
	for _, sep := range []byte(usualSeparators + string(blanks)) {
		if bytes.IndexByte(text, sep) < 0 && (separator(sep) != blanks || bytes.IndexByte(text, '\t') < 0) {
			continue
		}
		s := takeSample(text, separator(sep), missing)
		if s.tooWide {
			return s
		}
		if fit := s.fit(); fit > bestFit {
			best, bestFit = s, fit
		}
	}
	if bestFit > 0 {
		return best
	}
	// Rows that do have a separator are then reported, instead of becoming text.
	sep := separator(',')
	if i := strings.IndexAny(string(top.text), usualSeparators); i >= 0 {
		sep = separator(top.text[i])
	}
	return takeSample(text, sep, missing)
}
