package delimited

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
)

// encoder appends the text of one row of a column.
type encoder func(out []byte, row int) []byte

func skippingNulls(data arrow.Array, encode encoder) encoder {
	if data.NullN() == 0 {
		return encode
	}
	return func(out []byte, row int) []byte {
		if data.IsNull(row) {
			return out
		}
		return encode(out, row)
	}
}

// encoderOf returns nil for a type that CSV cannot hold.
func (w *writer) encoderOf(data arrow.Array) encoder {
	switch a := data.(type) {
	case *array.Boolean:
		return func(out []byte, row int) []byte { return strconv.AppendBool(out, a.Value(row)) }
	case *array.Int8:
		return signed(a.Int8Values())
	case *array.Int16:
		return signed(a.Int16Values())
	case *array.Int32:
		return signed(a.Int32Values())
	case *array.Int64:
		return signed(a.Int64Values())
	case *array.Uint8:
		return signed(a.Uint8Values())
	case *array.Uint16:
		return signed(a.Uint16Values())
	case *array.Uint32:
		return signed(a.Uint32Values())
	case *array.Uint64:
		return func(out []byte, row int) []byte { return strconv.AppendUint(out, a.Value(row), 10) }
	case *array.Float32:
		return func(out []byte, row int) []byte { return appendFloat(out, float64(a.Value(row)), 32) }
	case *array.Float64:
		return func(out []byte, row int) []byte { return appendFloat(out, a.Value(row), 64) }
	case *array.Decimal128:
		return decimals(a, func(row int) *big.Int { return a.Value(row).BigInt() })
	case *array.Decimal256:
		return decimals(a, func(row int) *big.Int { return a.Value(row).BigInt() })
	case *array.String:
		bytesOf := array.NewBinaryData(a.Data())
		return func(out []byte, row int) []byte { return w.appendText(out, bytesOf.Value(row), false) }
	case *array.Binary:
		return func(out []byte, row int) []byte { return w.appendText(out, escapeBytes(a.Value(row)), false) }
	case *array.FixedSizeBinary:
		return func(out []byte, row int) []byte { return w.appendText(out, escapeBytes(a.Value(row)), false) }
	}
	return timeEncoderOf(data)
}

func timeEncoderOf(data arrow.Array) encoder {
	const clock = "15:04:05.999999999"
	times := func(layout string, at func(row int) time.Time) encoder {
		return func(out []byte, row int) []byte { return at(row).AppendFormat(out, layout) }
	}
	var unit arrow.TimeUnit
	if t, ok := data.DataType().(arrow.TemporalWithUnit); ok {
		unit = t.TimeUnit()
	}
	switch a := data.(type) {
	case *array.Date32:
		return times(time.DateOnly, func(row int) time.Time { return a.Value(row).ToTime() })
	case *array.Time32:
		return times(clock, func(row int) time.Time { return a.Value(row).ToTime(unit) })
	case *array.Time64:
		return times(clock, func(row int) time.Time { return a.Value(row).ToTime(unit) })
	case *array.Timestamp:
		layout := time.DateOnly + "T" + clock
		if a.DataType().(*arrow.TimestampType).TimeZone != "" {
			layout += "Z07:00"
		}
		return times(layout, func(row int) time.Time { return a.Value(row).ToTime(unit) })
	case *array.Duration:
		places := 3 * int(unit) // the units are seconds and three steps of a thousand below
		return func(out []byte, row int) []byte { return appendDecimal(out, big.NewInt(int64(a.Value(row))), places) }
	}
	return nil
}

func signed[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](values []T) encoder {
	return func(out []byte, row int) []byte { return strconv.AppendInt(out, int64(values[row]), 10) }
}

// appendFloat appends the shortest text that reads back as value.
func appendFloat(out []byte, value float64, bitSize int) []byte {
	switch size := math.Abs(value); {
	case size < 1<<24 && value == float64(int32(value)) && (value != 0 || !math.Signbit(value)):
		return strconv.AppendInt(out, int64(value), 10)
	case size > math.MaxFloat64:
		return append(out, "-inf"[asBit(value > 0):]...)
	case size >= 1e16 || size < 1e-5 && size > 0:
		return strconv.AppendFloat(out, value, 'e', -1, bitSize)
	}
	return strconv.AppendFloat(out, value, 'f', -1, bitSize)
}

func decimals(data arrow.Array, unscaled func(row int) *big.Int) encoder {
	places := int(data.DataType().(arrow.DecimalType).GetScale())
	return func(out []byte, row int) []byte { return appendDecimal(out, unscaled(row), places) }
}

// appendDecimal appends unscaled / 10^places exactly.
func appendDecimal(out []byte, unscaled *big.Int, places int) []byte {
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	if negative {
		out = append(out, '-')
	}
	switch {
	case places == 0:
		return append(out, digits...)
	case places < 0:
		return fmt.Appendf(out, "%se%d", digits, -places)
	}
	digits = strings.Repeat("0", max(0, places+1-len(digits))) + digits
	point := len(digits) - places
	return append(append(append(out, digits[:point]...), '.'), digits[point:]...)
}

// escapeBytes writes bytes other than printable ASCII, and the backslash, as \xNN.
func escapeBytes(value []byte) []byte {
	var out bytes.Buffer
	for _, c := range value {
		if c < ' ' || c > '~' || c == '\\' {
			fmt.Fprintf(&out, `\x%02X`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.Bytes()
}
