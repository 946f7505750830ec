package pipeline

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"weak"

	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/pack"
)

// Input is a feature column as raw rows have it.
type Input struct {
	Name string `json:"name"`
	// Category marks text, or numbers that are codes.
	Category bool `json:"category,omitempty"`
	// Date marks a category that holds dates.
	Date bool `json:"date,omitempty"`
	// Length is that of a list of numbers, or 0.
	Length int `json:"length,omitempty"`
}

// Role returns the role that the feature has.
func (i Input) Role() Role {
	switch {
	case i.Date:
		return FeatureRoles
	case i.Category:
		return Feature | Category
	}
	return Feature
}

// FeatureNames returns the input's name or, for a list, those of its items.
func (i Input) FeatureNames() []string {
	names := make([]string, max(1, i.Length))
	for item := range names {
		names[item] = Field{Name: i.Name, Length: i.Length}.itemName(item)
	}
	return names
}

// ItemName names an item of a list column, for where a column can hold only single values.
func ItemName(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

func (f Field) itemName(i int) string {
	if f.Length == 0 {
		return f.Name
	}
	return ItemName(f.Name, i)
}

// RawInputs returns the features that new rows need in order to follow the dataset's History.
func (d *Dataset) RawInputs() []Input {
	if d.Inputs != nil {
		return d.Inputs
	}
	var inputs []Input
	for _, f := range d.With(Feature) {
		inputs = append(inputs, Input{f.Name, f.Role.Has(Category), f.Role.Has(Date), f.Length})
	}
	return inputs
}

func (d *Dataset) numbers() []Field { return d.fieldsWhere(Role.IsNumber) }

// FeatureNames names each column of the matrix that Features returns.
func (d *Dataset) FeatureNames() []string {
	var names []string
	for _, f := range d.numbers() {
		for i := range f.Width() {
			names = append(names, f.itemName(i))
		}
	}
	return names
}

// Features returns the numeric features, with NaN where one is missing. The matrix must not be changed.
func (d *Dataset) Features() (*matrix.Matrix, error) {
	if d.matrix != nil {
		return d.matrix, nil
	}
	if d.packing.of == d {
		return d.packing.once()
	}
	return d.pack()
}

// packing makes one dataset's matrix once. It is not for a copy of the dataset, which may have been changed.
type packing struct {
	of   *Dataset
	once func() (*matrix.Matrix, error)
}

// packingOnce returns the dataset for a stage's Fit and Transform, which then share one matrix of its features.
func (d *Dataset) packingOnce() *Dataset {
	shared := *d
	shared.packing = packing{&shared, sync.OnceValues(shared.pack)}
	return &shared
}

func (d *Dataset) pack() (*matrix.Matrix, error) {
	packer := pack.NewPacker(d.Len())
	if err := d.Select(d.numbers()...).PackInto(packer); err != nil {
		return nil, err
	}
	return packer.Matrix(), nil
}

// Matrix returns the numeric features if they are in a matrix already, and else nil.
func (d *Dataset) Matrix() *matrix.Matrix { return d.matrix }

// MissingAdvice says what to do about a gap in a feature.
const MissingAdvice = "fill it with --impute median (before other stages), or drop such rows with clean --drop-missing"

// FiniteFeatures is Features for work that needs every feature of every row to be a finite number.
func (d *Dataset) FiniteFeatures() (*matrix.Matrix, error) {
	if f, found := d.First(Category); found {
		return nil, d.categoryError(f)
	}
	m, err := d.Features()
	if err != nil {
		return nil, err
	}
	if m.Cols == 0 {
		return nil, fault.Usage.Errorf("no column is left as a feature; check --features, --drop, --id and --keep")
	}
	var incomplete []bool
	if m != d.complete.Value() {
		incomplete = m.Incomplete()
	}
	if incomplete == nil {
		return m, nil
	}
	var bad BadRows
	rows, names, row := d.Select(), d.FeatureNames(), make([]float64, m.Cols)
	for _, i := range indices.Where(m.Rows, func(i int) bool { return incomplete[i] }) {
		col := slices.IndexFunc(m.Row(i, row), func(value float64) bool { return !matrix.Finite(value) })
		if math.IsNaN(row[col]) {
			bad.Add(rows, i, names[col], "", MissingValue)
		} else {
			bad.Add(rows, i, names[col], fmt.Sprint(row[col]), "infinite")
		}
	}
	return nil, bad.Err(MissingAdvice)
}

func (d *Dataset) categoryError(f Field) error {
	const advice = "turn it into numbers with --encode, or name it in --id, --keep or --drop"
	c := d.Column(f)
	for i := range d.Len() {
		if text := c.Text(i); text != "" {
			return fault.Data.Errorf("%s; %s", Reject{d.Place(i), c.Name, text, "text in a feature"}, advice)
		}
	}
	return fault.Data.Errorf("feature %q is not numeric; %s", c.Name, advice)
}

// WithMatrix returns the dataset with m as the values of its numeric features.
func (d *Dataset) WithMatrix(m *matrix.Matrix) *Dataset {
	changed := d.Clone()
	changed.matrix = m
	for i := range changed.Fields {
		if f := &changed.Fields[i]; f.Role.IsNumber() {
			f.values, f.indicator = nil, false
		}
	}
	return changed
}

// WithPacked is WithMatrix for the rows of a packer, which may know that they need no check for gaps.
func (d *Dataset) WithPacked(packer *pack.Packer) *Dataset {
	changed := d.WithMatrix(packer.Matrix())
	if packer.Complete() {
		changed.complete = weak.Make(changed.matrix)
	}
	return changed
}

// WithValues is WithMatrix for a stage that has changed every numeric feature.
func (d *Dataset) WithValues(stage string, m *matrix.Matrix) *Dataset {
	changed := d.WithMatrix(m)
	for i, f := range changed.Fields {
		if f.Role.IsNumber() {
			changed.Fields[i].ChangedBy = stage
		}
	}
	return changed
}

// WithFeatures returns the dataset with other numeric features in place of its own: a field for
// each name or, given one name for several, a list.
func (d *Dataset) WithFeatures(stage string, names []string, m *matrix.Matrix) *Dataset {
	features := make([]Field, len(names))
	for i, name := range names {
		features[i] = Field{Name: name, Role: Feature, ChangedBy: stage}
	}
	if len(names) == 1 && m.Cols > 1 {
		features[0].Length = m.Cols
	}
	isNumber := func(f Field) bool { return f.Role.IsNumber() }
	at := max(0, slices.IndexFunc(d.Fields, isNumber))
	changed := d.Clone()
	changed.Fields, changed.matrix = slices.Insert(slices.DeleteFunc(changed.Fields, isNumber), at, features...), m
	return changed
}

// unpacked returns the dataset with its numeric features as Arrow columns again.
func (d *Dataset) unpacked() *Dataset {
	if d.matrix == nil {
		return d
	}
	var lengths []int
	for _, f := range d.numbers() {
		lengths = append(lengths, f.Length)
	}
	loose, columns := d.Clone(), pack.Unpack(d.matrix, lengths)
	loose.matrix = nil
	for i := range loose.Fields {
		f := &loose.Fields[i]
		if !f.Role.IsNumber() {
			continue
		}
		if f.values, columns = columns[0], columns[1:]; f.indicator {
			values := pack.Floats(f.values)
			f.values = indicatorArray(d.Len(), func(row int) bool { return values[row] == 1 })
		}
	}
	return loose
}
