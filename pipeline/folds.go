package pipeline

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// The values of the Split column after a hold-out. After a split into folds it holds their numbers.
const (
	TrainRow = "train"
	TestRow  = "test"
)

// HasHoldOut reports whether the table was split into training and test rows.
func (t *Table) HasHoldOut() bool {
	c, found := t.First(Split)
	return found && c.Data.DataType().ID() == arrow.STRING
}

// Side returns the TrainRow or TestRow rows of a table with a hold-out.
func (t *Table) Side(side string) *Table {
	c, _ := t.First(Split)
	return t.Where(func(i int) bool { return c.Text(i) == side }).Unsplit()
}

func (t *Table) trainingRows() *Table {
	if t.HasHoldOut() {
		return t.Side(TrainRow)
	}
	return t
}

// Unsplit returns the table without its Split column.
func (t *Table) Unsplit() *Table {
	whole := t.Clone()
	whole.Columns = slices.DeleteFunc(whole.Columns, func(c Column) bool { return c.Role.Has(Split) })
	return whole
}

// Folds says which rows of a table that was split into folds are scored and trained on together.
type Folds struct {
	// Of holds each row's fold, or -1 for a row that is never scored.
	Of []int32
	// Count is one more than the highest fold.
	Count int

	// byTime is set where a fold trains only on the folds before it.
	byTime bool
	groups Levels
}

// Folds reads the table's Split column.
func (t *Table) Folds() Folds {
	c, _ := t.First(Split)
	values, _ := c.Floats()
	folds := Folds{Of: make([]int32, len(values))}
	for i, value := range values {
		if folds.Of[i] = -1; value >= 0 && value <= float64(1<<30) {
			folds.Of[i] = int32(value)
			folds.Count = max(folds.Count, int(value)+1)
		}
	}
	_, folds.byTime = t.First(Time)
	if group, found := t.First(Group); found && folds.byTime {
		folds.groups = group.Levels()
	}
	return folds
}

// Rows returns the positions that a fold trains on and those that it scores.
func (f Folds) Rows(fold int) (train, test []int) {
	test = Positions(len(f.Of), func(i int) bool { return int(f.Of[i]) == fold })
	heldOut := f.groups.Among(test)
	train = Positions(len(f.Of), func(i int) bool {
		return int(f.Of[i]) != fold && (!f.byTime || int(f.Of[i]) < fold && !heldOut(i))
	})
	return train, test
}

// Among returns a test of whether a position has the level of any of the given ones.
func (l Levels) Among(positions []int) func(position int) bool {
	if l.Codes == nil {
		return func(int) bool { return false }
	}
	present := map[int32]bool{}
	for _, position := range positions {
		present[l.Codes[position]] = true
	}
	return func(position int) bool { return present[l.Codes[position]] }
}

// Prepared is a job's rows at the point where stages begin to learn.
type Prepared struct {
	// Rows are those that the filters kept, with the Split column if a stage added one.
	Rows *Table
	// Test holds the rows of a separate test input, if there is one.
	Test *Table
	// Refit are the stages that remain, to be fitted on the training rows of each fold.
	Refit []Stage
}

// Prepare runs what can be run once for all folds. The test table may be nil. A filter that follows
// a learning stage sees what that stage makes of the rows, but only its choice of rows is kept.
func Prepare(ctx context.Context, rows, test *Table, stages []Stage) (Prepared, error) {
	p := Prepared{Rows: rows, Test: test}
	for _, stage := range stages {
		var err error
		switch kind := stage.Kind(); {
		case kind == Splits:
			p.Rows, err = Run(ctx, p.Rows, stage)
		case kind == Filters && len(p.Refit) > 0:
			err = p.filterLate(ctx, stage)
		case kind == Learns || len(p.Refit) > 0:
			p.Refit = append(p.Refit, stage)
		default:
			if p.Rows, err = Run(ctx, p.Rows, stage); err == nil && p.Test != nil {
				p.Test, err = Run(ctx, p.Test, stage)
			}
		}
		if err != nil {
			return p, err
		}
	}
	return p, nil
}

func (p *Prepared) filterLate(ctx context.Context, filter Stage) error {
	rows, test, err := Refit(ctx, p.Refit, p.Rows, p.Test)
	if err != nil {
		return err
	}
	if p.Rows, err = keepChosen(ctx, p.Rows, rows, filter); err == nil && test != nil {
		p.Test, err = keepChosen(ctx, p.Test, test, filter)
	}
	return err
}

// keepChosen returns the rows of t that a filter keeps of seen, which is t after more stages.
func keepChosen(ctx context.Context, t, seen *Table, filter Stage) (*Table, error) {
	seen, err := Run(ctx, seen, filter)
	if err != nil {
		return nil, err
	}
	kept := t.Where(func(i int) bool {
		_, found := slices.BinarySearch(seen.Rows, t.Rows[i])
		return found
	}).Clone()
	kept.History = append(slices.Clip(t.History), seen.History[len(seen.History)-1])
	return kept, nil
}

// Refit fits the stages on train alone, and returns both tables after them. test may be nil.
func Refit(ctx context.Context, stages []Stage, train, test *Table) (_, _ *Table, err error) {
	trainRows, done := train.Len(), len(train.History)
	if train, err = Run(ctx, train, stages...); err != nil || test == nil {
		return train, nil, err
	}
	testRows := test.Len()
	if test, err = Replay(test, train.History[done:]); err != nil {
		return nil, nil, err
	}
	if train.Len() != trainRows || test.Len() != testRows {
		return nil, nil, fault.Usage.Errorf("a stage that drops rows follows one that learns; list it first")
	}
	return train, test, nil
}

// Steady is a learning stage whose result most single rows have no effect on. It spares
// leave-one-out a fit for each row.
type Steady interface {
	// MovedBy returns the positions of the rows without which the stage would do something else.
	MovedBy(t *Table) ([]int, error)
}

// Rescaler is a learning stage that only shifts and stretches each feature.
type Rescaler interface {
	// WithoutRow returns a function that writes the scaling learned from all rows of the complete
	// table but one. It is safe for concurrent use.
	WithoutRow(t *Table) func(position int, shift, spread []float64)
}
