package present

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/knnpipe/knnpipe/io/storage"
	"github.com/knnpipe/knnpipe/jobs/internal/model"
	"github.com/knnpipe/knnpipe/jobs/internal/texttable"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// mostCounted is the number of different values past which a profile stops counting them.
const mostCounted = 1000

// Profile says how a table was read, and gives each column's type, role and statistics.
func Profile(name, reading string, t *pipeline.Table, notes []string) string {
	var out strings.Builder
	line(&out, "%s: %d rows, %d columns", name, t.Len(), len(t.Columns))
	line(&out, "Read as %s", reading)
	writeSteps(&out, t.History)
	rows := make([][]string, 1+len(t.Columns))
	rows[0] = []string{"column", "type", "role", "missing", "distinct", "min", "mean", "max", "std", "most common"}
	isText := func(i int) bool { return !pipeline.Numeric(t.Columns[i].Data.DataType()) } // they take longest, so they start first
	order := append(indices.Where(len(t.Columns), isText), indices.Where(len(t.Columns), func(i int) bool { return !isText(i) })...)
	parallel.Ranges(len(order), 1, func(at, _ int) { rows[1+order[at]] = profileColumn(t.Columns[order[at]]) })
	out.WriteString("\n" + texttable.Format(rows))
	writeNotes(&out, notes)
	return out.String()
}

func profileColumn(c pipeline.Column) []string {
	role := strings.NewReplacer("feature,category,date", "date", "feature,category", "category").Replace(cmp.Or(c.Role.String(), "unused"))
	row := []string{c.Name, typeName(c.Data.DataType()), role, "", "", "", "", "", "", ""}
	missing, distinct, statistics, common := &row[3], &row[4], row[5:9], &row[9]
	countable := true
	if pipeline.Numeric(c.Data.DataType()) || c.Role.IsNumber() {
		p := profileNumbers(c)
		*missing, *distinct = strconv.Itoa(p.missing), strconv.Itoa(len(p.seen))
		if p.count > 0 {
			for i, value := range []float64{p.low, p.mean, p.high, math.Sqrt(p.squares / p.count)} {
				statistics[i] = texttable.Number(value)
			}
		}
		if len(p.seen) > mostCounted {
			*distinct = fmt.Sprint(">", mostCounted)
		}
		countable = c.Role.Has(pipeline.Label|pipeline.Category) && c.ListLength() == 0 && len(p.seen) <= mostCounted
	}
	if countable {
		levels := c.Levels()
		*missing = strconv.Itoa(len(indices.Where(len(levels.Codes), func(i int) bool { return levels.Codes[i] < 0 })))
		*distinct, *common = strconv.Itoa(len(levels.Names)), mostCommon(levels, 3)
	}
	return row
}

func typeName(dataType arrow.DataType) string {
	switch t := dataType.(type) {
	case *arrow.StringType:
		return "text"
	case *arrow.FixedSizeListType:
		return fmt.Sprintf("%d x %s", t.Len(), t.Elem())
	}
	return dataType.String()
}

// numberProfile sums up finite values. squares is about their mean.
type numberProfile struct {
	missing                         int
	count, low, mean, high, squares float64
	seen                            map[uint64]struct{}
}

// profileNumbers goes through a column a piece at a time, so that it makes no copy of it.
func profileNumbers(c pipeline.Column) numberProfile {
	p := numberProfile{low: math.Inf(1), high: math.Inf(-1), seen: map[uint64]struct{}{}}
	whole, step := &pipeline.Table{Columns: []pipeline.Column{c}, Rows: make([]int64, c.Data.Len())}, 1+(1<<13)/c.Width()
	var values []float64
	for lo := 0; lo < whole.Len(); lo += step {
		piece, _ := whole.Slice(lo, min(whole.Len(), lo+step)).Columns[0].Floats()
		values = slices.DeleteFunc(append(values[:0], piece...), func(value float64) bool { return !matrix.Finite(value) })
		if p.missing += len(piece) - len(values); len(values) == 0 {
			continue
		}
		for i := 0; i < len(values) && len(p.seen) <= mostCounted; i++ {
			p.seen[math.Float64bits(values[i]+0)] = struct{}{}
		}
		mean, variance := stat.PopMeanVariance(values, nil)
		n, gap := float64(len(values)), mean-p.mean
		p.squares += n*variance + gap*gap*n*p.count/(p.count+n)
		p.count += n
		p.low, p.mean, p.high = min(p.low, floats.Min(values)), p.mean+gap*(n/p.count), max(p.high, floats.Max(values))
	}
	return p
}

