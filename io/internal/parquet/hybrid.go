package parquet

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/parquet-go/bitpack"
)

// hybrid decodes Parquet's mix of repeated and bit-packed runs a little at a time, so that the
// numbers stay in the cache and a run that claims to be huge costs nothing.
type hybrid struct {
	// data has at least padding bytes of capacity past its length.
	data  []byte
	width int
	// left is how many numbers remain of the current run.
	left     int
	packed   bool
	repeated int32
	buffer   []int32
	size     int // that the buffer needs; most levels are one run, and never fill it
	ready    []int32
}

const (
	hybridBuffer = 1024
	padding      = bitpack.PaddingInt64
)

var errRun = errors.New("a malformed run of levels or indexes")

// reset starts on data that holds at most count numbers of width bits.
func (h *hybrid) reset(data []byte, width, count int) {
	*h = hybrid{data: data, width: width, buffer: h.buffer, size: min(hybridBuffer, count+8)}
}

// allAre reports whether the first count numbers are one run of value. Call it before peek.
func (h *hybrid) allAre(value int32, count int) bool {
	return h.nextRun() && !h.packed && h.repeated == value && h.left >= count
}

// peek returns between 1 and limit of the next numbers.
func (h *hybrid) peek(limit int) ([]int32, error) {
	if len(h.ready) == 0 {
		if h.fill(); len(h.ready) == 0 {
			return nil, errRun
		}
	}
	return h.ready[:min(limit, len(h.ready))], nil
}

func (h *hybrid) advance(n int) { h.ready = h.ready[n:] }

func (h *hybrid) fill() {
	if len(h.buffer) < h.size {
		h.buffer = make([]int32, h.size)
	}
	room := h.buffer
	for len(room) >= 8 && (h.left > 0 || h.nextRun()) {
		n := min(h.left, len(room))
		if h.packed {
			if n < h.left {
				n &^= 7 // only whole groups end on a byte
			}
			size := (n*h.width + 7) / 8
			bitpack.Unpack(room[:n], h.data[:size+padding], uint(h.width))
			h.data = h.data[size:]
		} else {
			repeat(room[:n], h.repeated)
		}
		room, h.left = room[n:], h.left-n
	}
	h.ready = h.buffer[:len(h.buffer)-len(room)]
}

// nextRun reads the header of a run. It reports false at the end of the data or of its sense.
func (h *hybrid) nextRun() bool {
	header, n := binary.Uvarint(h.data)
	if n <= 0 || header > math.MaxUint32 || h.width > 32 {
		return false
	}
	h.data, h.left, h.packed, h.repeated = h.data[n:], int(header>>1), header&1 == 1, 0
	size := (h.width + 7) / 8
	switch {
	case h.packed && h.width == 0:
		h.left, h.packed = h.left*8, false
	case h.packed:
		if h.left *= 8; h.left*h.width > len(h.data)*8 { // some writers do not pad the last group
			h.left = len(h.data) * 8 / h.width
		}
	case size > len(h.data):
		h.data, h.left = nil, 0
		return false
	default:
		h.repeated = int32(binary.LittleEndian.Uint32(h.data[:4]) & uint32(1<<(8*size)-1))
		h.data = h.data[size:]
	}
	return true
}

func repeat[T comparable](dst []T, value T) {
	var zero T
	if value == zero {
		clear(dst)
		return
	}
	const direct = 32 // past this, doubling with copy is faster
	for i := range dst[:min(direct, len(dst))] {
		dst[i] = value
	}
	for done := direct; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
