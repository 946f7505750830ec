package pipeline

import (
	"slices"
	"weak"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/go-gota/gota/dataframe"

	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/lookup"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/numeral"
	"github.com/knnpipe/knnpipe/pipeline/pack"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Dataset is rows as stages and the search work on them. Each of its fields is in one of three places:
//
//   - The label, groups, times, categories, the split, and the columns that conditions test or that restrict
//     neighbours are in a gota DataFrame, as codes for their values, as R's factors are.
//   - Numeric features are in a matrix. They stay as they were read until something computes on them, so
//     that a stage that only drops rows leaves their types alone.
//   - Ids and other columns that are only carried stay in Arrow. So do dates that are only to become numeric
//     features, if nearly all of them differ.
//
// Nothing changes a dataset in place: methods return a new one that shares what is the same.
type Dataset struct {
	Fields []Field
	// Rows, Origin, History and Inputs are as in a Table.
	Rows    []int64
	Origin  func(row int64) Place
	History FittedPlan
	Inputs  []Input

	frame dataframe.DataFrame
	// matrix is nil while the numeric features are as they were read.
	matrix *matrix.Matrix
	// complete is a matrix that is known to have no missing or infinite value. It does not keep one that has been replaced.
	complete weak.Pointer[matrix.Matrix]
	packing  packing
	// positions is nil while it would be 0, 1, 2 and so on.
	positions []int
}

// Field describes a column of a dataset.
type Field struct {
	Name string
	Role Role
	// Length is that of the column's lists, or 0 if it holds single values.
	Length int
	// ChangedBy and Notation are as in a Column.
	ChangedBy string
	Notation  numeral.Notation

	// key names the field's column of codes in the frame, if it has one.
	key string
	// values holds the value of each code or, with no key, of each row. It is nil in the matrix.
	values arrow.Array
	// repeats says that equal values may have different codes.
	repeats bool
	// indicator marks a column of 0 and 1, which is written as float32 whatever the matrix holds.
	indicator bool
}

// Width returns the number of features that the field stands for.
func (f Field) Width() int { return max(1, f.Length) }

// Type returns the type of the field's values.
func (f Field) Type() arrow.DataType {
	if f.values == nil {
		return arrow.PrimitiveTypes.Float64
	}
	return f.values.DataType()
}

// Distinct returns a bound on the number of different values in a field that is not a numeric feature.
func (f Field) Distinct() int { return f.values.Len() }

func (f Field) column(data arrow.Array) Column {
	return Column{Name: f.Name, Data: data, Role: f.Role, ChangedBy: f.ChangedBy, Notation: f.Notation}
}

// NewDataset returns a table's rows as a dataset. tested names the columns that conditions will test.
func NewDataset(t *Table, tested ...string) *Dataset {
	d := &Dataset{Rows: t.Rows, Origin: t.Origin, History: t.History, Inputs: t.Inputs}
	var framed []int
	for i, c := range t.Columns {
		d.Fields = append(d.Fields, Field{Name: c.Name, Role: c.Role, Length: c.ListLength(), ChangedBy: c.ChangedBy, Notation: c.Notation, values: c.Data})
		isTested := !c.Role.IsNumber() && slices.ContainsFunc(tested, func(name string) bool { return lookup.SameName(name, c.Name) })
		isDecidedOn := isTested || c.Role.Has(Label|Group|Time|Split|Restricting)
		if c.ListLength() == 0 && (isDecidedOn || c.Role.Has(Category) && (!c.Role.Has(Date) || !c.mostlyDiffers())) {
			framed = append(framed, i)
		}
	}
	d.fillFrame(framed)
	return d
}

// Table returns the dataset as a table.
func (d *Dataset) Table() *Table {
	t := &Table{Columns: make([]Column, len(d.Fields)), Rows: d.Rows, Origin: d.Origin, History: d.History, Inputs: d.Inputs}
	fields := d.unpacked().Fields
	parallel.Ranges(len(fields), 1, func(i, _ int) { t.Columns[i] = d.Column(fields[i]) })
	return t
}

// Select returns a table of some of the fields.
func (d *Dataset) Select(fields ...Field) *Table {
	t := &Table{Rows: d.Rows, Origin: d.Origin, positions: d.positions, Columns: slices.Grow([]Column(nil), len(fields))}
	for _, f := range fields {
		t.Columns = append(t.Columns, d.Column(f))
	}
	return t
}

// Column returns a field's values.
func (d *Dataset) Column(f Field) Column {
	switch {
	case f.key != "":
		return f.column(f.values).Take(d.codes(f))
	case f.values != nil:
		return f.column(f.values)
	}
	first := slices.Index(d.FeatureNames(), f.itemName(0))
	return f.column(pack.Unpack(d.matrix.Select(indices.Range(first + f.Width())[first:]), []int{f.Length})[0])
}

// Numbers returns a field's values, with NaN where one is missing. Anything but a number is an error.
func (d *Dataset) Numbers(f Field) ([]float64, error) {
	t := d.Select(f)
	return t.Numbers(t.Columns[0])
}

// Len returns the number of rows.
func (d *Dataset) Len() int { return len(d.Rows) }

// Place says where the row at a position came from.
func (d *Dataset) Place(position int) Place { return d.Select().Place(position) }

// Position returns where the row at a position was in the dataset that NewDataset made, however many
// rows have been dropped since.
func (d *Dataset) Position(position int) int {
	if d.positions == nil {
		return position
	}
	return d.positions[position]
}

// Clone returns a copy whose list of fields may be edited.
func (d *Dataset) Clone() *Dataset {
	clone := *d
	clone.Fields, clone.packing = slices.Clone(d.Fields), packing{}
	return &clone
}

// Names returns the names of the fields.
func (d *Dataset) Names() []string {
	names := make([]string, len(d.Fields))
	for i, f := range d.Fields {
		names[i] = f.Name
	}
	return names
}

// Find returns the named field, and not a copy of it.
func (d *Dataset) Find(name string) (Field, error) {
	originals := &Dataset{Fields: slices.DeleteFunc(slices.Clone(d.Fields), d.IsCopy)}
	position, err := lookup.NewFinder("the input", originals.Names()).Find(name)
	if err != nil {
		return Field{}, err
	}
	return originals.Fields[position], nil
}

// IsCopy reports whether a field only repeats, for --within, --before or --show, a column that has another use too.
func (d *Dataset) IsCopy(f Field) bool {
	if f.Role == 0 || f.Role&^(Restricting|Show|Index) != 0 {
		return false
	}
	return slices.ContainsFunc(d.Fields, func(other Field) bool {
		return other.Name == f.Name && other.Role != f.Role && (other.Role.Has(Feature) || f.Role.Has(Restricting))
	})
}

// With returns the fields that have any of the roles.
func (d *Dataset) With(roles Role) []Field {
	return d.fieldsWhere(func(role Role) bool { return role.Has(roles) })
}

// fieldsWhere counts first, since a wide table has thousands of fields and most roles have one.
func (d *Dataset) fieldsWhere(wanted func(Role) bool) []Field {
	return indices.Take(d.Fields, indices.Where(len(d.Fields), func(i int) bool { return wanted(d.Fields[i].Role) }))
}

// First returns the first field that has any of the roles.
func (d *Dataset) First(roles Role) (Field, bool) {
	if at := slices.IndexFunc(d.Fields, func(f Field) bool { return f.Role.Has(roles) }); at >= 0 {
		return d.Fields[at], true
	}
	return Field{}, false
}

// Without returns the dataset without the fields that have any of the roles, which lets their memory go.
func (d *Dataset) Without(roles Role) *Dataset {
	rest := d.Clone()
	rest.Fields = slices.DeleteFunc(rest.Fields, func(f Field) bool { return f.Role.Has(roles) })
	if roles.Has(Feature) {
		rest.matrix = nil
	}
	rest.trimFrame()
	return rest
}

// Take returns the rows at the given positions.
func (d *Dataset) Take(positions []int) *Dataset { return d.take(positions, false) }

// take keeps positions itself if it owns them.
func (d *Dataset) take(positions []int, owns bool) *Dataset {
	taken := d.Clone()
	const frameTask, rowsTask, fieldTasks = 0, 1, 2
	parallel.Ranges(fieldTasks+len(d.Fields), 1, func(task, _ int) {
		switch task {
		case frameTask:
			if d.frame.Ncol() > 0 {
				drawFrame(len(positions), d.frame.Ncol())
				taken.frame = d.frame.Subset(positions)
			}
		case rowsTask:
			if taken.Rows, taken.positions = indices.Take(d.Rows, positions), positions; d.positions != nil {
				taken.positions = indices.Take(d.positions, positions)
			} else if !owns {
				taken.positions = bulk.Make[int](len(positions))
				copy(taken.positions, positions)
			}
		default:
			if f := &taken.Fields[task-fieldTasks]; f.key == "" && f.values != nil {
				f.values = f.column(f.values).Take(positions).Data
			}
		}
	})
	if d.matrix != nil {
		taken.matrix = d.matrix.Take(positions)
	}
	return taken
}

// Where returns the rows for whose position keep is true.
func (d *Dataset) Where(keep func(position int) bool) *Dataset {
	return d.only(indices.Where(d.Len(), keep))
}

// Filter returns the rows whose flag is set.
func (d *Dataset) Filter(keep []bool) *Dataset { return d.only(indices.Flagged(keep)) }

func (d *Dataset) only(positions []int) *Dataset {
	if len(positions) == d.Len() {
		return d
	}
	return d.take(positions, positions != nil)
}

// WithColumns returns the same rows with other columns in place of all their own.
func (d *Dataset) WithColumns(columns []Column) *Dataset {
	replaced := NewDataset(&Table{Columns: columns, Rows: d.Rows, Origin: d.Origin, History: d.History, Inputs: d.Inputs})
	replaced.positions = d.positions
	return replaced
}
