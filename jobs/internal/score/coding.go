package score

import (
	"fmt"
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// Coding is what a distance does to the features, after all stages. It is learned from the reference rows, and
// kept in a model. The zero value leaves them as they are.
type Coding struct {
	// LongitudeFirst is for Haversine, which takes the latitude first.
	LongitudeFirst bool `json:"longitude_first,omitempty"`
	// Shift and Spread scale the columns for Gower. Levels counts the categories of each that holds codes.
	Shift  []float64 `json:"shift,omitempty"`
	Spread []float64 `json:"spread,omitempty"`
	Levels []int     `json:"levels,omitempty"`
	// OneHot lists the categories that have a column for each value instead.
	OneHot []oneHot `json:"one_hot,omitempty"`
}

// NewCoding learns a distance's coding. named is what --features said, if anything.
func NewCoding(distance knn.Distance, reference Points, named []string) (*Coding, error) {
	switch distance {
	case knn.Haversine:
		return haversineCoding(reference.Dataset, named)
	case knn.Gower:
		lows, highs := rangesOf(reference.Matrix, func(position int) int { return position })
		return gowerCoding(reference, lows.values[0], highs.values[0])
	}
	return &Coding{}, nil
}

// Fits reports whether a stored coding is one for so many features.
func (c *Coding) Fits(features int) bool {
	sized := func(length int) bool { return length == 0 || length == features }
	return (!c.LongitudeFirst || features == 2) && sized(len(c.Shift)) && len(c.Spread) == len(c.Shift) && sized(len(c.Levels)) &&
		!slices.ContainsFunc(c.OneHot, func(h oneHot) bool { return h.First < 0 || h.Width < 1 || h.Width > features-h.First })
}

// Apply returns rows as the search takes them.
func (c *Coding) Apply(m *matrix.Matrix) *matrix.Matrix {
	switch {
	case c.LongitudeFirst:
		return m.Select([]int{1, 0})
	case c.Shift != nil:
		return c.withOthers(m).Scaled(c.Shift, c.Spread)
	}
	return m
}

// valueAdvice says what to do about a value that a distance cannot take.
const valueAdvice = "correct it, or list it in --missing"

// badValues lists the rows, counting from position first of d, that have a value which the distance cannot take.
func (c *Coding) badValues(distance knn.Distance, m *matrix.Matrix, d *pipeline.Dataset, first int) *pipeline.BadRows {
	limits := slices.Repeat([]float64{knn.MaxValue}, m.Cols)
	reasons := slices.Repeat([]string{fmt.Sprintf("too large: distances need values within %.0e", knn.MaxValue)}, m.Cols)
	measured := m
	if distance == knn.Haversine {
		limits, reasons = []float64{90, 180}, []string{"not a latitude from -90 to 90", "not a longitude from -180 to 180"}
		if c.LongitudeFirst {
			slices.Reverse(limits)
			slices.Reverse(reasons)
		}
	} else {
		measured = c.Apply(m)
	}
	var bad pipeline.BadRows
	if distance != knn.Haversine && inRangeIfFinite(measured) && measured.Incomplete() == nil {
		return &bad
	}
	rows, names, row := d.Select(), featureNames(d), make([]float64, m.Cols)
	for i := range m.Rows {
		for col, value := range measured.Row(i, row) {
			if math.Abs(value) <= limits[col] {
				continue
			}
			column := fmt.Sprint("feature ", col)
			if len(names) == m.Cols {
				column = names[col]
			}
			bad.Add(rows, first+i, column, fmt.Sprint(m.Row(i, row)[col]), reasons[col])
			break
		}
	}
	return &bad
}

// featureNames goes by the raw features where the rows' own are not in memory.
func featureNames(d *pipeline.Dataset) []string {
	if names := d.FeatureNames(); names != nil {
		return names
	}
	var names []string
	for _, input := range d.Inputs {
		names = append(names, input.FeatureNames()...)
	}
	return names
}

// inRangeIfFinite reports whether a matrix holds plain float32 values, of which no finite one is past knn.MaxValue.
func inRangeIfFinite(m *matrix.Matrix) bool { return m.F32 != nil && m.Shift == nil }
