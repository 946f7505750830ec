// Package drift notices new rows that do not match the training rows. A Profile says what each raw feature held in
// training, and a Tally counts the values of new rows against it.
package drift

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/dates"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/stages"
)

// Profile describes the training rows' raw features, by name. Each item of a list is a feature.
type Profile map[string]Feature

// Feature is what one feature held in training.
type Feature struct {
	// Missing is the share of rows with no value.
	Missing float64 `json:"missing,omitempty"`
	// Values counts those that the rest was learned from. It is 0 if the rest is unknown.
	Values int `json:"values,omitempty"`
	// Low and High are the range of numbers, or of dates as days from 1970.
	Low  float64 `json:"low,omitempty"`
	High float64 `json:"high,omitempty"`
	// Unseen is the share of values that were alone in their category, which is that of unseen ones to expect.
	Unseen float64 `json:"unseen,omitempty"`

	// These are stored with the fitted encode.
	categories []string
	dateOrder  string
}

// Wanted returns the rows that meet the conditions which a plan sets on raw rows. Those that it drops for other
// reasons stay, since a gap is drift whether or not its row is scored.
func Wanted(ctx context.Context, d *pipeline.Dataset, plan pipeline.Plan) *pipeline.Dataset {
	if end := slices.IndexFunc(plan, func(s pipeline.Stage) bool { return s.Kind().ChangesFeatures() }); end >= 0 {
		plan = plan[:end]
	}
	for _, clean := range stages.Of[stages.Clean](plan) {
		if clean.Where == nil {
			continue
		}
		// The stage itself reports what is wrong with a condition.
		if kept, _, err := (stages.Clean{Where: clean.Where, DateOrder: clean.DateOrder}).Transform(ctx, d); err == nil {
			d = kept
		}
	}
	return d
}

// Learn returns the profile, which is that of earlier commands of a chain, with the features that are still raw in rows that
// are about to go through a plan. Of a category for which inDetail is false, it learns only how often it is missing.
func (p Profile) Learn(ctx context.Context, d *pipeline.Dataset, plan pipeline.Plan, inDetail func(pipeline.Field) bool) Profile {
	d = Wanted(ctx, d, plan)
	learned := Profile{}
	maps.Copy(learned, p)
	set := func(name string, f Feature) {
		f.Missing = max(f.Missing, p[name].Missing) // an earlier command may have dropped the rows with gaps
		learned[name] = f
	}
	if d.Len() == 0 {
		return learned
	}
	ranges := rangesOf(d)
	for _, field := range d.With(pipeline.Feature) {
		switch {
		case field.Role.IsNumber():
			for i, name := range (pipeline.Input{Name: field.Name, Length: field.Length}).FeatureNames() {
				if field.ChangedBy == "" {
					set(name, ranges[i].feature(d.Len()))
				}
			}
			ranges = ranges[field.Width():]
		case field.ChangedBy != "":
		case inDetail(field):
			set(field.Name, learnCategory(d, field, dateOrderOf(plan)))
		default:
			set(field.Name, Feature{Missing: float64(d.Gaps(field)) / float64(d.Len())})
		}
	}
	return learned
}

func dateOrderOf(plan pipeline.Plan) string {
	return stages.Of[stages.Encode](stages.WithDateOrder(append(slices.Clip(plan), stages.Encode{}), ""))[0].DateOrder
}

func learnCategory(d *pipeline.Dataset, field pipeline.Field, dateOrder string) Feature {
	if field.Role.Has(pipeline.Date) {
		order := cmp.Or(field.Notation.DateOrder, dateOrder)
		times, _ := d.Times(field, order) // encode reports what is no date
		span := []extent{noExtent}
		widen(span, times)
		f := span[0].feature(d.Len())
		f.Low, f.High, f.dateOrder = f.Low/dates.Day, f.High/dates.Day, order
		return f
	}
	if field.Distinct() > pipeline.MostCategories {
		return Feature{Missing: float64(d.Gaps(field)) / float64(d.Len()), Unseen: 1}
	}
	levels := d.Levels(field).Merged()
	f, singles := Feature{categories: levels.Names}, 0
	for _, count := range levels.Counts() {
		if f.Values += count; count == 1 {
			singles++
		}
	}
	f.Missing, f.Unseen = float64(d.Len()-f.Values)/float64(d.Len()), float64(singles)/float64(max(1, f.Values))
	return f
}

// extent is the range of a feature's finite values, and the number of the others.
type extent struct {
	low, high float64
	gaps      int
}

var noExtent = extent{low: math.Inf(1), high: math.Inf(-1)}

func (e extent) feature(rows int) Feature {
	if e.low > e.high {
		return Feature{Missing: 1}
	}
	return Feature{Missing: float64(e.gaps) / float64(rows), Values: rows - e.gaps, Low: e.low, High: e.high}
}