func mostCommon(levels pipeline.Levels, most int) string {
	counts := levels.Counts()
	var parts []string
	for _, code := range levels.MostCommon(most) {
		parts = append(parts, fmt.Sprintf("%s (%d)", texttable.Shorten(levels.Names[code], 20), counts[code]))
	}
	if len(counts) > most {
		parts = append(parts, "…")
	}
	return strings.Join(parts, ", ")
}

// Model explains a model file.
func Model(file *model.File, m *model.Model) string {
	setting, labels := m.Setting, m.Labels
	var out strings.Builder
	line(&out, "%s: a model in format %d, from knnpipe %s; every checksum holds", storage.Redact(file.Entry.Location), file.Format, file.Version)
	if labels.Regression() {
		line(&out, "Estimates %s, from %s to %s", file.Label, texttable.Number(floats.Min(labels.Targets)), texttable.Number(floats.Max(labels.Targets)))
	} else {
		classes := pipeline.Levels{Codes: labels.Codes, Names: labels.Names}
		line(&out, "Predicts %s, of %d classes: %s", file.Label, len(labels.Names), mostCommon(classes, 12))
	}
	balance := ""
	if file.Balanced {
		balance = ", balanced classes"
	}
	line(&out, "Setting: %s%s", setting, balance)
	writeRestrictions(&out, file.Manifest)
	line(&out, "Searches %d rows of %d features, stored as %s", file.Layout.Rows, file.Layout.Features, file.Layout.Type)
	for _, stage := range file.Stages {
		line(&out, "  %s: %s", stage.Name, stage.Summary)
	}
	for _, name := range slices.Sorted(maps.Keys(file.Estimate)) {
		line(&out, "Estimate for new rows: %s", estimateText(name, file.Estimate[name]))
	}
	if len(file.Scores) > 0 {
		var figures []string
		for _, name := range slices.Sorted(maps.Keys(file.Scores)) {
			figures = append(figures, name+" "+figure(name, file.Scores[name]))
		}
		line(&out, "Validated on %s: %s", file.Validation, strings.Join(figures, ", "))
	}
	out.WriteString("\n" + texttable.Format(modelColumns(file.Manifest)))
	return out.String()
}

func writeRestrictions(out *strings.Builder, m model.Manifest) {
	var rules []string
	if names := m.Named(pipeline.Within); names != nil {
		rules = append(rules, "the same "+strings.Join(names, " and "))
	}
	for _, name := range m.Named(pipeline.Before) {
		rules = append(rules, "an earlier "+name)
	}
	if m.Radius != nil {
		rules = append(rules, "a distance of at most "+texttable.Number(*m.Radius))
	}
	if rules != nil {
		line(out, "A neighbour has %s", strings.Join(rules, ", "))
	}
}

func modelColumns(m model.Manifest) [][]string {
	rows := [][]string{{"column", "in new rows"}}
	for _, input := range m.Inputs {
		need := "a number"
		switch {
		case input.Date:
			need = "a date"
		case input.Category:
			need = "a category"
		case input.Length > 0:
			need = fmt.Sprintf("a list of %d numbers", input.Length)
		}
		rows = append(rows, []string{input.Name, need})
	}
	for _, c := range m.Columns {
		need := "not needed; copied from each neighbour"
		switch {
		case c.Role.Has(pipeline.Before):
			need = "a date or a number, for neighbours to come before"
		case c.Role.Has(pipeline.Within):
			need = "a value, for neighbours to share"
		}
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[0] == c.Name }) {
			rows = append(rows, []string{c.Name, need})
		}
	}
	for _, name := range slices.Concat(m.IDs, m.Keep) {
		rows = append(rows, []string{name, "copied to the output, if present"})
	}
	return append(rows, []string{m.Label, "scored against, if present"})
}
