package stages

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/dates"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/labels"
	"github.com/knnpipe/knnpipe/pipeline/lookup"
	"github.com/knnpipe/knnpipe/pipeline/wording"
	"github.com/knnpipe/knnpipe/stages/internal/partition"
)

var splitEntry = Entry{
	New:     func() pipeline.Stage { return &Split{} },
	Help:    "add a column that says which rows are held out",
	Example: "data/glass.csv --label Type --test-size 0.2",
}

// LeaveOneOut is the CV that makes a fold of each row or, with a group, of each group.
const LeaveOneOut = "loo"

// DefaultFolds is the number of folds where none is given.
const DefaultFolds = 5

// Split adds a column: split, holding train or test, for a hold-out; or fold, counting from 0.
// Rows are shuffled and, if the label is a class, stratified by it.
type Split struct {
	CV        string  `key:"cv" json:"cv,omitempty" help:"cross-validate on N folds (default 5), or loo to leave one row out at a time"`
	TestSize  float64 `key:"test-size" json:"test_size,omitempty" help:"hold out this SHARE of the rows, such as 0.2"`
	Group     string  `key:"group" json:"group,omitempty" help:"keep rows with the same value in this COLUMN on one side"`
	Time      string  `key:"time" json:"time,omitempty" help:"hold out the latest rows by this COLUMN, and train only on earlier ones"`
	DateOrder string  `key:"date-order" json:"date_order,omitempty" help:"the ORDER, dmy or mdy, of dates such as 01/02/2024 that could be either"`
	NoShuffle bool    `key:"no-shuffle" json:"no_shuffle,omitempty" help:"keep the rows in order, so that a hold-out is the last ones"`
	Seed      int     `key:"seed" json:"seed,omitempty" help:"the NUMBER that the shuffle starts from"`
	Task      string  `key:"task" json:"task,omitempty" help:"the TASK, where the label does not show it: classify always stratifies, and regress never stratifies a hold-out"`

	// FewerIfNeeded makes fewer folds where there are too few rows, groups or times for all.
	FewerIfNeeded bool `json:"-"`
}

// Name implements pipeline.Stage.
func (Split) Name() string { return "split" }

// Kind implements pipeline.Stage.
func (Split) Kind() pipeline.Kind { return pipeline.Splits }

// HoldsOut implements pipeline.Splitter.
func (s Split) HoldsOut() bool { return s.TestSize > 0 }

// Check implements Checker.
func (s Split) Check() error {
	switch {
	case s.CV != "" && s.TestSize != 0:
		return fault.Usage.Errorf("--cv and --test-size are two ways to split; give one")
	case s.TestSize < 0 || s.TestSize >= 1:
		return fault.Usage.Errorf("--test-size is a share between 0 and 1, such as 0.2, not %g", s.TestSize)
	case s.CV == LeaveOneOut && s.Time != "":
		return fault.Usage.Errorf("--cv loo would train on later rows, which --time forbids; give a number of folds")
	case s.CV != LeaveOneOut && s.folds() < 2:
		return fault.Usage.Errorf("--cv is a number of folds from 2 up, or loo, not %q", s.CV)
	}
	return cmp.Or(dates.CheckOrder(s.DateOrder), wording.OneOf("--task", cmp.Or(s.Task, "classify"), "classify", "regress"))
}

func (s Split) folds() int {
	if s.CV == "" {
		return DefaultFolds
	}
	folds, _ := strconv.Atoi(s.CV) // 0 fails Check
	return folds
}

// Fit implements pipeline.Stage. There is nothing to learn.
func (s Split) Fit(context.Context, *pipeline.Dataset) (pipeline.Fitted, error) { return s, s.Check() }

// Transform implements pipeline.Fitted.
func (s Split) Transform(_ context.Context, d *pipeline.Dataset) (*pipeline.Dataset, string, error) {
	d, err := s.withRoles(d.Without(pipeline.Split))
	if err != nil {
		return nil, "", err
	}
	keys, err := s.keys(d)
	if err != nil {
		return nil, "", err
	}
	rows, split := partition.Of(keys, s.Seed, !s.NoShuffle), s.intoFolds
	if s.HoldsOut() {
		split = s.holdOut
	}
	levels, codes, summary, err := split(rows)
	if err != nil {
		return nil, "", err
	}
	levels.Name, levels.Role = lookup.NewFinder("", d.Names()).FreeName(levels.Name), pipeline.Split
	return d.WithFactor(len(d.Fields), levels, codes), summary + s.manner(rows) + ungrouped(d), nil
}

// withRoles makes sure that the group and time columns have their roles, which later steps go by.
func (s Split) withRoles(d *pipeline.Dataset) (*pipeline.Dataset, error) {
	_, hasGroup := d.First(pipeline.Group)
	_, hasTime := d.First(pipeline.Time)
	if (hasGroup || s.Group == "") && (hasTime || s.Time == "") {
		return d, nil
	}
	columns, err := pipeline.Roles{Group: s.Group, Time: s.Time}.Assign("the input", d.Table().Columns)
	return d.WithColumns(columns), err
}

