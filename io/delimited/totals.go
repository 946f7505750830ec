package delimited

import (
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/knnpipe/knnpipe/pipeline"
)

// rejectTotals treats a spreadsheet's row of totals below a whole table as a malformed row.
func (b *builder) rejectTotals(table *pipeline.Table) error {
	last := table.Len() - 1
	if last < 2 || !b.blocks[len(b.blocks)-1].endsInTotal || !slices.ContainsFunc(table.Columns, endsInItsSum) {
		return nil
	}
	const reason = "the row holds the totals of the rows above"
	place := b.origin(table.Rows[last])
	if b.request.Reject == nil {
		return b.source.errorAt(place.Line, "%s; remove it", reason)
	}
	table.Rows = table.Rows[:last]
	for i, c := range table.Columns {
		table.Columns[i].Data = array.NewSlice(c.Data, 0, int64(last))
	}
	return b.request.Reject(place.Row, pipeline.Reject{Place: place, Reason: reason})
}

// isTotalLabel says whether a cell has what spreadsheets put in front of a row of sums.
func isTotalLabel(field []byte) bool {
	content, _ := unwrap(field)
	return len(content) < 16 &&
		slices.Contains([]string{"total", "totals", "grand total", "sum"}, strings.TrimSuffix(strings.ToLower(string(content)), ":"))
}

func endsInItsSum(c pipeline.Column) bool {
	switch data := c.Data.(type) {
	case *array.Int64:
		return isSum(data.Int64Values())
	case *array.Float64:
		return isSum(data.Float64Values())
	}
	return false
}

// isSum says whether the last value is the sum of the others, give or take rounding for display.
func isSum[T int64 | float64](values []T) bool {
	var sum float64
	for _, value := range values[:len(values)-1] {
		sum += float64(value)
	}
	return math.Abs(float64(values[len(values)-1])-sum) < 1e-3*math.Abs(sum)
}
