package pipeline

import (
	"context"
	"slices"
)

// Stage is one step between the input and the search. A stage's value holds its options and, once
// fitted, what it learned; neither method changes it or the table.
type Stage interface {
	Name() string
	Kind() Kind
	// Fit returns the stage as it is after learning from the training rows.
	Fit(train *Table) (Stage, error)
	// Apply runs a fitted stage, and says in a phrase what it did.
	Apply(t *Table) (out *Table, summary string, err error)
}

// Kind is what a stage does to a table, which decides when it runs.
type Kind int

const (
	// Filters drops rows. It runs on the rows that are trained and validated on, not on new ones.
	Filters Kind = iota
	// Splits adds the column that says which rows are held out.
	Splits
	// Transforms changes features, each row on its own.
	Transforms
	// Learns changes features by what it learned, so it is fitted again for each fold.
	Learns
)

// ChangesFeatures reports whether new rows must go through a stage of this kind too.
func (k Kind) ChangesFeatures() bool { return k == Transforms || k == Learns }

// Step is a fitted stage that a table has been through.
type Step struct {
	Stage   Stage
	Summary string
}

// Stages returns the stages of the steps.
func Stages(steps []Step) []Stage {
	stages := make([]Stage, len(steps))
	for i, step := range steps {
		stages[i] = step.Stage
	}
	return stages
}

// Run fits and applies the stages in order. After a hold-out split they learn from its training rows.
func Run(ctx context.Context, t *Table, stages ...Stage) (*Table, error) {
	for _, stage := range stages {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		train := t
		if stage.Kind() == Learns {
			train = t.trainingRows()
		}
		fitted, err := stage.Fit(train)
		if err != nil {
			return nil, err
		}
		if t, err = apply(t, fitted); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// Replay puts new rows through those of the steps that change features.
func Replay(t *Table, steps []Step) (*Table, error) { return replay(t, steps, Kind.ChangesFeatures) }

// Follow puts test rows through the steps, filters included, as the training rows went.
func Follow(t *Table, steps []Step) (*Table, error) {
	return replay(t, steps, func(kind Kind) bool { return kind != Splits })
}

func replay(t *Table, steps []Step, wanted func(Kind) bool) (*Table, error) {
	for _, step := range steps {
		if !wanted(step.Stage.Kind()) {
			continue
		}
		var err error
		if t, err = apply(t, step.Stage); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func apply(t *Table, fitted Stage) (*Table, error) {
	out, summary, err := fitted.Apply(t)
	if err != nil {
		return nil, err
	}
	out = out.Clone()
	out.History = append(slices.Clip(t.History), Step{fitted, summary})
	if fitted.Kind().ChangesFeatures() {
		out.Inputs = t.RawInputs()
	}
	return out, nil
}

// Undoer is a stage whose change to the features can be taken back.
type Undoer interface {
	// Undo returns the table as it was before Apply, or nil if that is lost.
	Undo(t *Table) (*Table, error)
}

// Rewind takes back the latest changes to the table's features, as far as they can be undone, and
// returns the stages that would make them again.
func Rewind(t *Table) (*Table, []Stage, error) {
	var undone []Stage
	for i, step := range slices.Backward(t.History) {
		if !step.Stage.Kind().ChangesFeatures() {
			continue
		}
		undoer, ok := step.Stage.(Undoer)
		if !ok {
			break
		}
		earlier, err := undoer.Undo(t)
		if err != nil {
			return nil, nil, err
		}
		if earlier == nil {
			break
		}
		earlier.History = slices.Delete(slices.Clone(t.History), i, i+1)
		t, undone = earlier, slices.Insert(undone, 0, step.Stage)
	}
	return t, undone, nil
}
