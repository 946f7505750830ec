package sweep

import (
	"context"
	"slices"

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
// changes no stage, or only fillings and a final scaling; each of the rest gets a fit and a search of its own.
func (c Config) leaveOneOut(ctx context.Context, rows *pipeline.Dataset, steps pipeline.Plan, labels score.Labels) (*Trial, error) {
	n, units := rows.Len(), unitsOf(rows)
	if err := c.checkK(slices.Max(c.K), rows, max(0, n-units.largest)); err != nil {
		return nil, err
	}
	plan, err := c.planLeaveOneOut(ctx, rows, steps, units, labels)
	if err != nil {
		return nil, err
	}
	t := c.newTrial("cv", rows, labels, labels, c.blocking(rows, rows, indices.Range(n), len(labels.Names))).withReference(plan.reported)
	// Taken without a single row, the majority of even classes would be wrong every time.
	constant := always(labels.Typical())
	if units.groups != nil {
		constant = eachGroup(units, labels.TypicalWithout())
	}
	shared, searches := part{fold: metrics.Pooled, test: indices.Range(n), apart: units.groups, first: true, discriminant: plan.discriminant}, 0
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
		err := t.eachDistance(ctx, &shared, plan.marked, func(searcher *score.Searcher, k int) (*knn.Result, error) {
			refit := plan.refit
			if searcher.Distance() == knn.Gower { // its own scaling takes the place of any other
				refit.Scaling = plan.gowerScaling
			}
			return searcher.SearchRefitted(ctx, k, refit)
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
		return t.refitAndSearch(ctx, &parts[i], rows, plan.stages)
	})
	for i := 0; i < len(parts) && err == nil; i++ {
		err = t.count(ctx, parts[i], t.trainingLabels(parts[i]), constant)
	}
	if err != nil {
		return nil, err
	}
	return t.finish()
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
