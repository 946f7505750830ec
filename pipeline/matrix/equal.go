package matrix

import (
	"hash/maphash"
	"math"
	"math/bits"
	"slices"

	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

// FirstEqual returns a function that gives, for a row, the first row that it was asked about that has the same
// values, and the same code in each list. That is the row itself if there was none.
func (m *Matrix) FirstEqual(codes ...[]int32) func(row int) int {
	width := m.Cols + len(codes)
	seed, hashes := maphash.MakeSeed(), bulk.Make[uint64](m.Rows)
	m.Blocks(func(lo, hi int) {
		room := make([]float64, width)
		for i := lo; i < hi; i++ {
			hashes[i] = maphash.Bytes(seed, m.key(i, codes, room))
		}
	})
	// seen is a hash table of rows, counting from 1, under the low bits of their hashes. It takes half the memory of a map.
	const rowBits, ahead = 40, 64
	seen := bulk.Make[uint64](2*len(hashes) + 1)
	home := func(hash uint64) uint64 {
		slot, _ := bits.Mul64(hash, uint64(len(seen)))
		return slot
	}
	mine, other, loaded := make([]float64, width), make([]float64, width), new(uint64)
	return func(i int) int {
		if i%ahead == 0 { // loading the next rows' slots together overlaps their cache misses
			for _, hash := range hashes[i:min(i+ahead, len(hashes))] {
				*loaded |= seen[home(hash)]
			}
		}
		slot, tag := home(hashes[i]), hashes[i]<<rowBits
		for seen[slot] > 0 {
			if earlier := seen[slot] ^ tag; earlier>>rowBits == 0 && slices.Equal(m.key(i, codes, mine), m.key(int(earlier-1), codes, other)) {
				return int(earlier - 1)
			}
			if slot++; slot == uint64(len(seen)) {
				slot = 0
			}
		}
		seen[slot] = tag | uint64(i+1)
		return i
	}
}

// key writes a row so that equal rows have equal bytes.
func (m *Matrix) key(row int, codes [][]int32, room []float64) []byte {
	values := m.Row(row, room)
	for col, value := range values {
		if values[col] = value + 0; math.IsNaN(value) { // adding 0 turns -0 into 0
			values[col] = math.NaN()
		}
	}
	for _, list := range codes {
		values = append(values, float64(list[row]))
	}
	return arrays.Bytes(values)
}
