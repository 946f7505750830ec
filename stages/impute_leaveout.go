package stages

import (
	"cmp"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/dates"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Fillings implements pipeline.Filler.
func (s Impute) Fillings(d *pipeline.Dataset) (fillings []pipeline.Filling, steady func([]int) bool, err error) {
	m, err := d.Features()
	if err != nil {
		return nil, nil, err
	}
	var conditions []func(positions []int) bool
	if m.Incomplete() != nil {
		names, summaries := d.FeatureNames(), summarize(m)
		cols := indices.Where(m.Cols, func(col int) bool { return summaries[col].count > 0 && summaries[col].count < m.Rows })
		fillings = make([]pipeline.Filling, len(cols))
		parallel.Ranges(len(cols), 1, func(i, _ int) {
			fillings[i] = s.filling(names[cols[i]], m.Column(cols[i]), func(value float64) float64 { return value }, 1)
		})
		for i := 0; i < len(fillings) && s.Indicate; i++ { // a feature with no gaps gets no indicator
			f := fillings[i]
			conditions = append(conditions, func(positions []int) bool { return f.GapsAmong(positions) < len(f.Gaps) })
		}
	}
	for _, f := range d.With(pipeline.Category) {
		switch levels := d.Levels(f); {
		case !slices.Contains(levels.Codes, -1):
		case f.Role.Has(pipeline.Date):
			times, err := d.Times(f, cmp.Or(f.Notation.DateOrder, s.DateOrder))
			if err != nil {
				return nil, nil, err
			}
			filling, sameUnit := s.dateFilling(f.Name, times)
			fillings, conditions = append(fillings, filling), append(conditions, sameUnit)
		case !s.Indicate:
			conditions = append(conditions, staysMostFrequent(levels.Merged().Sorted()))
		}
	}
	return fillings, func(positions []int) bool {
		return !slices.ContainsFunc(conditions, func(holds func([]int) bool) bool { return !holds(positions) })
	}, nil
}

// filling takes a feature's values. Later stages see them divided by a unit, and a typical one rounded first.
func (s Impute) filling(name string, column []float64, round func(float64) float64, unit float64) pipeline.Filling {
	isGap, all := func(value float64) bool { return !matrix.Finite(value) }, &matrix.Matrix{Rows: len(column), Cols: 1, F64: column}
	f := pipeline.Filling{Feature: name, Value: round(s.typical(all)[0]) / unit, Gaps: indices.Where(len(column), func(i int) bool { return isGap(column[i]) })}
	sorted, sum := slices.DeleteFunc(slices.Clone(column), isGap), summarize(all)[0].sum
	slices.Sort(sorted)
	countNonBinary := func(values []float64) int {
		return floats.Count(func(value float64) bool { return isNonBinary(value / unit) }, values)
	}
	nonBinary := countNonBinary(sorted)
	f.Without = func(positions []int) (float64, bool) {
		values := slices.DeleteFunc(indices.Take(column, positions), isGap)
		rest, at := len(sorted)-len(values), ranksWithout(sorted, values)
		if rest == 0 {
			return f.Value, false
		}
		others, value := summary{rest, at(0), at(rest - 1), sum - floats.Sum(values)}, quantile(0.5, rest, at)
		if s.Method != "median" {
			value = others.mean()
		}
		value = round(value) / unit
		staysBinaryOrNot := isNonBinary(value) == isNonBinary(f.Value) || nonBinary > countNonBinary(values)
		return value, staysBinaryOrNot && others.low/unit <= min(f.Value, value) && max(f.Value, value) <= others.high/unit
	}
	return f
}

// dateFilling also returns a test of whether the filling is rounded in the same way without some rows.
func (s Impute) dateFilling(name string, times []float64) (pipeline.Filling, func(positions []int) bool) {
	clocks, precision := floats.Count(hasClock, times), 24*time.Hour
	if clocks > 0 {
		precision = time.Second
	}
	round := func(moment float64) float64 { return float64(roundTime(moment, precision).UnixMicro()) }
	return s.filling(name, times, round, dates.Day), func(positions []int) bool {
		return clocks == 0 || floats.Count(hasClock, indices.Take(times, positions)) < clocks
	}
}

// staysMostFrequent returns a test of whether the same level, of some that are sorted, leads without some rows.
func staysMostFrequent(levels pipeline.Levels) func(positions []int) bool {
	counts := levels.Counts()
	order := byFrequency(counts)
	return func(positions []int) bool {
		codes := indices.Take(levels.Codes, positions)
		rest := func(code int) int {
			return counts[code] - len(indices.Where(len(codes), func(i int) bool { return int(codes[i]) == code }))
		}
		if len(order) == 0 || !slices.Contains(codes, int32(order[0])) {
			return true
		}
		leader := rest(order[0])
		for i := 1; i < len(order) && counts[order[i]] >= leader; i++ {
			if cmp.Or(rest(order[i])-leader, order[0]-order[i]) > 0 {
				return false
			}
		}
		return leader > 0
	}
}
