package stages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/dates"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/indices"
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
	rows := remaining{kept: slices.Repeat([]bool{true}, d.Len())}
	for _, condition := range conditions {
		meets, err := condition.test(d, c.DateOrder)
		if err != nil {
			return nil, "", err
		}
		rows.keep("failing "+condition.text, meets)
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
	kept := d.Filter(rows.kept)
	return kept, fmt.Sprintf("kept %d of %d rows; removed %s", kept.Len(), d.Len(), strings.Join(rows.removed, ", ")), nil
}

// remaining is the rows that are still kept. It counts each other row under the first reason that applies.
type remaining struct {
	kept    []bool
	removed []string
}

// keep drops the rows whose flag is not set.
func (r *remaining) keep(reason string, wanted []bool) {
	before, kept := indices.Count(r.kept), arrays.Bytes(r.kept)
	for i, flag := range arrays.Bytes(wanted) {
		kept[i] &= flag
	}
	r.removed = append(r.removed, fmt.Sprintf("%d %s", before-indices.Count(r.kept), reason))
}

// drop asks unwanted only about the rows that are still kept.
func (r *remaining) drop(reason string, unwanted func(position int) bool) {
	wanted := make([]bool, len(r.kept))
	for i, kept := range r.kept {
		wanted[i] = kept && !unwanted(i)
	}
	r.keep(reason, wanted)
}
