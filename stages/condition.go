package stages

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/go-gota/gota/series"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/dates"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/numeral"
)

// condition is one --where: a column compared with a value.
type condition struct {
	text, column, value string
	comparator          series.Comparator
}

var conditionSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*("[^"]+"|[^<>=!]+?)\s*(<=|>=|==|!=|<|>|=)\s*(\S.*?)\s*$`)
})

var anotherCondition = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(\sand\s|\sor\s|[&|,]).*[<>=]`) })

func parseConditions(texts []string) ([]condition, error) {
	var conditions []condition
	for _, text := range texts {
		parts := conditionSyntax().FindStringSubmatch(text)
		if parts == nil {
			return nil, fault.Usage.Errorf("--where %q is not a column, one of == != < <= > >=, and a value; "+
				"in a shell, put it in quotes, as in 'age>=18'", text)
		}
		if parts[3] == unquote(parts[3]) && anotherCondition().MatchString(parts[3]) {
			return nil, fault.Usage.Errorf("--where %q holds more than one condition; repeat --where for each, or put the value in quotes", text)
		}
		comparator := series.Comparator(parts[2])
		if comparator == "=" {
			comparator = series.Eq
		}
		conditions = append(conditions, condition{text, unquote(parts[1]), unquote(parts[3]), comparator})
	}
	return conditions, nil
}

func unquote(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && strings.ContainsRune(`"'`, rune(text[0])) {
		return text[1:last]
	}
	return text
}

// test reports which rows meet the condition. A missing value meets none. Each value is judged on its
// own, so the answer is the same whatever other rows it is read with.
func (c condition) test(d *pipeline.Dataset, dateOrder string) ([]bool, error) {
	f, err := d.Find(c.column)
	if err != nil {
		return nil, err
	}
	if f.Length > 0 {
		return nil, fault.Usage.Errorf("--where %q: column %q holds lists, which cannot be compared", c.text, f.Name)
	}
	return d.Matches(f, func(t *pipeline.Table) ([]bool, error) {
		cells, value, err := c.operands(t, dateOrder)
		if err != nil {
			return nil, err
		}
		if arrow.IsFloating(cells.Data.DataType().ID()) {
			numbers, _ := cells.Floats()
			limit, _ := value.Floats()
			return compareFloats(numbers, c.comparator, limit[0]), nil
		}
		return cells.Series().Compare(c.comparator, value.Series()).Bool()
	})
}

// compareFloats is gota's Compare for numbers where they lie, since a Series would allocate for each.
func compareFloats(numbers []float64, comparator series.Comparator, limit float64) []bool {
	var below, equal, above bool
	switch comparator {
	case series.Less, series.LessEq:
		below, equal = true, comparator == series.LessEq
	case series.Greater, series.GreaterEq:
		above, equal = true, comparator == series.GreaterEq
	default:
		below, equal, above = comparator == series.Neq, comparator == series.Eq, comparator == series.Neq
	}
	// A table keeps the loop free of branches. NaN is none of the three.
	outcomes, meets := [8]bool{1: below, 2: equal, 4: above}, make([]bool, len(numbers))
	for i, number := range numbers {
		meets[i] = outcomes[bit(number < limit)|bit(number == limit)<<1|bit(number > limit)<<2]
	}
	return meets
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// operands returns a table's one column, and the value, in the type that they are meant to be compared in.
func (c condition) operands(t *pipeline.Table, dateOrder string) (cells, value pipeline.Column, err error) {
	cells, value = t.Columns[0], pipeline.NewColumn("", []string{c.value})
	dataType := cells.Data.DataType()
	// In the column's own type, 0.1 equals the float32 0.1, and a long id keeps its last digits.
	if own, err := pipeline.NewTable(value).Cast(value, dataType); err == nil && pipeline.Numeric(dataType) && !arrow.IsDecimal(dataType.ID()) {
		return cells, own, nil
	}
	number, isNumber := numeral.Parse(c.value)
	orders := c.comparator != series.Eq && c.comparator != series.Neq
	switch {
	case isNumber && (orders || pipeline.Numeric(dataType) || cells.Role.IsNumber()):
		values, _ := cells.Floats() // a word meets no condition on numbers
		return pipeline.NewColumn("", values), pipeline.NewColumn("", []float64{number}), nil
	case pipeline.Numeric(dataType):
		return cells, value, fault.Usage.Errorf("--where %q: column %q holds numbers, and %q is not one", c.text, cells.Name, c.value)
	case orders || dataType.ID() != arrow.STRING:
		if moment, zoned, ok := dates.NewParser(dates.YearFirst).Parse(c.value); ok {
			// A value with no zone is a time on the column's own clock.
			times, err := t.Times(dateOrder, !zoned)
			if err != nil { // its rows are those of the different values, and cannot be set aside
				err = fault.Data.Errorf("%s", err.Error())
			}
			return pipeline.NewColumn("", times), pipeline.NewColumn("", []float64{dates.Microseconds(moment, !zoned)}), err
		}
	case !cells.Role.Has(pipeline.ID | pipeline.Keep | pipeline.Group | pipeline.Category):
		return plainSpellings(cells), plainSpellings(value), nil
	}
	return cells, value, nil
}

// plainSpellings spells each number and boolean in a column of text as it would be in a column of
// nothing else. Digits that only text can hold, as in 007, stay as they are.
func plainSpellings(c pipeline.Column) pipeline.Column {
	levels := c.Levels()
	for code, name := range levels.Names {
		digits := strings.TrimLeft(name, "+-")
		padded := len(digits) > 1 && digits[0] == '0' && digits[1] != '.'
		if number, ok := numeral.Parse(name); ok && !padded && math.Abs(number) < 1<<53 {
			levels.Names[code] = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return pipeline.NewColumn("", levels.Names).Take(indices.Ints(levels.Codes))
}
