package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// Stage is the options of one step between the input and the search.
type Stage interface {
	Name() string
	Kind() Kind
	// Fit learns from the training rows. It changes neither them nor the stage.
	Fit(ctx context.Context, train *Dataset) (Fitted, error)
}

// Fitted is a stage with what it learned. It embeds the stage's options, so it can be fitted again. A
// stage that learns nothing is its own Fitted.
type Fitted interface {
	Stage
	// Transform runs the stage on any rows, and says in a phrase what it did. It is safe for concurrent use.
	Transform(ctx context.Context, d *Dataset) (out *Dataset, summary string, err error)
}

// Kind is what a stage does to rows, which decides when it runs.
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

// The interfaces below are optional.

// ColumnReader is a stage that reads columns by name, whatever their role.
type ColumnReader interface {
	Reads() []string
}

// RowChecker is a stage that judges a job's training rows as a whole before it is first fitted. Within
// one fold, the same judgement could go wrong by chance.
type RowChecker interface {
	CheckRows(train *Dataset) error
}

// Splitter is a stage of the kind Splits.
type Splitter interface {
	// HoldsOut reports whether it sets test rows aside, rather than making folds.
	HoldsOut() bool
}

// Inverter is a fitted stage whose change to the features can be taken back.
type Inverter interface {
	// Invert returns the rows as they were before Transform, or an error that wraps ErrNoInverse.
	Invert(d *Dataset) (*Dataset, error)
}

// ErrNoInverse says that a stage's input cannot be told from its output.
var ErrNoInverse = errors.New("that cannot be undone here")

// Influenced is a learning stage whose fit only a few single rows have an effect on. It spares
// leave-one-out a fit for each row.
type Influenced interface {
	Influence(d *Dataset) Influence
}

// Influence is what a stage would do otherwise without one row, or without its group.
type Influence struct {
	// Own has the features that would only be lacking, each with the position of a row that is 1 in it. No other row or group is.
	Own map[string]int
	// Rows are the positions of the rows without which anything else would change.
	Rows []int
}

// Filler is a learning stage that fills gaps.
type Filler interface {
	// Fillings returns one for each feature of numbers or dates that has gaps, with a date as its days from 1970.
	// steady reports whether all else stays the same without some rows, and is safe for concurrent use.
	Fillings(d *Dataset) (fillings []Filling, steady func(positions []int) bool, err error)
}

// Filling is the Value that a fit on all rows gives to the gaps of a feature.
type Filling struct {
	Feature string
	Value   float64
	// Gaps are the positions of the rows that get it, ascending.
	Gaps []int
	// Without returns the value that is learned without some rows. ok says that a later stage could tell it from Value only by its
	// size: both lie in the range of the other rows, and neither alone makes the feature binary. It is safe for concurrent use.
	Without func(positions []int) (value float64, ok bool)
}

// GapsAmong counts the rows at some positions that get the filling.
func (f Filling) GapsAmong(positions []int) (count int) {
	for _, position := range positions {
		if _, isGap := slices.BinarySearch(f.Gaps, position); isGap {
			count++
		}
	}
	return count
}

// Rescaler is a learning stage that only shifts and stretches each feature.
type Rescaler interface {
	// Without returns a function that writes the scaling learned from all rows of a finite matrix but some, which are at most so
	// many. Columns with a filling are taken as filled without those rows too. The function is safe for concurrent use.
	// It is nil if the stage's options make it do more than that.
	Without(m *matrix.Matrix, most int, fillings map[int]Filling) func(positions []int, shift, spread []float64)
}

// Stretcher is a stage that only multiplies each feature by a number that it was given. If none is 0, the matrix of
// a Rescaler before it keeps its stored values.
type Stretcher interface {
	// Factors returns that number for each column of the rows' matrix.
	Factors(d *Dataset) ([]float64, error)
}

// Iterative is a learning stage whose fit may take many steps, and so must not be repeated for every row.
type Iterative interface {
	Iterates() bool
}
