package pipeline

import (
	"slices"
	"testing"
	"time"
)

func TestLevelsOfALongColumnThatSeldomRepeats(t *testing.T) {
	texts := make([]string, 70_000)
	for i := range texts {
		texts[i] = time.Unix(int64(i)*7, 0).UTC().Format(time.DateTime)
	}
	texts[5], texts[69_999], texts[9] = texts[3], "1970-01-01", " "
	want, next := make([]int32, len(texts)), int32(0)
	for i := range want {
		if earlier, repeats := map[int]int32{5: 3, 69_999: 0, 9: -1}[i]; repeats {
			want[i] = earlier
		} else {
			want[i], next = next, next+1
		}
	}
	for _, blankIsNull := range []bool{false, true} {
		column := ColumnOf("time", texts, func(text string) (string, bool) { return text, text != " " || !blankIsNull })
		column.Role = Feature | Category | Date
		d := NewDataset(NewTable(column))
		for _, levels := range []Levels{column.Levels(), d.Levels(d.Fields[0])} {
			if !slices.Equal(levels.Codes, want) || len(levels.Names) != int(next) || levels.Names[5] != texts[6] || levels.First[5] != 6 {
				t.Errorf("%d levels, want %d; the codes start %v", len(levels.Names), next, levels.Codes[:12])
			}
		}
	}
}