func rangesOf(d *pipeline.Dataset) []extent {
	var mu sync.Mutex
	all := slices.Repeat([]extent{noExtent}, len(d.FeatureNames()))
	eachBlock(d, func(first int, m *matrix.Matrix, _ words) {
		part := slices.Repeat([]extent{noExtent}, m.Cols)
		widen(part, m.F32)
		widen(part, m.F64)
		mu.Lock()
		defer mu.Unlock()
		for col, e := range part {
			total := &all[first+col]
			*total = extent{min(total.low, e.low), max(total.high, e.high), total.gaps + e.gaps}
		}
	})
	return all
}

// widen takes in cells, which are rows of as many values as there are extents.
func widen[T float](extents []extent, cells []T) {
	if len(cells) == 0 {
		return
	}
	// Most of the first rows widen a range, so looking for strays among them would cost more than it saves.
	const firstCells = 1024
	cols := len(extents)
	first := cells[:min(len(cells), max(1, firstCells/cols)*cols)]
	for col := range extents {
		e := extents[col]
		for at := col; at < len(first); at += cols {
			if value := float64(first[at]); !matrix.Finite(value) {
				e.gaps++
			} else if value < e.low || value > e.high {
				e.low, e.high = min(e.low, value), max(e.high, value)
			}
		}
		extents[col] = e
	}
	if cells = cells[len(first):]; len(cells) == 0 {
		return
	}
	low, high := make([]T, period(cols)), make([]T, period(cols))
	for at := range low {
		low[at], high[at] = T(extents[at%cols].low), T(extents[at%cols].high)
	}
	eachStray(cells, low, high, func(at int, value T) {
		if matrix.Finite(float64(value)) {
			low[at], high[at] = min(low[at], value), max(high[at], value)
		} else {
			extents[at%cols].gaps++
		}
	})
	for at := range low {
		e := &extents[at%cols]
		e.low, e.high = min(e.low, float64(low[at])), max(e.high, float64(high[at]))
	}
}

// Covers reports whether the profile has all the inputs. One from an earlier format has none.
func (p Profile) Covers(inputs []pipeline.Input) bool {
	return !slices.ContainsFunc(inputs, func(input pipeline.Input) bool {
		_, known := p[input.FeatureNames()[0]]
		return !known
	})
}

// SamplePositions returns the positions of the rows, of so many features, that are enough to Recover a profile from.
func SamplePositions(rows, features int) []int {
	return indices.Spaced(rows, max(1024, 1<<20/max(1, features)))
}

// Recover returns the profile with what the stages, and a sample of the rows after them, show of the inputs that it lacks.
// A share that they cannot show is taken to be as high as it could be.
func (p Profile) Recover(inputs []pipeline.Input, history pipeline.FittedPlan, rows int, sample *matrix.Matrix) Profile {
	trace, recovered := stages.TraceOf(inputs, history), Profile{}
	filled, dropped := float64(trace.Gaps)/float64(rows), float64(trace.Dropped)/float64(rows+trace.Dropped)
	for _, input := range inputs {
		for _, name := range input.FeatureNames() {
			recovered[name] = Feature{Missing: min(1, filled+dropped), Unseen: float64(max(0, len(trace.Categories[name])-2)) / float64(rows)}
		}
	}
	for col, number := range trace.Numbers {
		f, isInput := recovered[number.Name]
		// No value is more than the root of their number of standard deviations from their mean.
		values := map[string][]float64{"minmax": {0, 1}, "standard": {-math.Sqrt(float64(rows)), math.Sqrt(float64(rows))}}[number.ScaledBy]
		if f.Values = rows; isInput && trace.Complete && sample.Cols == len(trace.Numbers) {
			values, f.Values = sample.Column(col), sample.Rows
		} else if !isInput || values == nil {
			continue
		}
		span := []extent{noExtent}
		widen(span, values)
		f.Low, f.High = span[0].low*number.Spread+number.Shift, span[0].high*number.Spread+number.Shift
		rounding := 1e-12 * (math.Abs(f.Low) + math.Abs(f.High))
		f.Low, f.High = f.Low-rounding, f.High+rounding
		if fill, imputed := trace.Fills[number.Name]; imputed && trace.Complete {
			same := indices.Where(len(values), func(i int) bool { return math.Abs(values[i]*number.Spread+number.Shift-fill) <= rounding })
			f.Missing = min(1, dropped+min(filled, float64(len(same))/float64(len(values))))
		}
		if f.Missing == 1 {
			recovered[number.Name] = Feature{Missing: 1}
		} else {
			recovered[number.Name] = f
		}
	}
	maps.Copy(recovered, p)
	return recovered
}
