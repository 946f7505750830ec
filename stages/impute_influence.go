package stages

import (
	"slices"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// InfluentialRows implements pipeline.Influenced. No row matters if each feature that has gaps gets the same filling
// without any one row or group. Otherwise every row may.
func (s Impute) InfluentialRows(d *pipeline.Dataset) ([]int, error) {
	m, err := d.Features()
	if err != nil {
		return nil, err
	}
	leftOut := 1
	if groups, count := d.Groups(); count > 0 {
		leftOut = slices.Max(pipeline.Levels{Names: make([]string, count), Codes: groups}.Counts())
	}
	textMayChange := func(f pipeline.Field) bool { return s.textMayChange(d.Levels(f), f, leftOut) }
	if s.numbersMayChange(m, leftOut) || slices.ContainsFunc(d.With(pipeline.Category), textMayChange) {
		return indices.Range(d.Len()), nil
	}
	return nil, nil
}

// numbersMayChange is false only for medians that lie amid equal values, and for indicators that have enough gaps to stay.
func (s Impute) numbersMayChange(m *matrix.Matrix, leftOut int) bool {
	if m.Incomplete() == nil {
		return false
	}
	mayChange := make([]bool, m.Cols)
	eachFeature(m, func(col int, values []float64) {
		count, at := len(values), ranks(values)
		mayChange[col] = count < m.Rows && (s.Method != "median" || count <= leftOut || s.Indicate && m.Rows-count <= leftOut ||
			at((count-1-leftOut)/2) != at((count+leftOut)/2))
	})
	return slices.Contains(mayChange, true)
}

func (s Impute) textMayChange(levels pipeline.Levels, f pipeline.Field, leftOut int) bool {
	if hasGaps, isDate := slices.Contains(levels.Codes, -1), f.Role.Has(pipeline.Date); !hasGaps || isDate || s.Indicate {
		return hasGaps && isDate
	}
	counts := append(levels.Merged().Counts(), 0, 0)
	slices.Sort(counts)
	return counts[len(counts)-1]-counts[len(counts)-2] <= leftOut
}
