package bulk

import (
	"runtime"
	"slices"
	"strconv"
	"testing"
)

func TestMakeGivesZerosInMemoryThatWasUsed(t *testing.T) {
	for round := range 6 {
		n := large/8 + round*100_003
		values := Make[float64](n)
		if len(values) != n || slices.Max(values) != 0 || slices.Min(values) != 0 {
			t.Fatalf("round %d: got %d values from %v to %v", round, len(values), slices.Min(values), slices.Max(values))
		}
		for i := range values {
			values[i] = 1
		}
		runtime.GC()
	}
}

func TestMakeKeepsWhatItsValuesPointAt(t *testing.T) {
	values := Make[string](large / 16)
	for range 2 {
		for i, value := range values {
			if want := strconv.Itoa(i); value == "" {
				values[i] = want
			} else if value != want {
				t.Fatalf("value %d became %q", i, value)
			}
		}
		runtime.GC()
		for i := range values { // takes any memory that was wrongly freed
			reused = strconv.Itoa(-i)
		}
	}
}

var reused string
