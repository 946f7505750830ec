package stages

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Fillings implements pipeline.Filler.
func (s Impute) Fillings(d *pipeline.Dataset, most int) ([]pipeline.Filling, bool, error) {
	m, err := d.Features()
	textMayChange := func(f pipeline.Field) bool { return s.textMayChange(d.Levels(f), f, most) }
	if err != nil || slices.ContainsFunc(d.With(pipeline.Category), textMayChange) {
		return nil, false, err
	}
	if m.Incomplete() == nil {
		return nil, true, nil
	}
	names, values, summaries := d.FeatureNames(), s.typical(m), summarize(m)
	cols := indices.Where(m.Cols, func(col int) bool { return summaries[col].count > 0 && summaries[col].count < m.Rows })
	fillings := make([]pipeline.Filling, len(cols))
	parallel.Ranges(len(cols), 1, func(i, _ int) {
		fillings[i] = s.filling(names[cols[i]], m.Column(cols[i]), values[cols[i]], summaries[cols[i]].sum)
	})
	return fillings, true, nil
}

// filling takes a feature's values, the one that fills its gaps, and the sum of the others.
func (s Impute) filling(name string, column []float64, fill, sum float64) pipeline.Filling {
	isGap := func(value float64) bool { return !matrix.Finite(value) }
	f := pipeline.Filling{Feature: name, Value: fill, Gaps: indices.Where(len(column), func(i int) bool { return isGap(column[i]) })}
	sorted := slices.DeleteFunc(slices.Clone(column), isGap)
	slices.Sort(sorted)
	nonBinary := floats.Count(isNonBinary, sorted)
	f.Without = func(positions []int) (float64, bool) {
		values := slices.DeleteFunc(indices.Take(column, positions), isGap)
		rest, at := len(sorted)-len(values), ranksWithout(sorted, values)
		if rest == 0 || s.Indicate && len(positions)-len(values) == len(f.Gaps) { // the feature would get no indicator
			return fill, false
		}
		others, value := summary{rest, at(0), at(rest - 1), sum - floats.Sum(values)}, quantile(0.5, rest, at)
		if s.Method != "median" {
			value = others.mean()
		}
		staysBinaryOrNot := isNonBinary(value) == isNonBinary(fill) || nonBinary > floats.Count(isNonBinary, values)
		return value, staysBinaryOrNot && others.low <= min(fill, value) && max(fill, value) <= others.high
	}
	return f
}

func (s Impute) textMayChange(levels pipeline.Levels, f pipeline.Field, leftOut int) bool {
	if hasGaps, isDate := slices.Contains(levels.Codes, -1), f.Role.Has(pipeline.Date); !hasGaps || isDate || s.Indicate {
		return hasGaps && isDate
	}
	counts := append(levels.Merged().Counts(), 0, 0)
	slices.Sort(counts)
	return counts[len(counts)-1]-counts[len(counts)-2] <= leftOut
}
