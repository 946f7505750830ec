// Package indices makes lists of positions, and gathers values by them.
package indices

import (
	"math/bits"

	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

// Range returns the positions 0 to n-1.
func Range(n int) []int {
	positions := bulk.Make[int](n)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// Spaced returns at most most of the positions 0 to n-1, evenly spread.
func Spaced(n, most int) []int {
	positions := make([]int, min(n, most))
	for i := range positions {
		positions[i] = i * n / len(positions)
	}
	return positions
}

// Where returns those of 0 to n-1 for which keep is true.
func Where(n int, keep func(position int) bool) []int {
	// One bit a row first, so that the positions are allocated once and no branch depends on keep.
	kept, count := make([]uint64, (n+63)/64), 0
	for i := range n {
		var bit uint64
		if keep(i) {
			bit = 1
		}
		kept[i/64], count = kept[i/64]|bit<<(i%64), count+int(bit)
	}
	if count == 0 {
		return nil
	}
	positions := bulk.Make[int](count)[:0]
	for at, word := range kept {
		for ; word != 0; word &= word - 1 {
			positions = append(positions, 64*at+bits.TrailingZeros64(word))
		}
	}
	return positions
}

// Take returns the values at the given positions.
func Take[T any](values []T, positions []int) []T {
	picked := bulk.Make[T](len(positions))
	for i, position := range positions {
		picked[i] = values[position]
	}
	return picked
}

// Ints returns codes as positions.
func Ints(codes []int32) []int {
	positions := bulk.Make[int](len(codes))
	for i, code := range codes {
		positions[i] = int(code)
	}
	return positions
}
