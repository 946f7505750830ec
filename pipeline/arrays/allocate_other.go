//go:build !linux

package arrays

// Allocate returns n zero bytes that are about to be filled.
func Allocate(n int) []byte { return make([]byte, n) }
