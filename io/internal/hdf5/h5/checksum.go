package h5

import (
	"encoding/binary"
	"math/bits"
)

// lookup3 is Bob Jenkins's hash of that name, with a seed of zero. It guards the newer metadata.
func lookup3(data []byte) uint32 {
	seed := 0xdeadbeef + uint32(len(data))
	state := [3]uint32{seed, seed, seed}
	if len(data) == 0 {
		return seed
	}
	absorb := func(block []byte) {
		for i := range state {
			state[i] += binary.LittleEndian.Uint32(block[4*i:])
		}
	}
	for ; len(data) > 12; data = data[12:] {
		absorb(data)
		a, b, c := state[0], state[1], state[2]
		for _, turn := range [...]int{4, 6, 8, 16, 19, 4} {
			a, b, c = b, c+b, (a-c)^bits.RotateLeft32(c, turn)
		}
		state = [3]uint32{a, b, c}
	}
	var last [12]byte
	copy(last[:], data)
	absorb(last[:])
	a, b, c := state[0], state[1], state[2]
	for _, turn := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		a, b, c = b, (c^b)-bits.RotateLeft32(b, turn), a
	}
	return b
}

// fletcher32 sums big-endian 16-bit words in ones' complement, as the filter of that name does.
func fletcher32(data []byte) uint32 {
	var low, high uint64
	fold := func(sum uint64) uint64 {
		for sum > 0xffff {
			sum = sum&0xffff + sum>>16
		}
		return sum
	}
	for len(data) > 0 {
		block := data[:min(len(data), 1<<20)] // short enough that the sums cannot overflow
		data = data[len(block):]
		for ; len(block) >= 2; block = block[2:] {
			low += uint64(binary.BigEndian.Uint16(block))
			high += low
		}
		if len(block) == 1 {
			low += uint64(block[0]) << 8
			high += low
		}
		low, high = fold(low), fold(high)
	}
	return uint32(high<<16 | low)
}
