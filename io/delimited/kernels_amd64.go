//go:build !purego

package delimited

import (
	"math"

	"golang.org/x/sys/cpu"
)

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

func classify(out []classes, text []byte, a, b byte) {
	if hasAVX2 {
		classifyAVX2(out, text, a, b)
	} else {
		classifyPortable(out, text, a, b)
	}
}

func listBits(out []int32, words []uint64, base int32) int {
	if hasAVX2 {
		return listBitsBMI(out, words, base)
	}
	return listBitsPortable(out, words, base)
}

func unescape(out, content []byte) int {
	if hasAVX2 {
		return unescapeAVX2(out, content)
	}
	return unescapePortable(out, content)
}

func decodeBare(values []uint64, c cells, mark byte, as kind) uint64 {
	// The kernel takes four cells at a time, and reads the 24 bytes before the end of each.
	n := len(values)
	if !hasAVX2 || n < 4 || c.bounds[0] < 24 {
		return decodeBarePortable(values, c, mark, as)
	}
	// The first cell tells whether the column's numbers are likely to need stripping.
	var exponents []int64
	first := c.at(0)
	_, scientific := exponentAtEnd(first)
	if scientific = scientific && as == float; scientific || len(first) > 0 && min(first[0], first[len(first)-1]) <= '"' {
		var bounds [2 * 64]int32
		var powers [64]int64
		if scientific {
			exponents = powers[:n]
		}
		c = strip(c, bounds[:2*n], exponents)
	}
	left := decodeAVX2(values, c.text, c.bounds, c.stride, exponents, mark, as == float, &decodeConstants)
	if last := n - 4; n%4 != 0 {
		exponents = exponents[min(last, len(exponents)):]
		left |= decodeAVX2(values[last:], c.text, c.from(last).bounds, c.stride, exponents, mark, as == float, &decodeConstants) << last
	}
	return left
}

// strip returns the cells, with bounds as their bounds, without their spaces and quotes. If there
// is room for exponents, it moves those there.
func strip(c cells, bounds []int32, exponents []int64) cells {
	text := c.text
	for row := range len(bounds) / 2 {
		start, end := int(c.bounds[row*c.stride])+1, int(c.bounds[row*c.stride+1])
		for start < end && text[start] == ' ' {
			start++
		}
		for start < end && text[end-1] == ' ' {
			end--
		}
		if end-start > 1 && text[start] == '"' && text[end-1] == '"' {
			start, end = start+1, end-1
		}
		if len(exponents) > 0 {
			if power, ok := exponentAtEnd(text[start:end]); ok {
				exponents[row], end = power, end-4
			}
		}
		bounds[2*row], bounds[2*row+1] = int32(start-1), int32(end)
	}
	return cells{text, bounds, 2}
}

// exponentAtEnd reads an exponent as printf writes it: e-05.
func exponentAtEnd(text []byte) (int64, bool) {
	if len(text) < 4 {
		return 0, false
	}
	text = text[len(text)-4:]
	sign, tens, ones := ','-int64(text[1]), text[2]-'0', text[3]-'0' // a comma is between + and -
	return sign * int64(10*tens+ones), text[0]|0x20 == 'e' && sign*sign == 1 && max(tens, ones) <= 9
}

//go:noescape
func classifyAVX2(out []classes, text []byte, a, b byte)

//go:noescape
func listBitsBMI(out []int32, words []uint64, base int32) int

//go:noescape
func unescapeAVX2(out, content []byte) int

//go:noescape
func decodeAVX2(values []uint64, text []byte, bounds []int32, stride int, exponents []int64, mark byte, floats bool, k *constants) uint64

// lanes is an AVX2 register.
type lanes [4]uint64

func each(x uint64) lanes { return lanes{x, x, x, x} }

// constants are the operands of decodeAVX2.
type constants struct {
	lowByte, minus, zeroDigit, zeroDigits, nines lanes
	seven, eight, fifteen, sixteen, longest      lanes
	// wordBits[i] is the number of bits in the last i+1 words of a cell.
	wordBits [3]lanes
	// places[i] has, for each byte of the ith word from the end, 64 plus the number of bytes after it.
	places                           [3]lanes
	placeBits, oneMark, mostPlaces   lanes
	tens, hundreds, tenThousand      lanes
	tenMillion, ninetyMillion, limit lanes
	// powers has the upper halves of the float64s 1 to 1e7, whose lower halves are zero.
	powers                 [8]uint32
	two52, two84           lanes
	hundredMillion, margin lanes
}

var decodeConstants = func() constants {
	const places = 0x4041424344454647
	k := constants{
		lowByte: each(0xff), minus: each('-'), zeroDigit: each('0'), zeroDigits: each('0' * eachOne), nines: each(9 * eachOne),
		seven: each(7), eight: each(8), fifteen: each(15), sixteen: each(16), longest: each(23),
		wordBits:  [3]lanes{each(64), each(128), each(192)},
		places:    [3]lanes{each(places), each(places + 8*eachOne), each(places + 16*eachOne)},
		placeBits: each(63), oneMark: each(127),
		tens: each(0x010a010a010a010a), hundreds: each(0x0001006400010064), tenThousand: each(1e4),
		tenMillion: each(1e7), ninetyMillion: each(9e7), limit: each(921), mostPlaces: each(22),
		two52: each(math.Float64bits(0x1p52)), two84: each(math.Float64bits(0x1p84)),
		hundredMillion: each(math.Float64bits(1e8)), margin: each(math.Float64bits(0x1p-40)),
	}
	for i := range k.powers {
		k.powers[i] = uint32(math.Float64bits(float64(powersOfTen[i])) >> 32)
	}
	return k
}()
