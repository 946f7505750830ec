package arrays

import (
	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"

	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Take returns the values of a at the given positions. A negative position gives a null, and the
// elements of a null list are null too.
func Take(a arrow.Array, positions []int) (arrow.Array, error) {
	n, valid := len(positions), takeValidity(a, positions)
	present := func(yield func(i, at int) bool) {
		for i, at := range positions {
			if bitutil.BitIsSet(valid, i) && !yield(i, at) {
				return
			}
		}
	}
	switch a := a.(type) {
	case *array.FixedSizeList:
		return takeLists(a, positions, valid)
	case *array.String, *array.Binary:
		return takeText(a, positions, valid)
	case *array.Boolean:
		bits := make([]byte, len(valid))
		for i, at := range present {
			bitutil.SetBitTo(bits, i, a.Value(at))
		}
		return New(a.DataType(), n, valid, bits), nil
	}
	width, from := Width(a.DataType()), Values(a)
	values := bulk.Make[byte](n * width)
	switch width {
	case 4:
		takeValues[uint32](values, from, positions)
	case 8:
		takeValues[uint64](values, from, positions)
	default:
		for i, at := range present {
			copy(values[i*width:], from[at*width:][:width])
		}
	}
	return New(a.DataType(), n, valid, values), nil
}

func takeValidity(a arrow.Array, positions []int) []byte {
	valid, signs := AllValid(len(positions)), 0
	for _, at := range positions {
		signs |= at
	}
	if signs >= 0 && a.NullN() == 0 {
		return valid
	}
	for i, at := range positions {
		if at < 0 || a.IsNull(at) {
			bitutil.ClearBit(valid, i)
		}
	}
	return valid
}

func takeValues[T any](to, from []byte, positions []int) {
	taken, values := View[T](to), View[T](from)
	for i, at := range positions {
		if at >= 0 {
			taken[i] = values[at]
		}
	}
}

func takeLists(a *array.FixedSizeList, positions []int, valid []byte) (arrow.Array, error) {
	size := ListSize(a.DataType())
	starts := make([]int, len(positions))
	for i, at := range positions {
		starts[i] = -1
		if bitutil.BitIsSet(valid, i) {
			starts[i] = at * size
		}
	}
	return TakeRuns(Elements(a), starts, size)
}

// TakeRuns returns lists of size consecutive values, one from each start. A negative start gives a null.
func TakeRuns(values arrow.Array, starts []int, size int) (arrow.Array, error) {
	valid := AllValid(len(starts))
	positions := make([]int, 0, len(starts)*size)
	for i, start := range starts {
		if start < 0 {
			bitutil.ClearBit(valid, i)
			start = -size
		}
		for j := range size {
			positions = append(positions, start+j)
		}
	}
	taken, err := Take(values, positions)
	if err != nil {
		return nil, err
	}
	return List(taken, size, valid), nil
}

func takeText(a arrow.Array, positions []int, valid []byte) (arrow.Array, error) {
	from, source := Text(a)
	offsets := make([]int32, len(positions)+1)
	total := 0
	for i, at := range positions {
		if bitutil.BitIsSet(valid, i) {
			total += int(from[at+1] - from[at])
		}
		offsets[i+1] = int32(total)
	}
	if total > MaxText {
		return nil, ErrText
	}
	text := bulk.Make[byte](total)
	parallel.Ranges(len(positions), 1<<16, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if offsets[i+1] > offsets[i] {
				copy(text[offsets[i]:offsets[i+1]], source[from[positions[i]]:])
			}
		}
	})
	return New(a.DataType(), len(positions), valid, Bytes(offsets), text), nil
}

// Concat joins arrays of one type.
func Concat(arrays []arrow.Array) (arrow.Array, error) {
	var filled []arrow.Array
	text := 0
	for _, a := range arrays {
		if a.Len() > 0 {
			filled = append(filled, a)
		}
		if IsText(a.DataType()) {
			offsets, _ := Text(a)
			text += int(offsets[a.Len()] - offsets[0])
		}
	}
	switch {
	case len(filled) == 0:
		return arrays[0], nil
	case len(filled) == 1:
		return filled[0], nil
	case text > MaxText:
		return nil, ErrText
	}
	return array.Concatenate(filled, allocator{})
}

// allocator lends bulk.Make to Arrow.
type allocator struct{}

func (allocator) Allocate(size int) []byte { return bulk.Make[byte](size) }

func (allocator) Reallocate(size int, old []byte) []byte {
	buffer := bulk.Make[byte](size)
	copy(buffer, old)
	return buffer
}

func (allocator) Free([]byte) {}

// FromZero returns offsets less the first of them.
func FromZero[T int | int32](offsets []T) []int32 {
	moved := make([]int32, len(offsets))
	for i, offset := range offsets {
		moved[i] = int32(offset - offsets[0])
	}
	return moved
}

// Rebase returns the values of a, which may be a slice, in an array whose buffers hold just those.
// Numbers and text are not copied.
func Rebase(a arrow.Array) arrow.Array {
	n, data := a.Len(), a.Data()
	if n == 0 {
		return Nulls(a.DataType(), 0)
	}
	bits := func(buffer int) []byte {
		moved := make([]byte, (n+7)/8)
		bitutil.CopyBitmap(data.Buffers()[buffer].Bytes(), data.Offset(), n, moved, 0)
		return moved
	}
	var valid []byte
	if a.NullN() > 0 {
		valid = bits(0)
	}
	switch a := a.(type) {
	case *array.FixedSizeList:
		return assemble(a.DataType(), n, valid, nil, []arrow.ArrayData{Rebase(Elements(a)).Data()})
	case *array.List:
		return Ragged(Rebase(Elements(a)), FromZero(a.Offsets()[a.Offset():][:n+1]), valid)
	case *array.Boolean:
		return New(a.DataType(), n, valid, bits(1))
	case *array.String, *array.Binary:
		from, text := Text(a)
		return New(a.DataType(), n, valid, Bytes(FromZero(from)), text[from[0]:from[n]])
	}
	return New(a.DataType(), n, valid, Values(a))
}
