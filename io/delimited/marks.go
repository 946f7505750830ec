package delimited

import (
	"encoding/binary"
	"slices"
)

// Each holds one byte eight times, for work on eight characters at once.
const (
	eachOne  = 0x0101010101010101
	eachHigh = 0x80 * eachOne
)

// mark returns a bitmap, in marks' memory, of the bytes of text that can end a field: quotes, line
// ends, a and b.
func mark(marks []uint64, text []byte, a, b byte) []uint64 {
	whole := len(text) / 64
	marks = slices.Grow(marks[:0], whole+1)[:whole+1]
	markWords(marks[:whole], text, a, b)
	var tail [64]byte
	n := copy(tail[:], text[whole*64:])
	markWords(marks[whole:], tail[:], a, b)
	marks[whole] &= 1<<n - 1
	return marks
}

// markWordsPortable fills each word of marks from 64 bytes of text.
func markWordsPortable(marks []uint64, text []byte, a, b byte) {
	differs := func(w uint64, c byte) uint64 {
		w ^= uint64(c) * eachOne
		return w&^eachHigh + 0x7f*eachOne | w
	}
	for i := range marks {
		var set uint64
		for at := 0; at < 64; at += 8 {
			w := binary.LittleEndian.Uint64(text[i*64+at:])
			found := eachHigh &^ (differs(w, '"') & differs(w, '\n') & differs(w, '\r') & differs(w, a) & differs(w, b))
			set |= found * 0x0002040810204081 >> 56 << at // gathers the eight high bits
		}
		marks[i] = set
	}
}
