//go:build !linux

package bulk

func adviseHuge([]byte) {}

func largeZeros(size int) []byte { return make([]byte, size) }
