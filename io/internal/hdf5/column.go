package hdf5

import (
	"context"
	"math/bits"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/knnpipe/knnpipe/io/internal/columns"
	"github.com/knnpipe/knnpipe/io/internal/hdf5/h5"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

func valueType(t h5.Type) arrow.DataType {
	numbers, bySize := arrow.PrimitiveTypes, bits.TrailingZeros(uint(t.Size))
	switch t.Class {
	case h5.Signed:
		return [...]arrow.DataType{numbers.Int8, numbers.Int16, numbers.Int32, numbers.Int64}[bySize]
	case h5.Unsigned:
		return [...]arrow.DataType{numbers.Uint8, numbers.Uint16, numbers.Uint32, numbers.Uint64}[bySize]
	case h5.Float:
		return [...]arrow.DataType{1: numbers.Float32, numbers.Float32, numbers.Float64}[bySize]
	case h5.Boolean:
		return arrow.FixedWidthTypes.Boolean
	}
	return arrow.BinaryTypes.String
}

func columnType(set *h5.Dataset) arrow.DataType {
	if set.Width == 1 {
		return valueType(set.Type)
	}
	return arrow.FixedSizeListOf(int32(set.Width), valueType(set.Type))
}

// readArrays returns the next n rows, which start at row first, as an array for each of the
// dataset's fields.
func readArrays(ctx context.Context, set *h5.Dataset, scanner *h5.Scanner, first int64, n int) ([]arrow.Array, error) {
	if set.Type.IsText() {
		return readText(ctx, scanner, set.Width, first, n)
	}
	values, err := scanner.Values(ctx, n)
	if err != nil {
		return nil, err
	}
	switch {
	case set.Type.Class == h5.Boolean:
		values = columns.PackBits(values)
	case set.Type.Class == h5.Float && set.Type.Size == 2:
		values = columns.Float16s(values)
	}
	data := arrays.New(valueType(set.Type), n*set.Width, nil, values)
	if set.Width > 1 {
		data = arrays.List(data, set.Width, nil)
	}
	return []arrow.Array{data}, nil
}

func readText(ctx context.Context, scanner *h5.Scanner, width int, first int64, n int) ([]arrow.Array, error) {
	builders := make([]*array.StringBuilder, width)
	for i := range builders {
		builders[i] = array.NewStringBuilder(memory.DefaultAllocator)
		builders[i].Reserve(n)
	}
	seen := 0
	err := scanner.Strings(ctx, n, func(text []byte) error {
		builder := builders[seen%width]
		if !utf8.Valid(text) {
			return fault.Data.Errorf("row %d is not UTF-8 text; encode the strings as UTF-8", first+int64(seen/width))
		}
		if builder.DataLen()+len(text) > arrays.MaxText {
			return arrays.ErrText
		}
		builder.BinaryBuilder.Append(text)
		seen++
		return nil
	})
	if err != nil {
		return nil, err
	}
	texts := make([]arrow.Array, width)
	for i, builder := range builders {
		texts[i] = builder.NewArray()
	}
	return texts, nil
}
