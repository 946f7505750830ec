package parquet

import (
	"errors"
	"math"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/bitutil"

	"github.com/knnpipe/knnpipe/io/internal/columns"
	"github.com/knnpipe/knnpipe/io/internal/decode"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

// columnBuffer collects one table's values of a column in the buffers that its array will have.
type columnBuffer struct {
	width int
	// count is how many values are in, of total.
	count, total int
	data         []byte
	offsets      []int32
	// valid and validRows are bitmaps of values and of lists, made at the first null.
	valid, validRows []byte
	// fileSize bounds how much text a dictionary can unfold to.
	fileSize int64
}

var errTooFewValues = errors.New("a page lacks a value that it refers to")

// value returns the bytes of one value.
func (s *columnBuffer) value(i int) []byte {
	if s.width == 0 {
		return s.data[s.offsets[i]:s.offsets[i+1]]
	}
	return s.data[i*s.width:][:s.width]
}

func (s *columnBuffer) addOffsets(width int) error {
	offsets, err := columns.Strides(s.count, width)
	s.offsets = arrays.View[int32](offsets)
	return err
}

func (s *columnBuffer) addNulls(n int) {
	if s.valid == nil {
		s.valid = arrays.AllValid(s.total)
	}
	clear(s.data[s.count*s.width:][:n*s.width])
	for range n {
		bitutil.ClearBit(s.valid, s.count)
		if s.count++; s.width == 0 {
			s.offsets[s.count] = int32(len(s.data))
		}
	}
}

func (s *columnBuffer) addNullList(size int) {
	if s.validRows == nil {
		s.validRows = arrays.AllValid(s.total / size)
	}
	bitutil.ClearBit(s.validRows, s.count/size)
	s.addNulls(size)
}

// add appends n values of v, from the given one on.
func (s *columnBuffer) add(v *values, from, n int) error {
	if s.width > 0 {
		if (from+n)*s.width > len(v.data) {
			return errTooFewValues
		}
		copy(s.data[s.count*s.width:], v.data[from*s.width:][:n*s.width])
		s.count += n
		return nil
	}
	if from+n >= len(v.offsets) {
		return errTooFewValues
	}
	first := v.offsets[from]
	for _, end := range v.offsets[from+1:][:n] {
		s.count++
		s.offsets[s.count] = int32(len(s.data)) + int32(end-first)
	}
	return s.addText(v.data[first:v.offsets[from+n]])
}

func (s *columnBuffer) addText(text []byte) error {
	if size := len(s.data) + len(text); size > cap(s.data) {
		if size > arrays.MaxText {
			return arrays.ErrText
		}
		if err := decode.Encoded.Check(s.fileSize, float64(size)); err != nil {
			return err
		}
		s.data = append(bulk.Make[byte](min(2*size, arrays.MaxText))[:0], s.data...)
	}
	s.data = append(s.data, text...)
	return nil
}

// addIndexed appends the dictionary's values at the given indexes.
func (s *columnBuffer) addIndexed(dictionary *values, indexes []int32) error {
	switch dst := s.data[s.count*s.width:]; s.width {
	case 4:
		gather(arrays.View[uint32](dst), arrays.View[uint32](dictionary.data), indexes)
	case 8:
		gather(arrays.View[uint64](dst), arrays.View[uint64](dictionary.data), indexes)
	default:
		for _, index := range indexes {
			if err := s.add(dictionary, int(uint32(index)), 1); err != nil {
				return err
			}
		}
		return nil
	}
	s.count += len(indexes)
	return nil
}

// gather is the hottest loop of a read, hence unrolled, and kept out of its caller, which is short of
// registers. An index outside the dictionary panics, which decode.Guard reports as damage.
//
//go:noinline
func gather[T uint32 | uint64](dst, dictionary []T, indexes []int32) {
	dst, done := dst[:len(indexes)], 0
	for ; done+8 <= len(indexes); done += 8 {
		to, from := (*[8]T)(dst[done:done+8]), (*[8]int32)(indexes[done:done+8])
		to[0] = dictionary[from[0]]
		to[1] = dictionary[from[1]]
		to[2] = dictionary[from[2]]
		to[3] = dictionary[from[3]]
		to[4] = dictionary[from[4]]
		to[5] = dictionary[from[5]]
		to[6] = dictionary[from[6]]
		to[7] = dictionary[from[7]]
	}
	for ; done < len(indexes); done++ {
		dst[done] = dictionary[indexes[done]]
	}
}

// reserve makes room for n more values in a columnBuffer whose total was not known.
func (s *columnBuffer) reserve(n int) error {
	if s.count+n <= s.total {
		return nil
	}
	more := s.total + n
	if s.total += more; s.total > math.MaxInt32 {
		return columns.ErrRagged
	}
	if err := decode.Encoded.Check(s.fileSize, float64(s.total*max(s.width, 4))); err != nil {
		return err
	}
	if s.data = append(s.data, make([]byte, more*s.width)...); s.width == 0 {
		s.offsets = append(s.offsets, make([]int32, more)...)
	}
	if s.valid != nil {
		s.valid = append(s.valid, arrays.AllValid(more)...)
	}
	return nil
}

// elements turns the columnBuffer into an array of its values.
func (s *columnBuffer) elements(l *leaf) (arrow.Array, error) {
	if s.width > 0 {
		s.data = s.data[:s.count*s.width]
	}
	if l.convert != nil {
		if err := l.convert(s); err != nil {
			return nil, err
		}
	}
	buffers := [][]byte{s.data}
	if arrays.IsText(l.element) {
		buffers = [][]byte{arrays.Bytes(s.offsets), s.data}
	}
	return arrays.New(l.element, s.count, s.valid, buffers...), nil
}