func (s Split) keys(d *pipeline.Dataset) (partition.Keys, error) {
	keys := partition.Keys{Class: s.strata(d)}
	if groups, _ := d.Groups(); groups != nil {
		keys.Group = indices.Ints(groups)
	}
	if f, found := d.First(pipeline.Time); found {
		times, err := timesOf(d, f, s.DateOrder)
		if err == nil {
			err = d.MissingRows(f, func(i int) bool { return math.IsNaN(times[i]) }, "correct it, or leave such rows out with clean --where")
		}
		if err != nil {
			return keys, err
		}
		keys.Time = denseRanks(times)
	}
	return keys, nil
}

// strata numbers classes in order of appearance, so that a split does not depend on their names.
func (s Split) strata(d *pipeline.Dataset) []int {
	// A stratified hold-out keeps rare labels in training, and in a regression those are the hard ones.
	if label, found := d.First(pipeline.Label); found && (s.Task != "regress" || s.TestSize == 0) {
		if levels := d.Levels(label); s.Task == "classify" || !labels.IsContinuous(label.Type(), levels) {
			if s.Task == "" {
				levels = levels.Merged()
			}
			for i, code := range levels.Codes {
				if code < 0 {
					levels.Codes[i] = int32(len(levels.Names))
				}
			}
			return indices.Ints(levels.Codes)
		}
	}
	return make([]int, d.Len())
}

// StratifiesHoldOut reports whether the split, run on rows with these labels, holds rows out by class.
func (s Split) StratifiesHoldOut(d *pipeline.Dataset) bool {
	_, constrained := d.First(pipeline.Group | pipeline.Time)
	return s.TestSize > 0 && !s.NoShuffle && !constrained && slices.ContainsFunc(s.strata(d), func(class int) bool { return class > 0 })
}

func denseRanks(values []float64) []int {
	distinct := slices.Compact(slices.Sorted(slices.Values(values)))
	ranks := make([]int, len(values))
	for i, value := range values {
		ranks[i], _ = slices.BinarySearch(distinct, value)
	}
	return ranks
}

func (s Split) holdOut(rows partition.Rows) (levels pipeline.Column, codes []int, summary string, err error) {
	if units, unit := rows.Units(); units < 2 {
		return levels, nil, "", fault.Data.Errorf("a hold-out needs at least 2 %s, and there are %d", unit, units)
	}
	sides := rows.HoldOut(s.TestSize)
	held := len(indices.Where(len(sides), func(i int) bool { return sides[i] == partition.Test }))
	names := []string{partition.Train: pipeline.TrainRow, partition.Test: pipeline.TestRow}
	return pipeline.NewColumn("split", names), sides, fmt.Sprintf("a hold-out of %d in %d rows", held, len(sides)), nil
}

func (s Split) intoFolds(rows partition.Rows) (levels pipeline.Column, codes []int, summary string, err error) {
	units, unit := rows.Units()
	folds, spare := s.folds(), 0
	if rows.ByTime() {
		spare = 1 // the earliest rows only train
	}
	if s.CV == LeaveOneOut || s.FewerIfNeeded && folds > units-spare {
		folds = max(2-spare, units-spare)
	}
	if folds > units-spare {
		return levels, nil, "", fault.Data.Errorf("%d folds need at least %d %s, and there are %d; lower --cv",
			folds, folds+spare, unit, units)
	}
	numbers := make([]int32, folds)
	for fold := range numbers {
		numbers[fold] = int32(fold)
	}
	levels = pipeline.NewColumn("fold", numbers)
	if s.CV == LeaveOneOut {
		return levels, rows.OneFoldEach(), "leave-one-out", nil
	}
	return levels, rows.Folds(folds), fmt.Sprintf("%d folds", folds), nil
}

// ungrouped counts the rows with no group, since a gap in a column such as a patient's id may be a fault.
func ungrouped(d *pipeline.Dataset) string {
	if f, found := d.First(pipeline.Group); found {
		codes := d.Levels(f).Codes
		if rows := len(indices.Where(len(codes), func(i int) bool { return codes[i] < 0 })); rows > 0 {
			return fmt.Sprintf(" (%s with none, each a group of its own)", wording.Count(rows, "row"))
		}
	}
	return ""
}

func (s Split) manner(rows partition.Rows) string {
	switch {
	case rows.ByTime() && rows.ByGroup():
		return ", by time and group"
	case rows.ByTime():
		return ", by time"
	case rows.ByGroup():
		return ", by group"
	case s.CV == LeaveOneOut:
		return ""
	case s.NoShuffle:
		return ", in order"
	case rows.Stratified():
		return fmt.Sprintf(", stratified, seed %d", s.Seed)
	}
	return fmt.Sprintf(", shuffled, seed %d", s.Seed)
}
