package delimited

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// grid is a block of text with the bounds of its fields, as a scanner gives them, for rows of equal width.
type grid struct {
	text         []byte
	bounds       []int32
	stride, rows int
}

func (g *grid) field(row, field int) []byte {
	at := row*g.stride + field
	return g.text[g.bounds[at]+1 : g.bounds[at+1]]
}

// piece is what one block holds of one column.
type piece struct {
	// kind is word once the piece is read as text.
	kind kind
	// done is set once the piece is read as numbers.
	done bool
	// doubtful is set if a cell is missing only if the column has numbers.
	doubtful bool
	nulls    []int32
	text     []byte
}

// decodeNumbers fills values with the bits of int64s, or of float64s if any cell needs one. It
// returns false at the first cell that is neither.
func (p *piece) decodeNumbers(values []uint64, g *grid, field int, mark byte, missing *missingTokens) bool {
	for row := 0; row < len(values); row++ {
		if !missing.numeric {
			switch bounds := g.bounds[row*g.stride+field:]; p.kind {
			case integer:
				row += shortIntegers(values[row:], g.text, bounds, g.stride)
			case float:
				row += floats(values[row:], g.text, bounds, g.stride, mark)
			}
			if row == len(values) {
				break
			}
		}
		content, quoted := unwrap(g.field(row, field))
		if quoted {
			content = trim(content)
		}
		value, k := parseNumber(content, mark)
		if (k == word || missing.numeric) && missing.hasAmongNumbers(content) {
			p.doubtful = p.doubtful || !missing.has(content, quoted)
			p.nulls = append(p.nulls, int32(row))
			values[row] = 0
			continue
		}
		if k > float {
			return false
		}
		p.kind = store(values[:row+1], p.kind, value, k)
	}
	return true
}

// store puts a value of kind k in the last place of values, converts whichever is still whole if
// the kinds differ, and returns the kind that all then have.
func store(values []uint64, held kind, value uint64, k kind) kind {
	last := len(values) - 1
	values[last] = value
	if k < held {
		toFloats(values[last:])
	} else if k > held && held == integer {
		toFloats(values[:last])
	}
	return max(held, k)
}

func toFloats(values []uint64) {
	for i, v := range values {
		values[i] = math.Float64bits(float64(int64(v)))
	}
}

// loadShort returns the up to eight characters at text[start:end] as digit values, the last in the highest byte.
func loadShort(text []byte, start, end int) uint64 {
	return (binary.LittleEndian.Uint64(text[start:start+8]) ^ '0'*eachOne) << (uint(start-end) * 8 & 63)
}

// shortIntegers decodes cells for as long as they are bare integers of up to eight digits, and returns how many were.
func shortIntegers(values []uint64, text []byte, bounds []int32, stride int) int {
	at := 0
	for i := range values {
		start, end := int(bounds[at])+1, int(bounds[at+1])
		at += stride
		negative := asBit(text[start] == '-')
		first := start + int(negative)
		digits := loadShort(text, first, end)
		// Only a lone 0 may start with 0. The test has no branch, since zeros come at random.
		if uint(end-first-1) >= 8 || nonDigits(digits)|asBit(text[first] == '0')&asBit(end-start > 1) != 0 {
			return i
		}
		values[i] = eightDigits(digits) ^ -negative + negative
	}
	return len(values)
}

// floats decodes cells for as long as they are bare numbers, and returns how many were.
func floats(values []uint64, text []byte, bounds []int32, stride int, mark byte) int {
	at := 0
	marks := uint64(mark^'0') * eachOne
	for i := range values {
		start, end := int(bounds[at])+1, int(bounds[at+1])
		at += stride
		negative := asBit(text[start] == '-')
		first := start + int(negative)
		if length := end - first; uint(length-1) < 8 {
			digits := loadShort(text, first, end)
			// With one non-digit, point has the lowest bit of its byte. With none, it is 0.
			point := nonDigits(digits) >> 7
			hasPoint := asBit(point != 0)
			wrong := point&(point-1) | (digits^marks)&(point*0xff) |
				asBit(length == 1)&hasPoint | asBit(text[first] == '0')&asBit(length > 1)&^hasPoint
			if wrong == 0 {
				before := point - hasPoint
				digits = digits&before<<8 | digits&^(before|point*0xff)
				decimals := bits.LeadingZeros64(point) / 8 & 7
				values[i] = math.Float64bits(float64(int64(eightDigits(digits)))/shortDivisors[decimals]) | negative<<63
				continue
			}
		}
		value, k := parseNumber(text[start:end], mark)
		if k != float {
			return i
		}
		values[i] = value
	}
	return len(values)
}

// decodeText keeps the cells' text, and fills ends with where each stops. With no missing tokens,
// only a bare empty cell is null.
func (p *piece) decodeText(ends []int32, g *grid, field int, missing *missingTokens) {
	size := 0
	for row := range ends {
		size += len(g.field(row, field))
	}
	text := make([]byte, 0, size)
	var nulls []int32
	for row := range ends {
		switch content, quoted := unwrap(g.field(row, field)); {
		case len(content) == 0 && !quoted, missing != nil && missing.has(content, quoted):
			nulls = append(nulls, int32(row))
		case quoted:
			text = appendUnescaped(text, content)
		default:
			text = append(text, content...)
		}
		ends[row] = int32(len(text))
	}
	*p = piece{kind: word, nulls: nulls, text: text}
}
