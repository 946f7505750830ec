// Package indices makes lists of positions, and gathers values by them.
package indices

import (
	"bytes"

	"github.com/parquet-go/bitpack/unsafecast"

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
	flags := make([]bool, n)
	for i := range flags {
		flags[i] = keep(i)
	}
	return Flagged(flags)
}

// Count returns how many flags are set.
func Count(flags []bool) int { return bytes.Count(unsafecast.Slice[byte](flags), []byte{1}) }

// Flagged returns the positions of the flags that are set.
func Flagged(flags []bool) []int {
	count := Count(flags)
	if count == 0 {
		return nil
	}
	// No branch depends on a flag, as that is hard to foresee.
	positions, set := bulk.Make[int](count), unsafecast.Slice[byte](flags)
	for i, found := 0, 0; found < count; i++ {
		positions[found], found = i, found+int(set[i])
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
