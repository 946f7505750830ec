package delimited

import (
	"bytes"
	"slices"
	"strings"
)

const noBreakSpace = "\u00a0"

// isPadding says whether c is white space, the NUL of fixed-width exports or DOS's end of file.
func isPadding(c byte) bool {
	const set uint64 = 1<<' ' | 1<<'\t' | 1<<'\r' | 1<<'\n' | 1<<0 | 1<<0x1a
	return c <= ' ' && set>>c&1 != 0
}

// isVisible says whether c is ASCII that is surely no padding.
func isVisible(c byte) bool { return c-'!' <= '~'-'!' }

// trim removes padding and no-break spaces.
func trim(field []byte) []byte {
	for len(field) > 0 {
		switch last := len(field) - 1; {
		case isPadding(field[0]):
			field = field[1:]
		case isPadding(field[last]):
			field = field[:last]
		case last > 0 && string(field[:2]) == noBreakSpace:
			field = field[2:]
		case last > 0 && string(field[last-1:]) == noBreakSpace:
			field = field[:last-1]
		default:
			return field
		}
	}
	return field
}

// unwrap returns a field without its padding and its outer quotes. Quotes inside are still doubled.
func unwrap(field []byte) (content []byte, quoted bool) {
	if n := len(field); n > 0 && (!isVisible(field[0]) || !isVisible(field[n-1])) {
		field = trim(field)
	}
	if n := len(field); n >= 2 && field[0] == '"' && field[n-1] == '"' {
		return field[1 : n-1], true
	}
	return field, false
}

// unescapePortable copies the content of a quoted field with one quote for each pair, and returns
// the new length. Its faster twin reads and writes up to slack bytes past the ends.
func unescapePortable(out, content []byte) (n int) {
	for {
		i := bytes.Index(content, []byte(`""`))
		if i < 0 {
			return n + copy(out[n:], content)
		}
		n += copy(out[n:], content[:i+1])
		content = content[i+2:]
	}
}

// missingTokens are the spellings of a missing value.
type missingTokens struct {
	tokens []string
	// loose are missing in any letter case and in quotes too, but only among numbers, where they can
	// mean nothing else. Among words, Na is sodium.
	loose []string
	// numeric is set if a token could be taken for a number, as -999 could.
	numeric bool
	// lengths has, for each first byte, a bit for the length of each token, modulo 8.
	lengths [256]uint8
}

func newMissingTokens(tokens []string) missingTokens {
	var m missingTokens
	if len(tokens) == 0 {
		tokens = []string{"NA", "N/A", "NaN", "null", "?"}
		m.loose = []string{"#N/A", "<NA>", "-nan"}
	}
	for _, token := range tokens {
		token = strings.TrimSpace(token)
		m.tokens = append(m.tokens, token)
		m.numeric = m.numeric || isNumber([]byte(token))
		if token != "" {
			m.lengths[token[0]] |= 1 << (len(token) % 8)
		}
	}
	m.loose = append(m.loose, m.tokens...)
	return m
}

func (m *missingTokens) has(content []byte, quoted bool) bool {
	return len(content) == 0 || !quoted && m.lengths[content[0]]>>(len(content)&7)&1 != 0 && m.lists(content)
}

func (m *missingTokens) lists(content []byte) bool { return slices.Contains(m.tokens, string(content)) }

func (m *missingTokens) hasAmongNumbers(content []byte) bool {
	return len(content) == 0 || slices.ContainsFunc(m.loose, func(token string) bool {
		return len(token) == len(content) && strings.EqualFold(token, string(content))
	})
}

func parseBool(content []byte) (value, ok bool) {
	switch string(content) {
	case "true", "True", "TRUE":
		return true, true
	case "false", "False", "FALSE":
		return false, true
	}
	return false, false
}
