package sweep

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/jobs/metrics"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
	"github.com/knnpipe/knnpipe/stages"
)

// leaveOneOut scores each row or group against all the others. One search serves those whose absence
// changes no stage, or only a final scaling; each of the rest gets a fit and a search of its own.
func (c Config) leaveOneOut(ctx context.Context, rows *pipeline.Dataset, steps pipeline.Plan, labels score.Labels) (*Trial, error) {
	n, units := rows.Len(), unitsOf(rows)
	if err := c.checkK(slices.Max(c.K), rows, max(0, n-units.largest)); err != nil {
		return nil, err
	}
	plan, err := c.planLeaveOneOut(ctx, rows, steps, units)
	if err != nil {
		return nil, err
	}
	fitted := plan.staged.History[len(rows.History):]
	t := c.newTrial("cv", rows, labels, labels, c.blocking(rows, rows, indices.Range(n), len(labels.Names))).withReference(plan.staged)
	// Taken without a single row, the majority of even classes would be wrong every time.
	constant := always(labels.Typical())
	if units.groups != nil {
		constant = eachGroup(units, labels.TypicalWithout())
	}
	shared, searches := part{fold: metrics.Pooled, test: indices.Range(n), apart: units.groups, first: true}, 0
	for _, unit := range plan.alone {
		for _, position := range units.members(unit) {
			shared.test[position], searches = -1, searches+1
		}
	}
	anyShared := searches < n
	if anyShared {
		searches += n
	}
	c.Progress.Start("scoring", int64(searches*len(c.Distances)))
	if anyShared {
		err := t.eachDistance(ctx, &shared, plan.staged, func(searcher *score.Searcher, k int) (*knn.Result, error) {
			if searcher.Distance() == knn.Gower { // its own scaling takes the place of any other
				return searcher.SearchSelf(ctx, 0, n, k, plan.rescaleGower)
			}
			return searcher.SearchSelf(ctx, 0, n, k, plan.rescale)
		})
		if err == nil {
			err = t.count(ctx, shared, labels, constant)
		}
		if err != nil {
			return nil, err
		}
	}
	parts := make([]part, len(plan.alone))
	err = parallel.Each(ctx, len(parts), func(i int) error {
		unit := plan.alone[i]
		parts[i] = part{fold: metrics.Pooled, test: units.members(unit), first: i == 0 && len(t.parts) == 0}
		parts[i].train = func() []int { return indices.Where(n, func(position int) bool { return units.of(position) != unit }) }
		return t.refitAndSearch(ctx, &parts[i], rows, fitted)
	})
	for i := 0; i < len(parts) && err == nil; i++ {
		err = t.count(ctx, parts[i], t.trainingLabels(parts[i]), constant)
	}
	if err != nil {
		return nil, err
	}
	return t.finish()
}

type leaveOneOutPlan struct {
	// staged is all rows after the stages have learned from all of them.
	staged score.Points
	// rescale gives the final scaling without a row's unit, if the stages end in one, and rescaleGower that distance's own.
	rescale, rescaleGower func(position int, shift, spread []float64)
	// alone lists the units that need a fit of their own.
	alone []int
}

func (c Config) planLeaveOneOut(ctx context.Context, rows *pipeline.Dataset, steps pipeline.Plan, u units) (plan leaveOneOutPlan, err error) {
	defer c.Watch.Start("stages")()
	// Balanced votes of a shared search go by class sizes that leave out only the row itself.
	n, all := rows.Len(), c.LDA || c.Balanced && u.groups != nil
	for i, stage := range steps {
		var influential []int
		influenced, isInfluenced := stage.(pipeline.Influenced)
		rescaler, isRescaler := stage.(pipeline.Rescaler)
		stretcher, isStretcher := stage.(pipeline.Stretcher)
		switch {
		case isStretcher && plan.rescale != nil:
			var factors []float64
			factors, err = stretcher.Factors(rows)
			plan.rescale, all = stretched(plan.rescale, factors), all || slices.Contains(factors, 0)
		case stage.Kind() != pipeline.Learns:
		case isInfluenced:
			influential, err = influenced.InfluentialRows(rows)
		case isRescaler && onlyStretch(steps[i+1:]):
			var points score.Points
			if points, err = score.NewPoints(rows); err == nil {
				rows, plan.rescale = points.Dataset, u.rescaler(rescaler.Without(points.Matrix, u.largest), points.Matrix.Cols)
				all = all || plan.rescale == nil
			}
		case isRescaler && c.onlyGowerFollows(steps[i+1:]):
			m, _ := rows.Features() // the fit reports any error
			all = all || m == nil || m.Incomplete() != nil || rescaler.Without(m, u.largest) == nil
		default:
			all = true
		}
		if err == nil {
			rows, err = pipeline.Plan{stage}.Fit(ctx, rows)
		}
		if err != nil {
			return plan, err
		}
		plan.alone = append(plan.alone, influential...)
	}
	plan.staged, err = score.NewPoints(rows)
	// A function that dropped rows is reported by the fit of any one unit.
	if all || err != nil || rows.Len() != n {
		plan.alone = indices.Range(u.count())
		return plan, err
	}
	for i, position := range plan.alone {
		plan.alone[i] = u.of(position)
	}
	if slices.Contains(c.Distances, knn.Gower) {
		var onlyVarying []int
		plan.rescaleGower, onlyVarying, err = plan.staged.GowerWithout(u.of)
		plan.alone = append(plan.alone, onlyVarying...)
	}
	slices.Sort(plan.alone)
	plan.alone = slices.Compact(plan.alone)
	return plan, err
}

func onlyStretch(steps pipeline.Plan) bool {
	return !slices.ContainsFunc(steps, func(stage pipeline.Stage) bool {
		_, stretches := stage.(pipeline.Stretcher)
		return !stretches
	})
}

// onlyGowerFollows reports whether all that is left is to code the categories for Gower, which undoes any scaling.
func (c Config) onlyGowerFollows(steps pipeline.Plan) bool {
	return len(steps) == 1 && len(stages.Of[stages.Encode](steps)) == 1 && slices.Equal(c.Distances, []knn.Distance{knn.Gower})
}

func stretched(rescale func(int, []float64, []float64), factors []float64) func(int, []float64, []float64) {
	return func(position int, shift, spread []float64) {
		rescale(position, shift, spread)
		floats.Div(spread[:len(factors)], factors)
	}
}

// checkFits refuses to leave each of many rows or groups out of a stage that takes long to fit.
func (c Config) checkFits(plan pipeline.Plan, folds int) error {
	const mostFits = 300
	for _, stage := range plan {
		if slow, ok := stage.(pipeline.Iterative); ok && slow.Iterates() && c.Split.CV == stages.LeaveOneOut && folds > mostFits {
			return fault.Usage.Errorf("--cv loo would fit %s %d times, and it takes at most %d; give a number of folds, such as --cv 10",
				stage.Name(), folds, mostFits)
		}
	}
	return nil
}
