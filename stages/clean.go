package stages

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/dates"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/labels"
)

var cleanEntry = Entry{
	New:     func() pipeline.Stage { return &Clean{} },
	Help:    "drop rows that are incomplete, repeated or unwanted",
	Example: "data/glass.csv --label Type --drop-duplicates --where 'Mg>0'",
}

// Clean drops rows.
type Clean struct {
	DropMissing    bool     `key:"drop-missing" json:"drop_missing,omitempty" help:"drop rows with a missing or infinite feature or label"`
	DropUnlabeled  bool     `key:"drop-unlabeled" json:"drop_unlabeled,omitempty" help:"drop rows with a missing or infinite label"`
	DropDuplicates bool     `key:"drop-duplicates" json:"drop_duplicates,omitempty" help:"keep only the first of rows with the same features and label"`
	Where          []string `key:"where,whole" json:"where,omitempty" help:"keep rows that meet a CONDITION such as 'age>=18'; may be repeated"`
	DateOrder      string   `key:"date-order" json:"date_order,omitempty" help:"the ORDER, dmy or mdy, of dates such as 01/02/2024 that could be either"`
}

// Name implements pipeline.Stage.
func (Clean) Name() string { return "clean" }

// Kind implements pipeline.Stage.
func (Clean) Kind() pipeline.Kind { return pipeline.Filters }

// Check implements Checker.
func (c Clean) Check() error {
	if !c.DropMissing && !c.DropUnlabeled && !c.DropDuplicates && len(c.Where) == 0 {
		return fault.Usage.Errorf("clean has nothing to do; give it --drop-missing, --drop-unlabeled, --drop-duplicates or --where")
	}
	_, err := parseConditions(c.Where)
	return cmp.Or(err, dates.CheckOrder(c.DateOrder))
}

// Reads implements pipeline.ColumnReader.
func (c Clean) Reads() []string {
	conditions, _ := parseConditions(c.Where) // Check reports the error
	var names []string
	for _, condition := range conditions {
		names = append(names, condition.column)
	}
	return names
}

// Fit implements pipeline.Stage. There is nothing to learn.
func (c Clean) Fit(context.Context, *pipeline.Dataset) (pipeline.Fitted, error) { return c, c.Check() }

// Transform implements pipeline.Fitted.
func (c Clean) Transform(_ context.Context, d *pipeline.Dataset) (*pipeline.Dataset, string, error) {
	conditions, err := parseConditions(c.Where)
	if err != nil {
		return nil, "", err
	}
	rows := dropped{flags: make([]bool, d.Len())}
	for _, condition := range conditions {
		meets, err := condition.test(d, c.DateOrder)
		if err != nil {
			return nil, "", err
		}
		rows.drop("failing "+condition.text, func(i int) bool { return !meets[i] })
	}
	if c.DropUnlabeled {
		label, err := labels.Field(d)
		if err != nil {
			return nil, "", err
		}
		codes := finiteCodes(d.Levels(label), label)
		rows.drop("with no label", func(i int) bool { return codes[i] < 0 })
	}
	if c.DropMissing {
		incomplete, err := incompleteRows(d)
		if err != nil {
			return nil, "", err
		}
		rows.drop("with a missing value", incomplete)
	}
	if c.DropDuplicates {
		repeats, err := repeatedRows(d)
		if err != nil {
			return nil, "", err
		}
		rows.drop("repeated", repeats)
	}
	kept := d.Where(func(i int) bool { return !rows.flags[i] })
	return kept, fmt.Sprintf("kept %d of %d rows; removed %s", kept.Len(), d.Len(), strings.Join(rows.counts, ", ")), nil
}

// dropped counts each dropped row under the first reason that applies.
type dropped struct {
	flags  []bool
	counts []string
}

func (s *dropped) drop(reason string, unwanted func(position int) bool) {
	count := 0
	for i, gone := range s.flags {
		if !gone {
			gone = unwanted(i)
			s.flags[i], count = gone, count+bit(gone)
		}
	}
	s.counts = append(s.counts, fmt.Sprintf("%d %s", count, reason))
}
