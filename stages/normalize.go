package stages

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/wording"
)

var normalizeEntry = Entry{
	New:       func() pipeline.Stage { return &Normalize{} },
	NewFitted: func() pipeline.Fitted { return &scaler{} },
	Help:      "put the numeric features on one scale",
	Example:   "data/glass.csv --label Type --method minmax",
}

// Normalize scales the numeric features. A feature with no spread is shifted, not stretched. One that
// holds only 0 and 1 stays as it is, since stretching it would let a rare category rule the distance.
type Normalize struct {
	Method string `key:"method" json:"method" help:"the METHOD: minmax, standard, robust (median and interquartile range), quantile (ranks from 0 to 1) or l2 (each row to length 1)"`
}

// scaler is Normalize, fitted.
type scaler struct {
	Normalize
	// Each feature becomes (value - Shift) / Spread.
	Shift  []float64 `json:"shift,omitempty"`
	Spread []float64 `json:"spread,omitempty"`
	// Curves take their place for the method quantile.
	Curves []rankCurve `json:"curves,omitempty"`
	// Blurred names a feature, if there is one, whose values cannot be told from their scaled ones.
	Blurred string `json:"blurred,omitempty"`
}

// Normalizer is Normalize, fitted or not.
type Normalizer interface {
	pipeline.Stage
	Options() Normalize
}

// Options implements Normalizer.
func (s Normalize) Options() Normalize { return s }

// Name implements pipeline.Stage.
func (Normalize) Name() string { return "normalize" }

// Kind implements pipeline.Stage.
func (s Normalize) Kind() pipeline.Kind {
	if s.Method == "l2" {
		return pipeline.Transforms
	}
	return pipeline.Learns
}

// Check implements Checker.
func (s Normalize) Check() error {
	return wording.OneOf("normalize's method", s.Method, "minmax", "standard", "robust", "quantile", "l2")
}

// Fit implements pipeline.Stage.
func (s Normalize) Fit(_ context.Context, train *pipeline.Dataset) (pipeline.Fitted, error) {
	fitted := scaler{Normalize: s}
	if err := s.Check(); err != nil || s.Kind() != pipeline.Learns {
		return fitted, err
	}
	m, err := train.Features()
	if err != nil {
		return nil, err
	}
	if s.Method == "quantile" {
		fitted.Curves = make([]rankCurve, m.Cols)
		eachFeature(m, func(col int, values []float64) { fitted.Curves[col] = newRankCurve(values) })
		return fitted, nil
	}
	fitted.Shift, fitted.Spread = make([]float64, m.Cols), make([]float64, m.Cols)
	s.learn(m, fitted.Shift, fitted.Spread)
	for col, nonBinary := range countNonBinary(m, 1) {
		if nonBinary == 0 {
			fitted.Shift[col], fitted.Spread[col] = 0, 1
		}
		if !matrix.Finite(fitted.Shift[col]) || !matrix.Finite(fitted.Spread[col]) {
			return nil, tooLarge(train.FeatureNames()[col])
		}
	}
	if col := fitted.blurredFeature(m); col >= 0 {
		fitted.Blurred = train.FeatureNames()[col]
	}
	return fitted, nil
}

func tooLarge(feature string) error {
	return fault.Data.Errorf("column %q has numbers too large to compute with; if they stand for missing values, list them in --missing", feature)
}

func (s Normalize) learn(m *matrix.Matrix, shift, spread []float64) {
	switch s.Method {
	case "robust":
		eachFeature(m, func(col int, values []float64) { shift[col], spread[col] = robust(len(values), ranks(values)) })
	case "standard":
		for col, of := range momentsOf(m) {
			shift[col], spread[col] = of.mean+of.remainder, cmp.Or(of.deviation, 1)
		}
	default:
		for col, summary := range summarize(m) {
			shift[col], spread[col] = minmax(summary.low, summary.high)
		}
	}
}

func minmax(low, high float64) (shift, spread float64) { return low, cmp.Or(high-low, 1) }

func robust(n int, at func(rank int) float64) (shift, spread float64) {
	return quantile(0.5, n, at), cmp.Or(quantile(0.75, n, at)-quantile(0.25, n, at), 1)
}

// Transform implements pipeline.Fitted.
func (s scaler) Transform(_ context.Context, d *pipeline.Dataset) (*pipeline.Dataset, string, error) {
	if s.Kind() != pipeline.Learns {
		m, err := d.FiniteFeatures()
		if err != nil {
			return nil, "", err
		}
		return d.WithValues(s.Name(), m.Map(m.Cols, unitLength)), "scaled each row to length 1", nil
	}
	m, err := s.features(d)
	if err != nil {
		return nil, "", err
	}
	summary := fmt.Sprintf("scaled %s by %s", wording.Count(m.Cols, "feature"), s.Method)
	if s.Method == "quantile" {
		return d.WithValues(s.Name(), m.Map(m.Cols, s.rank)), summary, nil
	}
	return d.WithValues(s.Name(), m.Scaled(s.Shift, s.Spread)), summary, nil
}

func (s scaler) rank(dst, row []float64) {
	for col, value := range row {
		dst[col] = s.Curves[col].rank(value)
	}
}

func (s scaler) features(d *pipeline.Dataset) (*matrix.Matrix, error) {
	m, err := d.Features()
	if err != nil {
		return nil, err
	}
	if s.Method == "quantile" {
		if slices.ContainsFunc(s.Curves, func(c rankCurve) bool { return len(c.Values) != len(c.Ranks) }) {
			return nil, damaged(s)
		}
		return m, expectFeatures(s, m, len(s.Curves))
	}
	return m, expectFeatures(s, m, min(len(s.Shift), len(s.Spread)))
}

// unitLength leaves a row of zeros as it is.
func unitLength(dst, row []float64) {
	largest := 0.0
	for _, value := range row {
		largest = max(largest, math.Abs(value))
	}
	if largest == 0 {
		return
	}
	_, exponent := math.Frexp(largest)
	unit, squares := math.Ldexp(1, -max(exponent, -1000)), 0.0 // keeps the squares in range
	for j, value := range row {
		row[j] = value * unit
		squares += float64(row[j] * row[j])
	}
	length := math.Sqrt(squares)
	for j, value := range row {
		dst[j] = value / length
	}
}
