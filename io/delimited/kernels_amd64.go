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
	if !hasAVX2 || n < 4 || c.bounds[1] < 24 {
		return decodeBarePortable(values, c, mark, as)
	}
	left := decodeAVX2(values, c.text, c.bounds, c.stride, mark, as == float, &decodeConstants)
	if n%4 != 0 {
		left |= decodeAVX2(values[n-4:], c.text, c.from(n-4).bounds, c.stride, mark, as == float, &decodeConstants) << (n - 4)
	}
	return left
}

//go:noescape
func classifyAVX2(out []classes, text []byte, a, b byte)

//go:noescape
func listBitsBMI(out []int32, words []uint64, base int32) int

//go:noescape
func unescapeAVX2(out, content []byte) int

//go:noescape
func decodeAVX2(values []uint64, text []byte, bounds []int32, stride int, mark byte, floats bool, k *constants) uint64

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
	placeBits, oneMark               lanes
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
		tenMillion: each(1e7), ninetyMillion: each(9e7), limit: each(899),
		two52: each(math.Float64bits(0x1p52)), two84: each(math.Float64bits(0x1p84)),
		hundredMillion: each(math.Float64bits(1e8)), margin: each(math.Float64bits(0x1p-40)),
	}
	for i := range k.powers {
		k.powers[i] = uint32(math.Float64bits(float64(powersOfTen[i])) >> 32)
	}
	return k
}()
