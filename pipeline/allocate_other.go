//go:build !linux

package pipeline

func allocate[T float](n int) []T { return make([]T, n) }
