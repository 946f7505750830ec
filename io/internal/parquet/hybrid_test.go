package parquet

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/rle"
)

func TestHybridDecodesWhatTheLibraryEncodes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var h hybrid
	for width := range 32 {
		var want []int32
		for range 40 {
			number := func() int32 { return int32(random.Int64N(1 << width)) }
			want = append(want, slices.Repeat([]int32{number()}, random.IntN(1<<random.IntN(12)))...)
			for range random.IntN(1 << random.IntN(12)) {
				want = append(want, number())
			}
		}
		encoded, err := (&rle.Encoding{BitWidth: width}).EncodeInt32(nil, want)
		if err != nil {
			t.Fatal(err)
		}
		h.reset(slices.Grow(encoded, padding), width, len(want))
		var got []int32
		for len(got) < len(want) {
			some, err := h.peek(min(1+random.IntN(2000), len(want)-len(got)))
			if err != nil {
				t.Fatalf("width %d, after %d numbers: %v", width, len(got), err)
			}
			got = append(got, some...)
			h.advance(len(some))
		}
		if !slices.Equal(got, want) {
			t.Errorf("width %d: the numbers differ", width)
		}
	}
}
