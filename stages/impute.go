package stages

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/dates"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/wording"
)

var imputeEntry = Entry{
	New:       func() pipeline.Stage { return &Impute{} },
	NewFitted: func() pipeline.Fitted { return &imputer{} },
	Help:      "fill missing and infinite values",
	Example:   "data/glass.csv --label Type --method median",
}

// Impute fills the gaps in features with a typical value of the training rows.
type Impute struct {
	Method    string `key:"method" json:"method" help:"the METHOD that fills a gap in numbers or dates: mean (the default) or median; text takes its most frequent value"`
	DateOrder string `key:"date-order" json:"date_order,omitempty" help:"the ORDER, dmy or mdy, of dates such as 01/02/2024 that could be either"`
	Indicate  bool   `key:"indicate" json:"indicate,omitempty" help:"keep track of the gaps: numbers gain a column NAME=missing, and text the category missing"`
}

// imputer is Impute, fitted.
type imputer struct {
	Impute
	// Numbers and Texts hold each feature's filling, by name. A feature with no values gets 0 or "missing".
	Numbers    map[string]float64 `json:"numbers"`
	Texts      map[string]string  `json:"texts"`
	Indicators []indicator        `json:"indicators,omitempty"`
}

// Name implements pipeline.Stage.
func (Impute) Name() string { return "impute" }

// Kind implements pipeline.Stage.
func (Impute) Kind() pipeline.Kind { return pipeline.Learns }

// Check implements Checker.
func (s Impute) Check() error {
	return cmp.Or(wording.OneOf("impute's method", cmp.Or(s.Method, "mean"), "mean", "median"), dates.CheckOrder(s.DateOrder))
}

// Fit implements pipeline.Stage.
func (s Impute) Fit(_ context.Context, train *pipeline.Dataset) (pipeline.Fitted, error) {
	m, err := train.Features()
	if err = cmp.Or(s.Check(), err); err != nil {
		return nil, err
	}
	fills := s.typical(m)
	fitted := imputer{s, map[string]float64{}, map[string]string{}, nil}
	if s.Indicate {
		fitted.Indicators = indicatorsOf(train, m)
	}
	for col, name := range train.FeatureNames() {
		if fitted.Numbers[name] = fills[col]; !matrix.Finite(fills[col]) {
			return nil, tooLarge(name)
		}
	}
	for _, f := range train.With(pipeline.Category) {
		switch {
		case f.Role.Has(pipeline.Date):
			if fitted.Texts[f.Name], err = s.typicalDate(train, f); err != nil {
				return nil, err
			}
		case s.Indicate:
			fitted.Texts[f.Name] = missingCategory
		default:
			fitted.Texts[f.Name] = mostFrequent(train.Levels(f).Merged())
		}
	}
	return fitted, nil
}

// typical returns each column's mean or median.
func (s Impute) typical(m *matrix.Matrix) []float64 {
	fills := make([]float64, m.Cols)
	if s.Method == "median" {
		eachFeature(m, func(col int, values []float64) { fills[col] = quantile(0.5, len(values), ranks(values)) })
	} else {
		for col, summary := range summarize(m) {
			fills[col] = summary.mean()
		}
	}
	return fills
}

// typicalDate has the year first, so that it is read alike among dates of any order. Where the dates are
// whole days, so is it.
func (s Impute) typicalDate(train *pipeline.Dataset, f pipeline.Field) (string, error) {
	times, err := train.Times(f, cmp.Or(f.Notation.DateOrder, s.DateOrder))
	if err != nil {
		if levels := train.Levels(f); !slices.Contains(levels.Codes, -1) { // nothing here has to be filled
			return mostFrequent(levels), nil
		}
		return "", err
	}
	fill := s.typical(&matrix.Matrix{Rows: len(times), Cols: 1, F64: times})[0]
	if slices.ContainsFunc(times, hasClock) {
		return roundTime(fill, time.Second).Format(time.RFC3339), nil
	}
	return roundTime(fill, 24*time.Hour).Format(time.DateOnly), nil
}

func hasClock(microseconds float64) bool { return math.Abs(math.Mod(microseconds, dates.Day)) > 0 }

func roundTime(microseconds float64, unit time.Duration) time.Time {
	return time.UnixMicro(int64(microseconds)).UTC().Round(unit)
}

// mostFrequent gives a tie to the value that sorts first.
func mostFrequent(levels pipeline.Levels) string {
	counts := levels.Counts()
	if len(counts) == 0 {
		return missingCategory
	}
	most := slices.Max(counts)
	tied := indices.Where(len(counts), func(code int) bool { return counts[code] == most })
	return pipeline.Levels{Names: indices.Take(levels.Names, tied)}.Sorted().Names[0]
}

// Transform implements pipeline.Fitted.
func (s imputer) Transform(_ context.Context, d *pipeline.Dataset) (*pipeline.Dataset, string, error) {
	m, err := d.Features()
	if err != nil {
		return nil, "", err
	}
	complete, gaps := s.fillNumbers(m, d.FeatureNames())
	d = d.WithMatrix(complete)
	filled, columns := 0, 0
	for position, f := range d.Fields {
		count := 0
		if f.Role.IsNumber() {
			for _, n := range gaps[:f.Width()] {
				count += n
			}
			gaps = gaps[f.Width():]
		} else if fill, known := s.Texts[f.Name]; known && f.Role.Has(pipeline.Category) {
			d, count = fillText(d, position, fill)
		}
		if count > 0 {
			d.Fields[position].ChangedBy = s.Name()
			filled, columns = filled+count, columns+1
		}
	}
	d, err = s.indicate(d, m)
	return d, fmt.Sprintf("filled %s in %s (%s)", wording.Count(filled, "value"), wording.Count(columns, "column"), cmp.Or(s.Method, "mean")), err
}

// fillNumbers also returns the number of gaps in each feature.
func (s imputer) fillNumbers(m *matrix.Matrix, names []string) (*matrix.Matrix, []int) {
	gaps := make([]int, m.Cols)
	if m.Incomplete() == nil {
		return m, gaps
	}
	fills := make([]float64, m.Cols)
	for col, name := range names {
		fills[col] = s.Numbers[name]
	}
	for col, summary := range summarize(m) {
		gaps[col] = m.Rows - summary.count
	}
	return m.Map(m.Cols, func(dst, row []float64) {
		for col, value := range row {
			if dst[col] = value; !matrix.Finite(value) {
				dst[col] = fills[col]
			}
		}
	}), gaps
}

func fillText(d *pipeline.Dataset, position int, fill string) (_ *pipeline.Dataset, gaps int) {
	f := d.Fields[position]
	levels := d.Levels(f)
	if !slices.Contains(levels.Codes, -1) {
		return d, 0
	}
	codes := indices.Ints(levels.Codes)
	for i, code := range codes {
		if code < 0 {
			codes[i] = len(levels.Names)
			gaps++
		}
	}
	filled := pipeline.NewColumn(f.Name, append(levels.Names, fill))
	filled.Role, filled.Notation = f.Role, f.Notation
	return d.WithFactor(position, filled, codes), gaps
}
