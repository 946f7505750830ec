package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/bitpack"

	"github.com/knnpipe/knnpipe/pipeline/arrays"
)

// integerRange is a dictionary of all the integers from a column's lowest to its highest, so an index takes only a
// subtraction. Row numbers and ranks pack several times faster that way than Snappy compresses them, and smaller.
type integerRange struct {
	lowest int64
	count  int
}

// rangeOf returns the dictionary of a row group's part of a column, or nil if it would save too little.
func rangeOf(pieces []arrow.Array) *integerRange {
	const fewestRows = 1024
	lowest, highest, rows := int64(math.MaxInt64), int64(math.MinInt64), 0
	for _, piece := range pieces {
		switch id := piece.DataType().ID(); {
		case piece.NullN() > 0:
			return nil
		case id == arrow.INT32:
			lowest, highest = extend(lowest, highest, arrays.View[int32](arrays.Values(piece)))
		case id == arrow.INT64:
			lowest, highest = extend(lowest, highest, arrays.View[int64](arrays.Values(piece)))
		default:
			return nil
		}
		rows += piece.Len()
	}
	if rows < fewestRows || uint64(highest-lowest) >= uint64(rows/2) {
		return nil
	}
	return &integerRange{lowest, int(highest-lowest) + 1}
}

func extend[T int32 | int64](lowest, highest int64, values []T) (_, _ int64) {
	for _, v := range values {
		if int64(v) < lowest || int64(v) > highest { // seldom, so no value waits for the one before
			lowest, highest = min(lowest, int64(v)), max(highest, int64(v))
		}
	}
	return lowest, highest
}

// appendValues appends the dictionary in plain encoding, with so many bytes for each value.
func (r *integerRange) appendValues(dst []byte, width int) []byte {
	for i := range int64(r.count) {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(r.lowest+i))[:len(dst)+width]
	}
	return dst
}

// appendIndices appends the values' indices as one bit-packed run. Where the library's encoder ends a run depends on the CPU.
func (r *integerRange) appendIndices(dst []byte, values arrow.Array, buffer *[]byte) []byte {
	groups, width := (values.Len()+7)/8, max(1, bits.Len(uint(r.count-1)))
	*buffer = resize(*buffer, 4*8*groups)
	indices := arrays.View[int32](*buffer)
	if clear(indices[values.Len():]); values.DataType().ID() == arrow.INT32 {
		subtract(indices, arrays.View[int32](arrays.Values(values)), int32(r.lowest))
	} else {
		subtract(indices, arrays.View[int64](arrays.Values(values)), r.lowest)
	}
	dst = binary.AppendUvarint(append(dst, byte(width)), uint64(groups<<1|1))
	dst = append(dst, make([]byte, groups*width)...)
	bitpack.Pack(dst[len(dst)-groups*width:], indices, uint(width))
	return dst
}

func subtract[T int32 | int64](dst []int32, values []T, lowest T) {
	for i, v := range values {
		dst[i] = int32(v - lowest)
	}
}
