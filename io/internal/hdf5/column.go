package hdf5

import (
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/knnpipe/knnpipe/io/internal/hdf5/h5"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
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
		values = packBits(values)
	case set.Type.Class == h5.Float && set.Type.Size == 2:
		values = widenHalves(values)
	}
	data := array.NewData(valueType(set.Type), n*set.Width, []*memory.Buffer{nil, memory.NewBufferBytes(values)}, nil, 0, 0)
	if set.Width > 1 {
		data = array.NewData(columnType(set), n, []*memory.Buffer{nil}, []arrow.ArrayData{data}, 0, 0)
	}
	return []arrow.Array{array.MakeFromData(data)}, nil
}

func packBits(flags []byte) []byte {
	packed := make([]byte, bitutil.BytesForBits(int64(len(flags))))
	for i, flag := range flags {
		bitutil.SetBitTo(packed, i, flag != 0)
	}
	return packed
}

// widenHalves converts float16 to float32, exactly. Arrow's own conversion gets subnormals wrong.
func widenHalves(halves []byte) []byte {
	singles := make([]float32, len(halves)/2)
	parallel.Ranges(len(singles), 1<<16, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			half := uint32(binary.LittleEndian.Uint16(halves[2*i:]))
			sign, exponent, mantissa := half>>15<<31, half>>10&31, half&1023
			magnitude := (exponent+127-15)<<23 | mantissa<<13
			switch exponent {
			case 0:
				magnitude = math.Float32bits(float32(mantissa) * 0x1p-24)
			case 31:
				magnitude |= 255 << 23
			}
			singles[i] = math.Float32frombits(sign | magnitude)
		}
	})
	return arrow.Float32Traits.CastToBytes(singles)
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
		if builder.DataLen()+len(text) > math.MaxInt32 {
			return fault.Data.Errorf("it holds over 2 GiB of text; leave it out with --drop")
		}
		builder.BinaryBuilder.Append(text)
		seen++
		return nil
	})
	if err != nil {
		return nil, err
	}
	arrays := make([]arrow.Array, width)
	for i, builder := range builders {
		arrays[i] = builder.NewArray()
	}
	return arrays, nil
}
