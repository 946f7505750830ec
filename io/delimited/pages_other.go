//go:build !linux

package delimited

func preferHugePages([]byte) {}
