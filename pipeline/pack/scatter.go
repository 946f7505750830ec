package pack

import (
	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

type (
	float  interface{ float32 | float64 }
	number interface {
		float | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
)

// scatter writes rows lo to hi of some columns, each width values wide, side by side into a matrix
// that has a row every stride cells. It reports whether they are all finite, since they are in the cache now.
type scatter[D float] func(dst []D, stride, width, lo, hi int) (finite bool)

// scatterer takes the flat values of columns of one type.
func scatterer[D float](columns []arrow.Array) scatter[D] {
	switch columns[0].DataType().ID() {
	case arrow.FLOAT32:
		return scatterOf[D](columns, valuesOf[float32])
	case arrow.FLOAT64:
		return scatterOf[D](columns, valuesOf[float64])
	case arrow.INT8:
		return scatterOf[D](columns, valuesOf[int8])
	case arrow.INT16:
		return scatterOf[D](columns, valuesOf[int16])
	case arrow.INT32:
		return scatterOf[D](columns, valuesOf[int32])
	case arrow.INT64:
		return scatterOf[D](columns, valuesOf[int64])
	case arrow.UINT8:
		return scatterOf[D](columns, valuesOf[uint8])
	case arrow.UINT16:
		return scatterOf[D](columns, valuesOf[uint16])
	case arrow.UINT32:
		return scatterOf[D](columns, valuesOf[uint32])
	case arrow.UINT64:
		return scatterOf[D](columns, valuesOf[uint64])
	}
	return scatterOf[D](columns, indicators)
}

func valuesOf[S number](data arrow.Array) []S { return arrays.View[S](arrays.Values(data)) }

func indicators(data arrow.Array) []uint8 {
	ones, flags := make([]uint8, data.Len()), data.(*array.Boolean)
	for i := range ones {
		if flags.Value(i) {
			ones[i] = 1
		}
	}
	return ones
}

func scatterOf[D float, S number](columns []arrow.Array, read func(arrow.Array) []S) scatter[D] {
	values := make([][]S, len(columns))
	for i, data := range columns {
		values[i] = read(data)
	}
	unconverted, _ := any(values).([][]D)
	return func(dst []D, stride, width, lo, hi int) bool {
		taken, finite := 0, true
		if width == 1 {
			taken, finite = scatterLines(dst, stride, unconverted, lo, hi)
		}
		left, dst := values[taken:], dst[taken:]
		for _, column := range left {
			finite = finite && allFinite(column[lo*width:hi*width])
		}
		for ; width == 1 && len(left) >= 4; left, dst = left[4:], dst[4:] {
			scatterFour(dst, stride, left[0][lo:hi], left[1][lo:hi], left[2][lo:hi], left[3][lo:hi])
		}
		for i, column := range left {
			scatterOne(dst[i*width:], stride, width, column[lo*width:hi*width])
		}
		return finite
	}
}

func allFinite[S number](values []S) bool {
	switch floats := any(values).(type) {
	case []float32:
		return matrix.AllFinite(floats)
	case []float64:
		return matrix.AllFinite(floats)
	}
	return true
}

// scatterFour touches each row of the matrix once for four values, which is where the time goes.
func scatterFour[D float, S number](dst []D, stride int, a, b, c, d []S) {
	b, c, d = b[:len(a)], c[:len(a)], d[:len(a)]
	at := 0
	for i := range a {
		row := dst[at : at+4 : at+4]
		row[0], row[1], row[2], row[3] = D(a[i]), D(b[i]), D(c[i]), D(d[i])
		at += stride
	}
}

func scatterOne[D float, S number](dst []D, stride, width int, values []S) {
	if width == 1 {
		for i, value := range values {
			dst[i*stride] = D(value)
		}
		return
	}
	for at := 0; len(values) > 0; at, values = at+stride, values[width:] {
		row := dst[at:][:width]
		for j, value := range values[:width] {
			row[j] = D(value)
		}
	}
}
