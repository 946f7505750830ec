package sweep

import (
	"context"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/jobs/metrics"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
	"github.com/knnpipe/knnpipe/stages"
	"github.com/knnpipe/knnpipe/stages/linear"
)

// leaveOneOutPlan says how one fit of all rows is adjusted for each unit, and which units need a fit of their own.
type leaveOneOutPlan struct {
	units units
	// stages are what a unit's own fit runs, and alone lists the units that get one. all stands for every unit.
	stages pipeline.Plan
	alone  []int
	all    bool

	// reported is all rows after the stages have learned from all of them. staged lacks a scaling that Gower
	// would undo, and marked has placeholders for the fillings too.
	reported, staged, marked score.Points

	fillings     []pipeline.Filling // those that some unit changes
	fills        [][]float64        // for each of those, its value for each unit
	own          map[string]int     // as in pipeline.Influence
	refit        score.Refit
	gowerScaling func(position int, shift, spread []float64)
	discriminant []metrics.Outcome
}

func (c Config) planLeaveOneOut(ctx context.Context, rows *pipeline.Dataset, steps pipeline.Plan, u units, labels score.Labels) (_ *leaveOneOutPlan, err error) {
	defer c.Watch.Start("stages")()
	plan, n, done, hasGower := &leaveOneOutPlan{units: u}, rows.Len(), len(rows.History), slices.Contains(c.Distances, knn.Gower)
	for i, stage := range steps {
		if hasGower && len(c.Distances) == 1 && isUndoneByGower(rows, stage, steps[i+1:]) {
			if plan.reported, err = pointsAfter(ctx, rows, steps[i:]); err != nil {
				return nil, err
			}
			continue
		}
		if rows, err = plan.adjust(rows, stage, steps[i+1:]); err == nil {
			rows, err = pipeline.Plan{stage}.Fit(ctx, rows)
		}
		if err != nil {
			return nil, err
		}
	}
	if plan.staged, err = score.NewPoints(rows); err != nil {
		return nil, err
	}
	if plan.reported.Dataset == nil {
		plan.reported = plan.staged
	}
	plan.stages = plan.reported.History[done:].Stages()
	// LDA would see how Gower's categories are numbered.
	plan.all = plan.all || c.LDA && (hasGower || plan.fillings != nil)
	if plan.all || rows.Len() != n { // a function that dropped rows is reported by the fit of any one unit
		plan.alone = indices.Range(u.count())
		return plan, nil
	}
	plan.setPlaceholders()
	if hasGower {
		var onlyVarying []int
		plan.gowerScaling, onlyVarying, err = plan.staged.GowerWithout(u.of)
		plan.alone = append(plan.alone, onlyVarying...)
	}
	if c.LDA && err == nil {
		err = plan.discriminate(labels)
	}
	slices.Sort(plan.alone)
	plan.alone = slices.Compact(plan.alone)
	return plan, err
}

// adjust allows for a stage that is about to be fitted on the rows. It returns them with any matrix that it made.
func (plan *leaveOneOutPlan) adjust(rows *pipeline.Dataset, stage pipeline.Stage, later pipeline.Plan) (*pipeline.Dataset, error) {
	influenced, isInfluenced := stage.(pipeline.Influenced)
	filler, isFiller := stage.(pipeline.Filler)
	rescaler, isRescaler := stage.(pipeline.Rescaler)
	stretcher, isStretcher := stage.(pipeline.Stretcher)
	switch learns := stage.Kind() == pipeline.Learns; {
	case plan.all:
	case isStretcher && plan.refit.Scaling != nil:
		factors, err := stretcher.Factors(rows)
		plan.refit.Scaling, plan.all = stretched(plan.refit.Scaling, factors), slices.Contains(factors, 0)
		return rows, err
	case learns && isRescaler && onlyStretch(later):
		points, err := score.NewPoints(rows)
		if err != nil {
			return nil, err
		}
		byColumn := map[int]pipeline.Filling{}
		for i, col := range plan.filledColumns(rows) {
			if col >= 0 { // or else it is a date that was not encoded, which the search refuses
				byColumn[col] = plan.fillings[i]
			}
		}
		plan.refit.Scaling = plan.units.rescaler(rescaler.Without(points.Matrix, plan.units.largest, byColumn), points.Matrix.Cols)
		plan.all = plan.refit.Scaling == nil
		return points.Dataset, nil
	case plan.fillings != nil && !isEncode(stage):
		plan.all = true
	case len(plan.own) > 0: // the stage may mix those features with others
		plan.fitAlone(slices.Collect(maps.Values(plan.own)))
		plan.own = nil
		return plan.adjust(rows, stage, later)
	case !learns:
	case isInfluenced:
		influence := influenced.Influence(rows)
		plan.own = influence.Own
		plan.fitAlone(influence.Rows)
	case isFiller:
		return rows, plan.refill(rows, filler)
	default:
		plan.all = true
	}
	return rows, nil
}

