package delimited

import (
	"bytes"
	"slices"
	"strings"
)

const noBreakSpace = "\u00a0"

// trim removes padding: spaces, no-break spaces and control characters.
func trim(field []byte) []byte {
	for len(field) > 0 {
		switch last := len(field) - 1; {
		case field[0] <= ' ':
			field = field[1:]
		case field[last] <= ' ':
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
	field = trim(field)
	if n := len(field); n >= 2 && field[0] == '"' && field[n-1] == '"' {
		return field[1 : n-1], true
	}
	return field, false
}

// appendUnescaped appends the content of a quoted field, with one quote for each pair.
func appendUnescaped(out, content []byte) []byte {
	for {
		i := bytes.IndexByte(content, '"')
		if i < 0 {
			return append(out, content...)
		}
		out = append(out, content[:i+1]...)
		content = content[i+1:]
		if len(content) > 0 && content[0] == '"' {
			content = content[1:]
		}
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
	longest int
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
		m.longest = max(m.longest, len(token))
	}
	m.loose = append(m.loose, m.tokens...)
	return m
}

func (m *missingTokens) has(content []byte, quoted bool) bool {
	return len(content) == 0 || !quoted && len(content) <= m.longest && slices.Contains(m.tokens, string(content))
}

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
