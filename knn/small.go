package knn

import (
	"math"
	"slices"
)

// oneIf compiles to no branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// larger is max without its care for NaN, which is slow.
func larger(a, b float64) float64 {
	if b > a {
		return b
	}
	return a
}

// atLeastZero has no branch either.
func atLeastZero(x float64) float64 {
	bits := math.Float64bits(x)
	return math.Float64frombits(bits &^ uint64(int64(bits)>>63))
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// resized gives a scratch slice the length n, with any contents, and returns it.
func resized[T any](scratch *[]T, n int) []T {
	if n > cap(*scratch) {
		*scratch = slices.Grow((*scratch)[:0], n)
	}
	*scratch = (*scratch)[:n]
	return *scratch
}
