//go:build !linux

package bulk

func adviseHuge([]byte) {}
