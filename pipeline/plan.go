package pipeline

import (
	"context"
	"slices"
)

// Plan is stages in the order that they run.
type Plan []Stage

// FittedPlan is the steps that training rows have been through.
type FittedPlan []Step

// Step is a fitted stage, and what it said that it did.
type Step struct {
	Fitted
	Summary string
}

// Run fits the stages on a table and returns what they make of it. If no column has a role, all are
// features, as they are for a command.
func Run(ctx context.Context, t *Table, stages ...Stage) (*Table, error) {
	t, err := t.Checked()
	if err == nil {
		t, err = t.withDefaultRoles()
	}
	if err != nil {
		return nil, err
	}
	out, err := Plan(stages).Fit(ctx, NewDataset(t, Plan(stages).Reads()...))
	if err != nil {
		return nil, err
	}
	return out.Table(), nil
}

// Fit fits each stage on what those before it made of the rows, and returns the rows after the last.
// Their History is the fitted plan. No stage learns from a hold-out's test rows, wherever the split is listed.
func (p Plan) Fit(ctx context.Context, d *Dataset) (_ *Dataset, err error) {
	if learner := p.Index(Learns); learner >= 0 && slices.ContainsFunc(p[learner:], holdsOut) {
		if d, p, err = p.Prepare(ctx, d); err != nil {
			return nil, err
		}
	}
	return p.execute(ctx, d, func(stage Stage, train *Dataset) (Fitted, error) {
		if checker, ok := stage.(RowChecker); ok {
			if err := checker.CheckRows(train); err != nil {
				return nil, err
			}
		}
		return stage.Fit(ctx, train)
	})
}

func holdsOut(stage Stage) bool {
	splitter, ok := stage.(Splitter)
	return ok && splitter.HoldsOut()
}

// Refit is Fit for the training rows of a fold. It leaves judging the rows to a fit on all of them.
func (p Plan) Refit(ctx context.Context, train *Dataset) (*Dataset, error) {
	return p.execute(ctx, train, func(stage Stage, train *Dataset) (Fitted, error) { return stage.Fit(ctx, train) })
}

// Transform puts other rows through the steps as the training rows went, except that they are not split.
func (f FittedPlan) Transform(ctx context.Context, d *Dataset) (*Dataset, error) {
	return f.WithoutSplits().Stages().execute(ctx, d, nil)
}

// execute is the one loop that runs stages. With no fit, they must be fitted already.
func (p Plan) execute(ctx context.Context, d *Dataset, fit func(Stage, *Dataset) (Fitted, error)) (*Dataset, error) {
	for _, stage := range p {
		err := ctx.Err()
		fitted, _ := stage.(Fitted)
		if fit != nil && err == nil {
			d = d.packingOnce()
			train := d
			if stage.Kind() == Learns && d.HasHoldOut() {
				train = d.Side(TrainRow)
			}
			fitted, err = fit(stage, train)
		}
		if err != nil {
			return nil, err
		}
		out, summary, err := fitted.Transform(ctx, d)
		if err != nil {
			return nil, err
		}
		out = out.Clone()
		out.History = append(slices.Clip(d.History), Step{fitted, summary})
		if stage.Kind().ChangesFeatures() {
			out.Inputs = d.RawInputs()
		}
		d = out
	}
	return d, nil
}

// Prepare runs what can be run once for all folds: the filters, the split, and whatever comes before
// the first stage that learns. It returns the rows, and the stages to fit on each fold's training rows.
func (p Plan) Prepare(ctx context.Context, d *Dataset) (_ *Dataset, rest Plan, err error) {
	for _, stage := range p {
		switch kind := stage.Kind(); {
		case kind == Splits || kind != Learns && len(rest) == 0:
			d, err = Plan{stage}.Fit(ctx, d)
		case kind == Filters:
			d, err = append(slices.Clip(rest), stage).keptRows(ctx, d)
		default:
			rest = append(rest, stage)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return d, rest, nil
}

// keptRows runs a plan that ends in a filter, and keeps only the filter's choice of rows.
func (p Plan) keptRows(ctx context.Context, d *Dataset) (*Dataset, error) {
	start := d.Clone()
	start.positions = nil
	filtered, err := p.Fit(ctx, start)
	if err != nil {
		return nil, err
	}
	kept := d.Clone()
	if filtered.positions != nil {
		kept = d.Take(filtered.positions)
	}
	kept.History = append(slices.Clip(d.History), filtered.History[len(filtered.History)-1])
	return kept, nil
}

// Invert takes back the latest changes to the features, as far back as step first of the History. It
// returns the stages that would make them again. If one cannot be taken back, it stops there, and
// returns that much with an error that wraps ErrNoInverse.
func (d *Dataset) Invert(first int) (_ *Dataset, undone Plan, err error) {
	for i := len(d.History) - 1; i >= first; i-- {
		step := d.History[i]
		if !step.Kind().ChangesFeatures() {
			continue
		}
		inverter, ok := step.Fitted.(Inverter)
		if !ok {
			return d, undone, ErrNoInverse
		}
		earlier, err := inverter.Invert(d)
		if err != nil {
			return d, undone, err
		}
		earlier.History = slices.Delete(slices.Clone(d.History), i, i+1)
		d, undone = earlier, slices.Insert(undone, 0, Stage(step.Fitted))
	}
	return d, undone, nil
}

// Reads returns the columns that the stages read by name.
func (p Plan) Reads() []string {
	var names []string
	for _, stage := range p {
		if reader, ok := stage.(ColumnReader); ok {
			names = append(names, reader.Reads()...)
		}
	}
	return names
}

// Index returns the position of the first stage of a kind, or -1.
func (p Plan) Index(kind Kind) int {
	return slices.IndexFunc(p, func(stage Stage) bool { return stage.Kind() == kind })
}

// Stages returns the steps' stages.
func (f FittedPlan) Stages() Plan {
	stages := make(Plan, len(f))
	for i, step := range f {
		stages[i] = step.Fitted
	}
	return stages
}

// OnFeatures returns the steps that change features, which are those that rows to be scored go through.
func (f FittedPlan) OnFeatures() FittedPlan { return f.only(Kind.ChangesFeatures) }

// WithoutSplits returns the steps that do not split the rows.
func (f FittedPlan) WithoutSplits() FittedPlan {
	return f.only(func(kind Kind) bool { return kind != Splits })
}

func (f FittedPlan) only(wanted func(Kind) bool) FittedPlan {
	return slices.DeleteFunc(slices.Clone(f), func(step Step) bool { return !wanted(step.Kind()) })
}
