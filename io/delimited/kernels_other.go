//go:build !amd64 || purego

package delimited

func classify(out []classes, text []byte, a, b byte) { classifyPortable(out, text, a, b) }

func listBits(out []int32, words []uint64, base int32) int { return listBitsPortable(out, words, base) }

func decodeBare(values []uint64, cells cells, mark byte, as kind) uint64 {
	return decodeBarePortable(values, cells, mark, as)
}

func unescape(out, content []byte) int { return unescapePortable(out, content) }
