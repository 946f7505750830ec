//go:build !linux

package bulk

func adviseHuge([]byte) {}

func largeZeros(size int) []byte { return make([]byte, size) }

// HugePagesComeQuickly is false, since only Linux is asked for them.
func HugePagesComeQuickly() bool { return false }
