package bulk_test

import (
	"slices"
	"testing"

	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

func TestBuffersOfAnySizeAreZeros(t *testing.T) {
	for _, size := range []int{0, 1, 4<<20 - 1, 4 << 20, 4<<20 + 4097, 70 << 20} {
		buffer := bulk.Make[byte](size)
		if bulk.Touch(buffer); len(buffer) != size || size > 0 && slices.Max(buffer) != 0 {
			t.Errorf("asked for %d zeros, and got %d bytes or others", size, len(buffer))
		}
	}
}
