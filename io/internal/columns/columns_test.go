package columns

import (
	"math"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/knnpipe/knnpipe/pipeline/arrays"
)

func TestEveryFloat16(t *testing.T) {
	for half := range 1 << 16 {
		exponent, fraction := half>>10&31, float64(half&1023)
		want := math.Ldexp(1024+fraction, exponent-25)
		switch {
		case exponent == 0:
			want = math.Ldexp(fraction, -24)
		case exponent == 31 && fraction == 0:
			want = math.Inf(1)
		case exponent == 31:
			want = math.NaN()
		}
		if half >= 1<<15 {
			want = -want
		}
		got := float64(arrays.View[float32](Float16s(arrays.Bytes([]uint16{uint16(half)})))[0])
		if math.Float64bits(got) != math.Float64bits(want) && (!math.IsNaN(got) || !math.IsNaN(want)) {
			t.Fatalf("%#04x is %v, want %v", half, got, want)
		}
	}
}

func TestCastRefusesToChangeAValue(t *testing.T) {
	types := arrow.PrimitiveTypes
	for _, test := range []struct {
		from, to arrow.DataType
		bits     uint64
		fits     bool
	}{
		{types.Int64, types.Float64, 1 << 53, true},
		{types.Int64, types.Float64, 1<<53 + 1, false},
		{types.Int64, types.Float64, 7, true},
		{types.Int64, types.Float64, math.MaxUint64, true}, // -1
		{types.Int64, types.Float64, math.MaxInt64, false},
		{types.Uint64, types.Float64, math.MaxUint64, false},
		{types.Uint64, types.Int64, math.MaxInt64, true},
		{types.Uint64, types.Int64, 1 << 63, false},
		{&arrow.TimestampType{}, &arrow.TimestampType{Unit: arrow.Nanosecond}, 1 << 40, false},
	} {
		if fits := Cast(arrays.New(test.from, 1, nil, arrays.Bytes([]uint64{test.bits})), test.to) != nil; fits != test.fits {
			t.Errorf("%s %#x fits %s: %v", test.from, test.bits, test.to, fits)
		}
	}
}
