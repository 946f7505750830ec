package model

import (
	"cmp"
	"context"

	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/jobs/metrics"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/indices"
)

// Decisions are what a model does with its votes, unless predict is told otherwise.
type Decisions struct {
	// Positive names one of two classes. It is predicted from the share Cutoff up, unless that is 0.
	Positive string  `json:"positive,omitempty"`
	Cutoff   float64 `json:"cutoff,omitempty"`
	// Interval is the share of new labels that a regression's bounds hold, or 0 for no bounds.
	Interval float64 `json:"interval,omitempty"`
	// Calibration is there if a regression was validated.
	Calibration *score.Calibration `json:"calibration,omitempty"`
	// Dependent says that the model's own rows predict each other better than they will new rows, because
	// they have groups or times, or a stage has learned from their labels.
	Dependent bool `json:"dependent,omitempty"`
}

// Settle completes options that passed Check with the model's own decisions. It returns an error for
// options that this model cannot follow.
func (m *Model) Settle(ctx context.Context, o Options) (_ Options, err error) {
	if o.Positive != "" && o.Cutoff == 0 && m.Cutoff > 0 {
		if class, _ := m.Labels.PositiveClass(o.Positive); m.Labels.Names[class] != m.Positive {
			return o, fault.Usage.Errorf("the model's cutoff is for the class %q; give --cutoff with another --positive", m.Positive)
		}
	}
	o.Positive, o.Cutoff, o.Interval = cmp.Or(o.Positive, m.Positive), cmp.Or(o.Cutoff, m.Cutoff), cmp.Or(o.Interval, m.Interval)
	o.setting = m.Setting
	o.setting.Cutoff, o.setting.Positive = o.Cutoff, metrics.NoClass
	decides := o.Positive != "" || o.Cutoff > 0
	switch {
	case m.Labels.Regression() && (o.Probabilities || o.AbstainBelow > 0):
		err = fault.Usage.Errorf("--probabilities and --abstain-below are for classes, and this model is a regression")
	case decides && len(m.Labels.Names) != 2:
		err = fault.Usage.Errorf("--positive and --cutoff are for a model of two classes")
	case o.Interval > 0 && !m.Labels.Regression():
		err = fault.Usage.Errorf("--interval is for a regression, and this model predicts classes; try --probabilities")
	case decides:
		o.setting.Positive, err = m.Labels.PositiveClass(o.Positive)
	case o.Interval > 0:
		if o.calibration, err = m.calibrate(ctx); err == nil {
			err = o.calibration.Check(o.Interval)
		}
	}
	return o, cmp.Or(err, m.checkNeighbors(o.Neighbors))
}

// checkNeighbors bounds the columns of a restricted model too, whose lists may be short.
func (m *Model) checkNeighbors(n int) error {
	if m.Restricted() && n <= score.LongestForeseen {
		return nil
	}
	return score.CheckK(n, m.reference.Len())
}

// calibrate falls back on predicting some of the model's own rows from the others.
func (m *Model) calibrate(ctx context.Context) (*score.Calibration, error) {
	if known := cmp.Or(m.Calibration, m.selfCalibration.Load()); known != nil {
		return known, nil
	}
	n := m.reference.Len()
	if m.Dependent || m.reference.Slices != nil || m.reference.CheckK(m.Setting.K, n-1) != nil {
		return nil, fault.Usage.Errorf("--interval needs this model to have been tried on held-out rows; fit it again with --interval")
	}
	const runs, mostInRun = 100, 20
	starts := indices.Spaced(n, runs)
	end := func(run int) int { return min(starts[run]+mostInRun, (run+1)*n/len(starts)) }
	var actual []metrics.Outcome
	for run, from := range starts {
		for row := from; row < end(run); row++ {
			actual = append(actual, m.Labels.At(row))
		}
	}
	predictions, first := score.NewPredictions(m.Labels, len(actual), false).WithSpreads(), 0
	for run, from := range starts {
		result, err := m.searcher.SearchSelf(ctx, from, end(run), m.Setting.K)
		if err != nil {
			return nil, err
		}
		predictions.Fill(m.predictor, result, m.Setting, func(query int) int { return first + query })
		first += result.Len()
	}
	m.selfCalibration.Store(predictions.Calibrate(actual))
	return m.selfCalibration.Load(), nil
}
