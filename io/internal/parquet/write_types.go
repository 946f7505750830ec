package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	arrowparquet "github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/schema"

	"github.com/knnpipe/knnpipe/pipeline/arrays"
)

// storedType says how the values of an Arrow type are written.
type storedType struct {
	physical arrowparquet.Type
	logical  schema.LogicalType
	// length is that of a fixed-length byte array.
	length int
	// plain appends the values that are not null, in plain encoding.
	plain func(dst []byte, values arrow.Array) []byte
}

var storedUnits = map[arrow.TimeUnit]schema.TimeUnitType{
	arrow.Second: schema.TimeUnitMillis, arrow.Millisecond: schema.TimeUnitMillis,
	arrow.Microsecond: schema.TimeUnitMicros, arrow.Nanosecond: schema.TimeUnitNanos,
}

func storedTypeOf(dt arrow.DataType) (storedType, error) {
	types := arrowparquet.Types
	t := storedType{physical: types.Int32, logical: schema.NoLogicalType{}, length: -1, plain: appendAsStored}
	if arrays.Width(dt) == 8 {
		t.physical = types.Int64
	}
	switch dt := dt.(type) {
	case *arrow.Int32Type, *arrow.Int64Type, *arrow.DurationType:
	case *arrow.Float32Type:
		t.physical = types.Float
	case *arrow.Float64Type:
		t.physical = types.Double
	case *arrow.BooleanType:
		t.physical, t.plain = types.Boolean, appendBooleans
	case *arrow.Int8Type:
		t.logical, t.plain = schema.NewIntLogicalType(8, true), appendScaled[int8, int32](1)
	case *arrow.Int16Type:
		t.logical, t.plain = schema.NewIntLogicalType(16, true), appendScaled[int16, int32](1)
	case *arrow.Uint8Type:
		t.logical, t.plain = schema.NewIntLogicalType(8, false), appendScaled[uint8, int32](1)
	case *arrow.Uint16Type:
		t.logical, t.plain = schema.NewIntLogicalType(16, false), appendScaled[uint16, int32](1)
	case *arrow.Uint32Type, *arrow.Uint64Type:
		t.logical = schema.NewIntLogicalType(int8(8*arrays.Width(dt)), false)
	case *arrow.StringType:
		t.physical, t.logical, t.plain = types.ByteArray, schema.StringLogicalType{}, appendText
	case *arrow.BinaryType:
		t.physical, t.plain = types.ByteArray, appendText
	case *arrow.Date32Type:
		t.logical = schema.DateLogicalType{}
	case *arrow.Time32Type:
		if t.logical = schema.NewTimeLogicalType(false, schema.TimeUnitMillis); dt.Unit == arrow.Second {
			t.plain = appendScaled[int32, int32](1000)
		}
	case *arrow.Time64Type:
		t.logical = schema.NewTimeLogicalType(false, storedUnits[dt.Unit])
	case *arrow.TimestampType:
		if t.logical = schema.NewTimestampLogicalTypeForce(dt.TimeZone != "", storedUnits[dt.Unit]); dt.Unit == arrow.Second {
			t.plain = appendScaled[int64, int64](1000)
		}
	case arrow.DecimalType:
		if dt.GetScale() < 0 || dt.GetScale() > dt.GetPrecision() {
			return t, fmt.Errorf("the scale of %s is not from 0 to its precision", dt)
		}
		length := int(math.Ceil((float64(dt.GetPrecision())*math.Log2(10) + 1) / 8))
		t = storedType{types.FixedLenByteArray, schema.NewDecimalLogicalType(dt.GetPrecision(), dt.GetScale()), length, appendDecimals(length)}
	default:
		return t, fmt.Errorf("values of type %s cannot be written", dt)
	}
	return t, nil
}

// schemaNode returns a column's place in the schema. Everything is optional, since a later table may hold nulls.
func schemaNode(field arrow.Field) (schema.Node, storedType, error) {
	name, dt := field.Name, field.Type
	list, isList := dt.(arrow.ListLikeType)
	if isList {
		name, dt = "element", list.Elem()
	}
	t, err := storedTypeOf(dt)
	if err != nil {
		return nil, t, err
	}
	optional := arrowparquet.Repetitions.Optional
	node, err := schema.NewPrimitiveNodeLogical(name, optional, t.logical, t.physical, t.length, -1)
	if err != nil || !isList {
		return node, t, err
	}
	group, err := schema.ListOfWithName(field.Name, node, optional, -1)
	return group, t, err
}

// presentRuns yields the ranges of values that are not null.
func presentRuns(values arrow.Array) func(yield func(lo, hi int) bool) {
	return func(yield func(lo, hi int) bool) {
		lo := 0
		if values.NullN() > 0 {
			for i := range values.Len() {
				if values.IsValid(i) {
					continue
				}
				if lo < i && !yield(lo, i) {
					return
				}
				lo = i + 1
			}
		}
		yield(lo, values.Len())
	}
}

func appendAsStored(dst []byte, values arrow.Array) []byte {
	width, data := arrays.Width(values.DataType()), arrays.Values(values)
	for lo, hi := range presentRuns(values) {
		dst = append(dst, data[lo*width:hi*width]...)
	}
	return dst
}

func appendScaled[From int8 | int16 | uint8 | uint16 | int32 | int64, To int32 | int64](factor To) func([]byte, arrow.Array) []byte {
	return func(dst []byte, values arrow.Array) []byte {
		from, to := arrays.View[From](arrays.Values(values)), make([]To, 0, values.Len())
		for lo, hi := range presentRuns(values) {
			for _, v := range from[lo:hi] {
				to = append(to, To(v)*factor)
			}
		}
		return append(dst, arrays.Bytes(to)...)
	}
}

func appendBooleans(dst []byte, values arrow.Array) []byte {
	booleans, n := values.(*array.Boolean), 0
	for lo, hi := range presentRuns(values) {
		for i := lo; i < hi; i, n = i+1, n+1 {
			if n%8 == 0 {
				dst = append(dst, 0)
			}
			if booleans.Value(i) {
				dst[len(dst)-1] |= 1 << (n % 8)
			}
		}
	}
	return dst
}

func appendText(dst []byte, values arrow.Array) []byte {
	offsets, text := arrays.Text(values)
	for lo, hi := range presentRuns(values) {
		for i := lo; i < hi; i++ {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(offsets[i+1]-offsets[i]))
			dst = append(dst, text[offsets[i]:offsets[i+1]]...)
		}
	}
	return dst
}

func appendDecimals(length int) func([]byte, arrow.Array) []byte {
	return func(dst []byte, values arrow.Array) []byte {
		width, data := arrays.Width(values.DataType()), arrays.Values(values)
		for lo, hi := range presentRuns(values) {
			for i := lo; i < hi; i++ {
				dst = append(dst, data[i*width:][:length]...)
				slices.Reverse(dst[len(dst)-length:])
			}
		}
		return dst
	}
}