func (plan *leaveOneOutPlan) fitAlone(positions []int) {
	for _, position := range positions {
		plan.alone = append(plan.alone, plan.units.of(position))
	}
}

// eachUnit runs adjust on all units in parallel. Those for which it returns false need a fit of their own.
func (plan *leaveOneOutPlan) eachUnit(adjust func(unit int, members []int) bool) {
	u := plan.units
	adjusted := make([]bool, u.count())
	parallel.Ranges(u.count(), 1+512/u.largest, func(lo, hi int) {
		for unit := lo; unit < hi; unit++ {
			adjusted[unit] = adjust(unit, u.members(unit))
		}
	})
	plan.alone = append(plan.alone, indices.Where(len(adjusted), func(unit int) bool { return !adjusted[unit] })...)
}

// refill finds each unit's own fillings.
func (plan *leaveOneOutPlan) refill(rows *pipeline.Dataset, filler pipeline.Filler) error {
	fillings, steady, err := filler.Fillings(rows)
	if err != nil {
		return err
	}
	plan.eachUnit(func(_ int, members []int) bool { return steady(members) })
	for _, f := range fillings {
		values := make([]float64, plan.units.count())
		plan.eachUnit(func(unit int, members []int) (ok bool) {
			if values[unit], ok = f.Without(members); !ok {
				values[unit] = f.Value
			}
			return ok
		})
		if slices.ContainsFunc(values, func(value float64) bool { return value != f.Value }) {
			plan.fillings, plan.fills = append(plan.fillings, f), append(plan.fills, values)
		}
	}
	return nil
}

func (plan *leaveOneOutPlan) filledColumns(rows *pipeline.Dataset) (cols []int) {
	names := rows.FeatureNames()
	for _, f := range plan.fillings {
		cols = append(cols, slices.Index(names, f.Feature))
	}
	return cols
}

// setPlaceholders lets the search give each unit its own fillings, and 0 in the features that a fit without it would lack.
func (plan *leaveOneOutPlan) setPlaceholders() {
	if plan.marked = plan.staged; plan.fillings != nil {
		var gaps [][]int
		for _, f := range plan.fillings {
			gaps = append(gaps, f.Gaps)
		}
		plan.marked, plan.refit.Placeholders = plan.staged.WithPlaceholders(plan.filledColumns(plan.staged.Dataset), gaps)
	}
	var owners []int
	for col, name := range plan.staged.FeatureNames() {
		if position, isOwn := plan.own[name]; isOwn {
			plan.refit.Placeholders = append(plan.refit.Placeholders, knn.Placeholder{Col: col, Value: 1})
			owners = append(owners, plan.units.of(position))
		}
	}
	plan.refit.Fills = func(position int) []float64 {
		unit, fills := plan.units.of(position), make([]float64, len(plan.fills)+len(owners))
		for i, values := range plan.fills {
			fills[i] = values[unit]
		}
		for i, owner := range owners {
			if owner != unit {
				fills[len(plan.fills)+i] = 1
			}
		}
		return fills
	}
}

// discriminate makes LDA's prediction of each row, which no scaling changes.
func (plan *leaveOneOutPlan) discriminate(labels score.Labels) error {
	without, err := linear.DiscriminantWithout(plan.staged.Matrix, labels.Codes, len(labels.Names))
	if err != nil {
		return err
	}
	plan.discriminant = make([]metrics.Outcome, plan.staged.Len())
	plan.eachUnit(func(_ int, members []int) bool {
		posteriors := without(members)
		for i := 0; posteriors != nil && i < len(members); i++ {
			plan.discriminant[members[i]] = likeliest(posteriors.F64[i*posteriors.Cols:][:posteriors.Cols])
		}
		return posteriors != nil
	})
	return nil
}

func isEncode(stage pipeline.Stage) bool {
	return stages.Of[stages.Encode](pipeline.Plan{stage}) != nil
}

func onlyStretch(steps pipeline.Plan) bool {
	return !slices.ContainsFunc(steps, func(stage pipeline.Stage) bool {
		_, stretches := stage.(pipeline.Stretcher)
		return !stretches
	})
}

// isUndoneByGower reports whether a stage only scales complete rows, and all that follows is to code the categories.
func isUndoneByGower(rows *pipeline.Dataset, stage pipeline.Stage, later pipeline.Plan) bool {
	rescaler, isRescaler := stage.(pipeline.Rescaler)
	if !isRescaler || stage.Kind() != pipeline.Learns || len(later) != 1 || !isEncode(later[0]) {
		return false
	}
	m, _ := rows.Features() // the fit reports any error
	return m != nil && m.Incomplete() == nil && rescaler.Without(m, 1, nil) != nil
}

func stretched(rescale func(int, []float64, []float64), factors []float64) func(int, []float64, []float64) {
	return func(position int, shift, spread []float64) {
		rescale(position, shift, spread)
		floats.Div(spread[:len(factors)], factors)
	}
}
