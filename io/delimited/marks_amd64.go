//go:build !purego

package delimited

// markWords is markWordsPortable in SSE2, which every amd64 processor has.
//
//go:noescape
func markWords(marks []uint64, text []byte, a, b byte)
