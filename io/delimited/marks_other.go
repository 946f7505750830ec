//go:build !amd64 || purego

package delimited

func markWords(marks []uint64, text []byte, a, b byte) { markWordsPortable(marks, text, a, b) }
