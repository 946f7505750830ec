package score

import (
	"fmt"
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/jobs/metrics"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Setting is one way to score by nearest neighbours.
type Setting struct {
	K        int
	Distance knn.Distance
	Weights  knn.Weights
	// Cutoff, unless it is metrics.AsVoted, is the share of the vote from which the class Positive is predicted.
	Cutoff   float64
	Positive int32
}

func (s Setting) String() string {
	text := fmt.Sprintf("k=%s, %s distance, %s weights", KText(s.K), s.Distance, s.Weights)
	if s.Cutoff != metrics.AsVoted {
		text += fmt.Sprint(", cutoff ", s.Cutoff)
	}
	return text
}

// Predictor turns neighbours into predictions, by the reference rows' labels.
type Predictor struct {
	classes    int
	classifier *knn.Classifier
	regressor  *knn.Regressor
	targets    []float64
}

// NewPredictor returns the predictor of rows with these labels.
func NewPredictor(labels Labels, balanced bool) Predictor {
	if labels.Regression() {
		return Predictor{regressor: knn.NewRegressor(labels.Targets), targets: labels.Targets}
	}
	return Predictor{classes: len(labels.Names), classifier: knn.NewClassifier(labels.Codes, len(labels.Names), balanced)}
}

// LeavingOut is knn.Classifier.LeavingOut.
func (p Predictor) LeavingOut(groups []int32) Predictor {
	if p.classifier != nil {
		p.classifier = p.classifier.LeavingOut(groups)
	}
	return p
}

// Voter takes votes for one goroutine.
type Voter struct {
	Predictor
	voter *knn.ClassVoter
	mean  *knn.ValueVoter
	last  knn.Vote
	// rows and distances are room for one query's neighbours.
	rows      []int64
	distances []float64
}

// Each calls work, in parallel, for queries lo to hi of some results.
func (p Predictor) Each(results []*knn.Result, lo, hi int, work func(v *Voter, query int)) {
	const queriesAtOnce = 512
	parallel.Ranges(hi-lo, queriesAtOnce, func(from, to int) {
		v := Voter{Predictor: p}
		if p.classifier != nil {
			v.voter = p.classifier.Voter()
		} else {
			v.mean = p.regressor.Voter()
		}
		for _, r := range results {
			r.Prefetch(lo+from, lo+to)
		}
		for query := lo + from; query < lo+to; query++ {
			work(&v, query)
		}
	})
}

// Vote predicts one query's label. With no neighbour, that is the class -1 or the value NaN.
func (v *Voter) Vote(r *knn.Result, query int, s Setting) metrics.Outcome {
	if v.regressor != nil {
		return metrics.Outcome{Value: v.mean.Predict(r, query, s.K, s.Weights)}
	}
	v.last = v.voter.Vote(r, query, s.K, s.Weights)
	outcome := metrics.Outcome{Class: v.last.Class}
	if v.classes == 2 && outcome.Class >= 0 {
		if outcome.Value = v.voter.Share(1); s.Cutoff != metrics.AsVoted {
			outcome.Class = metrics.Decide(outcome.Value, s.Positive, s.Cutoff)
			v.last.Confidence, v.last.Tied = v.voter.Share(outcome.Class), false
		}
	}
	return outcome
}

// Predictions is what the votes said of some rows.
type Predictions struct {
	Outcomes            []metrics.Outcome
	Confidence, Nearest []float64
	Tied                []bool

	labels Labels
	// shares holds each class's share of the vote on each row, if that was asked for.
	shares [][]float64
	// spreads holds, if it is not nil, how far each row's neighbours' labels lie from its prediction.
	spreads []float64
	// lower and upper are nil unless there is an interval.
	lower, upper []float64
}

// NewPredictions makes room for the predictions of so many rows.
func NewPredictions(labels Labels, rows int, probabilities bool) *Predictions {
	p := &Predictions{
		Outcomes: bulk.Make[metrics.Outcome](rows), Confidence: bulk.Make[float64](rows), Nearest: bulk.Make[float64](rows),
		Tied: make([]bool, rows), labels: labels,
	}
	if probabilities {
		all := bulk.Make[float64](rows * len(labels.Names))
		for class := range labels.Names {
			p.shares = append(p.shares, all[class*rows:][:rows:rows])
		}
	}
	return p
}

// Fill votes on each query of a result, and stores that as the row that place gives, unless it is negative.
func (p *Predictions) Fill(predictor Predictor, r *knn.Result, s Setting, place func(query int) int) {
	predictor.Each([]*knn.Result{r}, 0, r.Len(), func(v *Voter, query int) {
		row := place(query)
		if row < 0 {
			return
		}
		p.Outcomes[row], p.Nearest[row] = v.Vote(r, query, s), r.Nearest(query)
		p.Confidence[row], p.Tied[row] = v.last.Confidence, v.last.Tied
		if p.spreads != nil {
			p.spreads[row] = v.spread(r, query, s.K, p.Outcomes[row].Value)
		}
		for class, shares := range p.shares {
			shares[row] = v.voter.Share(int32(class))
		}
	})
}

// Answered reports whether a row had any neighbour.
func (p *Predictions) Answered(row int) bool { return !math.IsInf(p.Nearest[row], 1) }

// Abstain withdraws each prediction whose confidence is under the least that is wanted.
func (p *Predictions) Abstain(least float64) {
	for row, confidence := range p.Confidence {
		if confidence < least*(1-1e-9) { // 3 votes of 5 meet 0.6, however the sum rounds
			p.Outcomes[row].Class = -1
		}
	}
}

// Columns returns predicted and the columns that follow it. A regression has no confidence and no
// ties, so those are null in it. All are null in a row that was not answered.
func (p *Predictions) Columns() []pipeline.Column {
	var answered []bool
	if slices.Contains(p.Nearest, math.Inf(1)) {
		answered = make([]bool, len(p.Outcomes))
		for row := range answered {
			answered[row] = p.Answered(row)
		}
	}
	voted := answered
	if p.labels.Regression() {
		voted = make([]bool, len(p.Outcomes))
	}
	columns := []pipeline.Column{
		p.labels.Column("predicted", p.Outcomes),
		pipeline.NewNullableColumn("confidence", p.Confidence, voted),
		pipeline.NewNullableColumn("nearest_distance", p.Nearest, answered),
		pipeline.NewNullableColumn("tied", p.Tied, voted),
	}
	if p.lower != nil {
		columns = append(columns, pipeline.NewNullableColumn("lower", p.lower, answered), pipeline.NewNullableColumn("upper", p.upper, answered))
	}
	for class, shares := range p.shares {
		columns = append(columns, pipeline.NewNullableColumn("probability_"+p.labels.Names[class], shares, answered))
	}
	return columns
}
