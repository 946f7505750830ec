package delimited

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Each holds one byte eight times, for work on eight characters at once.
const (
	eachOne  = 0x0101010101010101
	eachHigh = 0x80 * eachOne
)

// classes has a bit for each of 64 bytes of text.
type classes struct{ quotes, lineEnds, separators uint64 }

// marker finds the marks of a text: the bytes at which a scanner has something to decide.
type marker struct {
	// marks holds -1 and then their positions.
	marks []int32
	// regular is set if each quote opens a field, closes one or is doubled inside one, with no
	// padding. Quoted text then follows from counting quotes, and has no marks but its line ends.
	regular bool
	// quoted has a bit for each byte of regular text that is in quotes.
	quoted []uint64

	classes []classes
	bitmap  []uint64
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// mark finds the marks of text, which starts a row. Separators are marks only if fields are wanted.
func (m *marker) mark(text []byte, sep separator, fields bool) {
	a, b := byte(sep), byte(sep)
	if sep == blanks {
		b = '\t'
	}
	whole := len(text) / 64
	m.classes, m.bitmap, m.quoted = resize(m.classes, whole+1), resize(m.bitmap, whole+1), resize(m.quoted, whole+1)
	var tail [64]byte
	n := copy(tail[:], text[whole*64:])
	classify(m.classes[:whole], text, a, b)
	classify(m.classes[whole:], tail[:], a, b)

	wanted := -asBit(fields)
	if m.regular = m.markRegular(wanted, n); !m.regular {
		for i, c := range m.classes {
			m.bitmap[i], m.quoted[i] = c.quotes|c.lineEnds|c.separators&wanted, 0
		}
	}
	// The marks are listed in parts, so that their memory follows their number and not the text's length.
	const part = 256
	m.marks = append(m.marks[:0], -1)
	for i := 0; i < len(m.bitmap); i += part {
		words := m.bitmap[i:min(i+part, len(m.bitmap))]
		if room := 64 * len(words); cap(m.marks)-len(m.marks) < room {
			m.marks = slices.Grow(m.marks, len(m.marks)+2*room)
		}
		n := len(m.marks)
		m.marks = m.marks[:n+listBits(m.marks[n:cap(m.marks)], words, int32(64*i))]
	}
}

// markRegular fills the bitmaps as if the text were regular, and says whether it is. The text has
// tail bytes in its last word.
func (m *marker) markRegular(wanted uint64, tail int) bool {
	// These carry the last bit of one word to the next.
	var inQuotes, afterClose uint64
	afterEdge := uint64(1)
	var anyQuote, misplaced uint64
	bitmap, quoted := m.bitmap[:len(m.classes)], m.quoted[:len(m.classes)]
	for i, c := range m.classes {
		inside, edges := -inQuotes, c.quotes|c.lineEnds|c.separators
		// Once there is a quote, the next are too irregular for the branch to pay.
		if anyQuote |= c.quotes; anyQuote != 0 {
			if i == len(m.classes)-1 {
				edges |= 1 << tail
			}
			inside ^= runningParity(c.quotes)
			opens, closes := c.quotes&inside, c.quotes&^inside
			misplaced |= opens&^(edges<<1|afterEdge) | (closes<<1|afterClose)&^edges
			inQuotes, afterClose = inside>>63, closes>>63
		}
		afterEdge = edges >> 63
		bitmap[i], quoted[i] = c.lineEnds|c.separators&wanted&^inside, inside
	}
	return misplaced == 0
}

// runningParity sets each bit to the parity of the bits of x up to it.
func runningParity(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}

func (m *marker) isQuoted(p int) bool { return m.quoted[p>>6]>>(p&63)&1 != 0 }

// classifyPortable fills each element of out from 64 bytes of text, in which a and b are separators.
func classifyPortable(out []classes, text []byte, a, b byte) {
	equal := func(w uint64, c byte) uint64 {
		w ^= uint64(c) * eachOne
		return eachHigh &^ (w&^eachHigh + 0x7f*eachOne | w)
	}
	gather := func(highBits uint64) uint64 { return highBits * 0x0002040810204081 >> 56 }
	for i := range out {
		var c classes
		for at := 0; at < 64; at += 8 {
			w := binary.LittleEndian.Uint64(text[i*64+at:])
			c.quotes |= gather(equal(w, '"')) << at
			c.lineEnds |= gather(equal(w, '\n')|equal(w, '\r')) << at
			c.separators |= gather(equal(w, a)|equal(w, b)) << at
		}
		out[i] = c
	}
}

// listBitsPortable writes the positions of the set bits, counted from base, and returns their
// number. out has room for all bits.
func listBitsPortable(out []int32, words []uint64, base int32) (n int) {
	for _, w := range words {
		for ; w != 0; w &= w - 1 {
			out[n] = base + int32(bits.TrailingZeros64(w))
			n++
		}
		base += 64
	}
	return n
}
