package pipeline

import (
	"context"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/compute"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// Value is a Go type that NewColumn turns into an Arrow array.
type Value interface {
	int32 | int64 | float32 | float64 | bool | string
}

// NewColumn returns a column of the values. It keeps a slice of numbers without copying it.
func NewColumn[T Value](name string, values []T) Column {
	return NewNullableColumn(name, values, nil)
}

// NewNullableColumn is NewColumn with nulls wherever valid, unless it is nil, is false.
func NewNullableColumn[T Value](name string, values []T, valid []bool) Column {
	return Column{Name: name, Data: newArray(values, valid)}
}

// ColumnOf returns a column with a cell for each item, which is null where it is not valid.
func ColumnOf[Item any, T Value](name string, items []Item, cell func(Item) (value T, valid bool)) Column {
	values, valid := make([]T, len(items)), make([]bool, len(items))
	for i, item := range items {
		values[i], valid[i] = cell(item)
	}
	return NewNullableColumn(name, values, valid)
}

func newArray[T Value](values []T, valid []bool) arrow.Array {
	switch v := any(values).(type) {
	case []int32:
		return wrap(arrow.PrimitiveTypes.Int32, len(v), arrow.GetBytes(v), valid)
	case []int64:
		return wrap(arrow.PrimitiveTypes.Int64, len(v), arrow.GetBytes(v), valid)
	case []float32:
		return wrap(arrow.PrimitiveTypes.Float32, len(v), arrow.GetBytes(v), valid)
	case []float64:
		return wrap(arrow.PrimitiveTypes.Float64, len(v), arrow.GetBytes(v), valid)
	case []bool:
		return wrap(arrow.FixedWidthTypes.Boolean, len(v), bitmap(v), valid)
	}
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(any(values).([]string), valid)
	return builder.NewArray()
}

func wrap(dataType arrow.DataType, n int, values []byte, valid []bool) arrow.Array {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(values)}
	nulls := 0
	if valid != nil {
		buffers[0] = memory.NewBufferBytes(bitmap(valid))
		nulls = n - bitutil.CountSetBits(buffers[0].Bytes(), 0, n)
	}
	return array.MakeFromData(array.NewData(dataType, n, buffers, nil, nulls, 0))
}

func bitmap(flags []bool) []byte {
	bits := make([]byte, bitutil.BytesForBits(int64(len(flags))))
	for i, flag := range flags {
		if flag {
			bitutil.SetBit(bits, i)
		}
	}
	return bits
}

// listOf groups values into lists of one length.
func listOf(values arrow.Array, length int) arrow.Array {
	listType := arrow.FixedSizeListOf(int32(length), values.DataType())
	children := []arrow.ArrayData{values.Data()}
	return array.MakeFromData(array.NewData(listType, values.Len()/length, []*memory.Buffer{nil}, children, 0, 0))
}

// flatten returns a list column's values end to end, and any other column as it is.
func flatten(data arrow.Array) arrow.Array {
	list, ok := data.(*array.FixedSizeList)
	if !ok {
		return data
	}
	length := int64(list.DataType().(*arrow.FixedSizeListType).Len())
	first := int64(list.Offset()) * length
	return array.NewSlice(list.ListValues(), first, first+int64(list.Len())*length)
}

// Take returns the column's values at the given positions, and null for a negative one.
func (c Column) Take(positions []int) Column {
	c.Data = take(c.Data, indexArray(positions))
	return c
}

// Renamed returns the column under another name.
func (c Column) Renamed(name string) Column {
	c.Name = name
	return c
}

func indexArray(positions []int) arrow.Array {
	indexes := make([]int64, len(positions))
	var valid []bool
	for i, position := range positions {
		indexes[i] = int64(max(position, 0))
		if position < 0 && valid == nil {
			valid = make([]bool, len(positions))
		}
	}
	for i := range valid {
		valid[i] = positions[i] >= 0
	}
	return newArray(indexes, valid)
}

func take(data, indexes arrow.Array) arrow.Array {
	if indexes.Len() == 0 {
		return array.NewSlice(data, 0, 0)
	}
	taken, err := compute.TakeArray(context.Background(), data, indexes)
	if err != nil {
		panic(err) // every type that a reader yields has a kernel, so only a wrong position gets here
	}
	return taken
}
