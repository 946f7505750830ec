package score

import (
	"fmt"
	"slices"
	"strings"

	"github.com/knnpipe/knnpipe/jobs/metrics"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Setting is one way to score by nearest neighbours.
type Setting struct {
	K        int
	Distance knn.Distance
	Weights  knn.Weights
}

func (s Setting) String() string {
	return fmt.Sprintf("k=%d, %s distance, %s weights", s.K, s.Distance, s.Weights)
}

// Electorate is the reference rows' labels, ready to vote.
type Electorate struct {
	classes    int
	classifier *knn.Classifier
	regressor  *knn.Regressor
}

// NewElectorate returns the electorate of rows with these labels.
func NewElectorate(labels Labels, balanced bool) Electorate {
	if labels.Regression() {
		return Electorate{regressor: knn.NewRegressor(labels.Targets)}
	}
	return Electorate{classes: len(labels.Names), classifier: knn.NewClassifier(labels.Codes, len(labels.Names), balanced)}
}

// Voter takes votes for one goroutine.
type Voter struct {
	Electorate
	voter *knn.ClassVoter
	last  knn.Vote
}

// Each calls work, in parallel, for queries lo to hi.
func (e Electorate) Each(lo, hi int, work func(v *Voter, query int)) {
	const queriesAtOnce = 512
	parallel.Ranges(hi-lo, queriesAtOnce, func(from, to int) {
		v := Voter{Electorate: e}
		if e.classifier != nil {
			v.voter = e.classifier.Voter()
		}
		for query := lo + from; query < lo+to; query++ {
			work(&v, query)
		}
	})
}

// Vote predicts one query's label.
func (v *Voter) Vote(r *knn.Result, query int, s Setting) metrics.Outcome {
	if v.regressor != nil {
		return metrics.Outcome{Value: v.regressor.Predict(r, query, s.K, s.Weights)}
	}
	v.last = v.voter.Vote(r, query, s.K, s.Weights)
	outcome := metrics.Outcome{Class: v.last.Class}
	if v.classes == 2 {
		outcome.Value = v.voter.Share(1)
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
}

// NewPredictions makes room for the predictions of so many rows.
func NewPredictions(labels Labels, rows int, probabilities bool) *Predictions {
	p := &Predictions{make([]metrics.Outcome, rows), make([]float64, rows), make([]float64, rows), make([]bool, rows), labels, nil}
	for range labels.Names {
		if probabilities {
			p.shares = append(p.shares, make([]float64, rows))
		}
	}
	return p
}

// Fill votes on each query of a result, and stores that as the row that place gives, unless it is negative.
func (p *Predictions) Fill(e Electorate, r *knn.Result, s Setting, place func(query int) int) {
	e.Each(0, r.Len(), func(v *Voter, query int) {
		row := place(query)
		if row < 0 {
			return
		}
		p.Outcomes[row], p.Nearest[row] = v.Vote(r, query, s), r.Nearest(query)
		p.Confidence[row], p.Tied[row] = v.last.Confidence, v.last.Tied
		for class, shares := range p.shares {
			shares[row] = v.voter.Share(int32(class))
		}
	})
}

// Abstain withdraws each prediction whose confidence is under the least that is wanted.
func (p *Predictions) Abstain(least float64) {
	for row, confidence := range p.Confidence {
		if confidence < least*(1-1e-9) { // 3 votes of 5 meet 0.6, however the sum rounds
			p.Outcomes[row].Class = -1
		}
	}
}

// Columns returns predicted and the columns that follow it. A regression has no confidence and no
// ties, so those are null in it.
func (p *Predictions) Columns() []pipeline.Column {
	var valid []bool
	if p.labels.Regression() {
		valid = make([]bool, len(p.Outcomes))
	}
	columns := []pipeline.Column{
		p.labels.Column("predicted", p.Outcomes),
		pipeline.NewNullableColumn("confidence", p.Confidence, valid),
		pipeline.NewColumn("nearest_distance", p.Nearest),
		pipeline.NewNullableColumn("tied", p.Tied, valid),
	}
	for class, shares := range p.shares {
		columns = append(columns, pipeline.NewColumn("probability_"+p.labels.Names[class], shares))
	}
	return columns
}

// Output returns a table of row, the carried columns of t, and those that a job made. A name is
// given underscores until it differs in more than case from the others, as SQL engines need; the
// names that the job made come first in that.
func Output(t *pipeline.Table, carried, made []pipeline.Column) *pipeline.Table {
	columns := slices.Concat([]pipeline.Column{pipeline.NewColumn("row", t.Rows)}, made, carried)
	taken := map[string]bool{}
	for i, c := range columns {
		for taken[strings.ToLower(c.Name)] {
			c.Name += "_"
		}
		taken[strings.ToLower(c.Name)] = true
		columns[i] = pipeline.Column{Name: c.Name, Data: c.Data}
	}
	return &pipeline.Table{Rows: t.Rows, Columns: slices.Concat(columns[:1], columns[1+len(made):], columns[1:1+len(made)])}
}
