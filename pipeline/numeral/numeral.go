// Package numeral reads numbers as people write them.
package numeral

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Notation is how a text file writes its numbers and dates. The zero value is 1234.5.
type Notation struct {
	// Comma is set where one and a half is 1,5.
	Comma bool `json:"comma,omitempty"`
	// Grouped is set where the decimal mark is certain, so that other marks can only set off thousands.
	Grouped bool `json:"grouped,omitempty"`
	// DateOrder is dmy or mdy, where that is known of a column of dates.
	DateOrder string `json:"date_order,omitempty"`
}

// Parse reads a number in the plain notation.
func Parse(text string) (float64, bool) { return Notation{}.Parse(text) }

// Parse reads a decimal number.
func (n Notation) Parse(text string) (float64, bool) {
	if IsWord(text) {
		return 0, false
	}
	number, err := strconv.ParseFloat(n.Plain(text), 64)
	return number, err == nil
}

// wordBytes are those that no number has. Go's own spellings, such as 0x1p3 and 1_000, are words in a table.
var wordBytes = func() (set [256]bool) {
	for c := '!'; c <= '~'; c++ {
		set[c] = !strings.ContainsRune("0123456789+-.,'e infinity nan", unicode.ToLower(c))
	}
	return set
}()

// IsWord tells most words and dates at a glance. strconv takes ten times as long to make an error of them.
func IsWord(text string) bool {
	for i := range len(text) {
		if wordBytes[text[i]] || text[i] == '-' && i > 0 && text[i-1]-'0' <= 9 {
			return true
		}
	}
	return false
}

// Plain returns a number as strconv reads it. What it makes of other text is no number either.
func (n Notation) Plain(text string) string {
	text = strings.TrimSpace(text)
	mark := byte('.')
	if n.Comma {
		mark = ','
	}
	if n.Grouped {
		text = string(Ungrouped([]byte(text), mark))
	}
	if n.Comma && strings.Contains(text, ".") {
		return ""
	}
	return strings.Replace(text, string(mark), ".", 1)
}

// Ungrouped returns a number as it is printed for people, with the given decimal mark, without its
// thousands separators and with a plain minus. It returns nil where the groups are not of three digits. It may return text itself.
func Ungrouped(text []byte, mark byte) []byte {
	sign, unsigned := cutMinus(text)
	lead := leadingDigits(unsigned)
	rest := unsigned[lead:]
	separator := groupSeparator(unsigned[:lead], rest, mark)
	switch {
	case separator == nil && len(text)-len(unsigned) == len(sign):
		return text
	case separator != nil && leadingDigits(rest[len(separator):]) != 3: // the usual answer, which needs no copy
		return nil
	}
	plain := append(append(make([]byte, 0, 32), sign...), unsigned[:lead]...)
	for separator != nil && bytes.HasPrefix(rest, separator) {
		if rest = rest[len(separator):]; leadingDigits(rest) != 3 {
			return nil
		}
		plain, rest = append(plain, rest[:3]...), rest[3:]
	}
	return append(plain, rest...)
}

// cutMinus splits off a minus of either kind, and returns it as a plain one.
func cutMinus(text []byte) (sign string, rest []byte) {
	if first, size := utf8.DecodeRune(text); first == '-' || first == '−' {
		return "-", text[size:]
	}
	return "", text
}

func leadingDigits(text []byte) (count int) {
	for count < len(text) && text[count]-'0' <= 9 {
		count++
	}
	return count
}

// groupSeparator returns the start of rest if it may separate thousands from the digits before it, and else nil.
func groupSeparator(digits, rest []byte, mark byte) []byte {
	first, size := utf8.DecodeRune(rest)
	if len(digits) < 1 || len(digits) > 3 || digits[0] == '0' || first == rune(mark) || !strings.ContainsRune(".,' ’\u00a0\u202f", first) {
		return nil
	}
	return rest[:size]
}
