package sweep

import (
	"slices"

	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/jobs/metrics"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/indices"
)

// Scored is the selected setting's predictions of the rows that it answered, in the order of the input.
type Scored struct {
	*score.Predictions
	// Rows are the scored rows, and Actual their labels.
	Rows   *pipeline.Dataset
	Actual []metrics.Outcome

	evaluation *Evaluation
	// sources says which query of which part each row was.
	sources []source
}

type source struct{ part, query int }

// Predict takes the selected setting's votes again, this time with all their details.
func (e *Evaluation) Predict(probabilities bool) (*Scored, error) {
	share := e.Decisions.Interval
	s := e.predict(e.Final, probabilities, share > 0)
	if share == 0 {
		return s, nil
	}
	calibration := e.Calibrate()
	if err := calibration.Check(share); err != nil {
		return nil, err
	}
	s.SetInterval(calibration, share)
	scores := &e.Final.Pooled[e.Selected]
	scores.Overall = slices.Concat(scores.Overall, s.IntervalScores(s.Actual))
	return s, nil
}

func (e *Evaluation) predict(t *Trial, probabilities, spreads bool) *Scored {
	sources := slices.Repeat([]source{{part: -1}}, t.Rows.Len())
	tests := make([][]int, len(t.parts))
	for i, p := range t.parts {
		tests[i], _ = p.answered()
		for query, position := range tests[i] {
			if position >= 0 {
				sources[position] = source{i, query}
			}
		}
	}
	scored := func(position int) bool { return sources[position].part >= 0 }
	positions := indices.Where(len(sources), scored)
	s := &Scored{
		Predictions: score.NewPredictions(t.Labels, len(positions), probabilities),
		Rows:        t.Rows.Where(scored), evaluation: e, sources: indices.Take(sources, positions),
	}
	if spreads {
		s.WithSpreads()
	}
	rowOf := make([]int, len(sources))
	for row, position := range positions {
		rowOf[position] = row
		s.Actual = append(s.Actual, t.Labels.At(position))
	}
	for i, p := range t.parts {
		s.Fill(score.NewPredictor(t.trainingLabels(p), e.Balanced).LeavingOut(p.apart), p.results[e.distanceIndex()], e.Setting(), func(query int) int {
			if tests[i][query] < 0 {
				return -1
			}
			return rowOf[p.test[query]]
		})
	}
	return s
}

func (e *Evaluation) distanceIndex() int { return e.Selected / (len(e.K) * len(e.Weights)) }

// Method says how the selected setting's search was done.
func (e *Evaluation) Method() string { return e.Final.Method[e.distanceIndex()] }

// Table returns the predictions table, which has the rows that were not answered too.
func (s *Scored) Table() *pipeline.Table {
	t := s.evaluation.Final
	foldOf, answerOf := make([]int32, t.Rows.Len()), slices.Repeat([]int{-1}, t.Rows.Len())
	heldOut := make([]bool, t.Rows.Len())
	for _, p := range t.parts {
		for _, position := range p.test {
			if position >= 0 {
				foldOf[position], heldOut[position] = int32(p.fold), true
			}
		}
	}
	isHeldOut := func(position int) bool { return heldOut[position] }
	positions, rows, actual, answers := indices.Where(len(heldOut), isHeldOut), s.Rows, s.Actual, s.Columns()
	if t.Unanswered > 0 {
		for row, source := range s.sources {
			answerOf[t.parts[source.part].test[source.query]] = row
		}
		rows, actual, answerOf = t.Rows.Where(isHeldOut), nil, indices.Take(answerOf, positions)
		for _, position := range positions {
			actual = append(actual, t.Labels.At(position))
		}
		for i, c := range answers {
			answers[i] = c.Take(answerOf)
		}
	}
	var made []pipeline.Column
	if len(t.byFold) > 0 {
		made = append(made, pipeline.NewColumn("fold", indices.Take(foldOf, positions)))
	}
	made = append(append(made, t.Labels.Column("actual", actual)), answers...)
	return score.Output(rows.Rows, rows.Select(rows.With(pipeline.ID|pipeline.Keep)...).Columns, made)
}

// Neighbors returns the positions in the final trial's Reference of a scored row's nearest voters,
// and their distances.
func (s *Scored) Neighbors(row, most int) (positions []int, distances []float64) {
	source, k := s.sources[row], min(most, s.evaluation.Setting().K)
	p := s.evaluation.Final.parts[source.part]
	found, distances := make([]int64, k), make([]float64, k)
	k = p.results[s.evaluation.distanceIndex()].Neighbors(source.query, found, distances)
	for _, position := range found[:k] {
		positions = append(positions, int(position))
	}
	if p.train != nil {
		positions = indices.Take(p.train(), positions)
	}
	return positions, distances[:k]
}
