package stages_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-gota/gota/series"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/stages"
)

func TestConditionsOnFloatsAgreeWithGota(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	special := []float64{0, math.Copysign(0, -1), 0.5, -2, math.NaN(), math.Inf(1), math.Inf(-1), math.Nextafter(0.5, 1)}
	values := make([]float64, 200)
	for i := range values {
		values[i] = special[random.IntN(len(special))]
	}
	column := pipeline.NewColumn("a", values)
	for _, comparator := range []series.Comparator{series.Eq, series.Neq, series.Less, series.LessEq, series.Greater, series.GreaterEq} {
		for _, limit := range []float64{0, 0.5, -3, math.Inf(1)} {
			meets, err := column.Series().Compare(comparator, limit).Bool()
			if err != nil {
				t.Fatal(err)
			}
			rows, condition := pipeline.NewTable(column), fmt.Sprintf("a%s%v", comparator, limit)
			want := indices.Take(rows.Rows, indices.Where(len(meets), func(i int) bool { return meets[i] }))
			if got := apply(t, rows, where(condition)).Rows; !slices.Equal(got, want) {
				t.Errorf("%s keeps rows %v, want %v", condition, got, want)
			}
		}
	}
}

func TestRepeatsAreFoundBesideATextThatMostlyDiffers(t *testing.T) {
	for seed, different := range []int{3, 300, 3000, 30_000} {
		random := rand.New(rand.NewPCG(uint64(seed), 3))
		lines, seen := []string{"a,b,note"}, map[[2]int]bool{}
		var keys [][2]int
		var want []int64
		for row := range 600 {
			key, passes := [2]int{random.IntN(different), random.IntN(1 << 20)}, min(1, random.IntN(4))
			if row > 0 && random.IntN(10) == 0 {
				key = keys[random.IntN(row)]
			}
			if passes == 1 && !seen[key] {
				seen[key], want = true, append(want, int64(row))
			}
			keys, lines = append(keys, key), append(lines, fmt.Sprintf("%d,%d,n%d", key[0], passes, key[1]))
		}
		got := apply(t, table(t, strings.Join(lines, " / ")), stages.Clean{Where: []string{"b>0"}, DropDuplicates: true}).Rows
		if !slices.Equal(got, want) {
			t.Errorf("with %d different numbers, kept rows %v, want %v", different, got, want)
		}
	}
}
