package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/bitpack"

	"github.com/knnpipe/knnpipe/pipeline/arrays"
)

// dictionary is the values of a row group's part of a column. Indices into it pack several times faster than Snappy
// compresses such values, and as small.
type dictionary interface {
	size() int
	// appendValues appends the values in plain encoding, with so many bytes for each.
	appendValues(dst []byte, width int) []byte
	// index finds some values, which start at a row of the group.
	index(dst []int32, values arrow.Array, row int)
}

// dictionaryOf returns nil if a dictionary would save too little.
func dictionaryOf(pieces []arrow.Array) dictionary {
	const fewestRows = 1024
	rows := 0
	for _, piece := range pieces {
		if rows += piece.Len(); piece.NullN() > 0 {
			return nil
		}
	}
	if rows < fewestRows {
		return nil
	}
	switch pieces[0].DataType().ID() {
	case arrow.INT32:
		return rangeOf[int32](pieces, rows)
	case arrow.INT64:
		return rangeOf[int64](pieces, rows)
	case arrow.FLOAT32:
		return distinctOf[uint32](pieces, rows)
	case arrow.FLOAT64:
		return distinctOf[uint64](pieces, rows)
	default:
		return nil
	}
}

// appendIndices appends the values' indices as one bit-packed run. Where the library's encoder ends a run depends on the CPU.
func appendIndices(dst []byte, d dictionary, values arrow.Array, row int, buffer *[]byte) []byte {
	groups, width := (values.Len()+7)/8, max(1, bits.Len(uint(d.size()-1)))
	*buffer = resize(*buffer, 4*8*groups)
	indices := arrays.View[int32](*buffer)
	d.index(indices[:values.Len()], values, row)
	clear(indices[values.Len():])
	dst = binary.AppendUvarint(append(dst, byte(width)), uint64(groups<<1|1))
	dst = append(dst, make([]byte, groups*width)...)
	bitpack.Pack(dst[len(dst)-groups*width:], indices, uint(width))
	return dst
}

// integerRange has all the integers from a column's lowest to its highest, so an index takes only a subtraction.
type integerRange[T int32 | int64] struct {
	lowest T
	count  int
}

func rangeOf[T int32 | int64](pieces []arrow.Array, rows int) dictionary {
	lowest, highest := int64(math.MaxInt64), int64(math.MinInt64)
	for _, piece := range pieces {
		for _, v := range arrays.View[T](arrays.Values(piece)) {
			if int64(v) < lowest || int64(v) > highest { // seldom, so no value waits for the one before
				lowest, highest = min(lowest, int64(v)), max(highest, int64(v))
			}
		}
	}
	if uint64(highest-lowest) >= uint64(rows/2) {
		return nil
	}
	return integerRange[T]{T(lowest), int(highest-lowest) + 1}
}

func (r integerRange[T]) size() int { return r.count }

func (r integerRange[T]) appendValues(dst []byte, width int) []byte {
	for i := range r.count {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(r.lowest+T(i)))[:len(dst)+width]
	}
	return dst
}

func (r integerRange[T]) index(dst []int32, values arrow.Array, _ int) {
	for i, v := range arrays.View[T](arrays.Values(values)) {
		dst[i] = int32(v - r.lowest)
	}
}

// distinctFloats has the bits of the floats that a column holds, as they first occur, and the index of each row's.
type distinctFloats[T uint32 | uint64] struct {
	values  []T
	indices []uint16
}

// distinctOf gives up once a quarter of the rows differ, or too many of the first ones for that not to come.
func distinctOf[T uint32 | uint64](pieces []arrow.Array, rows int) dictionary {
	const firstRows, laterRows, golden = 256, 4096, 0x9e3779b97f4a7c15
	buffer, slotBits := scratch.Get().(*[]byte), bits.Len(uint(rows/2))
	defer scratch.Put(buffer)
	*buffer = resize(*buffer, 2<<slotBits)
	clear(*buffer)
	slots := arrays.View[uint16](*buffer) // each is 1 more than an index
	values, indices := make([]T, 0, firstRows), make([]uint16, 0, firstRows)
	for _, piece := range pieces {
		for _, v := range arrays.View[T](arrays.Values(piece)) {
			at := (uint64(v) ^ uint64(v)>>32) * golden >> (64 - slotBits)
			for slots[at] != 0 && values[slots[at]-1] != v {
				at = (at + 1) & uint64(len(slots)-1)
			}
			if slots[at] == 0 {
				if values = append(values, v); len(values) > rows/4 {
					return nil
				}
				slots[at] = uint16(len(values))
			}
			switch indices = append(indices, slots[at]-1); len(indices) {
			case firstRows: // a quarter as many values as rows would repeat twice as often as this
				if firstRows-len(values) <= firstRows*firstRows/rows {
					return nil
				}
			case laterRows:
				if len(values) > laterRows*3/4 {
					return nil
				}
				indices = slices.Grow(indices, rows-laterRows)
			}
		}
	}
	return distinctFloats[T]{values, indices}
}

func (d distinctFloats[T]) size() int { return len(d.values) }

func (d distinctFloats[T]) appendValues(dst []byte, _ int) []byte {
	return append(dst, arrays.Bytes(d.values)...)
}

func (d distinctFloats[T]) index(dst []int32, _ arrow.Array, row int) {
	for i, index := range d.indices[row:][:len(dst)] {
		dst[i] = int32(index)
	}
}
