package metrics

import (
	"math"
	"slices"
)

var undefined = math.NaN()

func ratio[T int | float64](part, whole T) float64 {
	if whole == 0 {
		return undefined
	}
	return float64(part) / float64(whole)
}

func (t *Tally) classScores() Scores {
	scores := Scores{Rows: t.rows, Classes: make([]ClassScores, len(t.classes))}
	var recalls, f1s, present, involved float64
	var agreement, predictedSquares, actualSquares float64
	for class, c := range t.classes {
		s := ClassScores{c.actual, ratio(c.correct, c.predicted), ratio(c.correct, c.actual), ratio(2*c.correct, c.actual+c.predicted)}
		scores.Classes[class] = s
		scores.Correct += c.correct
		if c.actual > 0 {
			recalls, present = recalls+s.Recall, present+1
		}
		if c.actual+c.predicted > 0 {
			f1s, involved = f1s+s.F1, involved+1
		}
		agreement += product(c.predicted, c.actual)
		predictedSquares += product(c.predicted, c.predicted)
		actualSquares += product(c.actual, c.actual)
	}
	all := product(t.rows, t.rows)
	mcc := ratio(product(scores.Correct, t.rows)-agreement, math.Sqrt((all-predictedSquares)*(all-actualSquares)))
	values := []float64{
		ratio(scores.Correct, t.rows), ratio(t.rows-scores.Correct, t.rows), ratio(recalls, present), ratio(f1s, involved), mcc,
	}
	if t.support != nil {
		values = append(values, areaUnderCurve(t.support[0], t.support[1]))
	}
	scores.Overall = named(false, values...)
	return scores
}

func product(a, b int) float64 { return float64(float64(a) * float64(b)) }

// areaUnderCurve is the chance that a positive row has more support than a negative one, a tie
// counting half. It sorts both slices.
func areaUnderCurve(negatives, positives []float64) float64 {
	slices.Sort(negatives)
	slices.Sort(positives)
	var below, notAbove, twiceWins int
	for _, support := range positives {
		for below < len(negatives) && negatives[below] < support {
			below++
		}
		for notAbove < len(negatives) && negatives[notAbove] <= support {
			notAbove++
		}
		twiceWins += below + notAbove
	}
	return ratio(twiceWins, 2*len(negatives)*len(positives))
}

// errorSums follows the labels' spread by Welford's method, which a large offset does not upset.
type errorSums struct{ absolute, squared, mean, spread float64 }

func (e *errorSums) add(rows int, actual, predicted float64) {
	miss := predicted - actual
	e.absolute += math.Abs(miss)
	e.squared += float64(miss * miss)
	step := actual - e.mean
	e.mean += step / float64(rows)
	e.spread += float64(step * (actual - e.mean))
}

func (e errorSums) metrics(rows int) []Metric {
	n := float64(rows)
	return named(true, math.Sqrt(ratio(e.squared, n)), ratio(e.absolute, n), 1-ratio(e.squared, e.spread))
}
