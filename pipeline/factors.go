package pipeline

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/go-gota/gota/dataframe"
	"github.com/go-gota/gota/series"

	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/budget"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Frame returns the DataFrame of the fields that stages decide on. Each of its columns holds codes for a
// field's values, and NaN where one is missing. It has no columns if there are no such fields.
func (d *Dataset) Frame() dataframe.DataFrame { return d.frame }

// fillFrame moves the fields at the given positions into a new frame.
func (d *Dataset) fillFrame(fields []int) {
	if len(fields) == 0 {
		return
	}
	for _, at := range fields {
		d.Fields[at].key = d.freeKey(d.Fields[at].Name)
	}
	// gota would copy whole columns, so the frame is made from one row, and filled in place.
	columns := make([]series.Series, len(fields))
	for i, at := range fields {
		columns[i] = series.New([]int{0}, series.Int, d.Fields[at].key)
	}
	drawFrame(d.Len(), len(fields))
	makeFrame := sync.OnceFunc(func() { d.frame = dataframe.New(columns...).Subset(make([]int, d.Len())) })
	parallel.Ranges(1+len(fields), 1, func(task, _ int) {
		if task == 0 { // beside the first field's codes
			makeFrame()
			return
		}
		f := &d.Fields[fields[task-1]]
		codes := f.encode()
		makeFrame()
		column := d.series(*f)
		parallel.Ranges(len(codes), rowsAtOnce, func(lo, hi int) {
			var cell codeElement
			for row := lo; row < hi; row++ {
				if cell.code = codes[row]; cell.code < 0 {
					column.Elem(row).Set(nil)
				} else {
					column.Elem(row).Set(&cell)
				}
			}
		})
	})
}

const rowsAtOnce = 1 << 16

// encode returns a code for each of the field's values, or -1 for a null, and leaves it the value of each code.
func (f *Field) encode() []int {
	// Times, and numbers that only put rows in order, mostly differ, so finding the equal ones would save nothing.
	c := f.column(f.values)
	if f.repeats = f.Role == Before && (Numeric(f.Type()) || f.Type().ID() == arrow.TIMESTAMP) || f.Role.Has(Date) && c.mostlyDiffers(); f.repeats {
		return c.ownCodes()
	}
	codes, first, isNarrow := arrays.EncodeNarrow(f.values)
	if !isNarrow {
		codes, first = arrays.Encode(f.values)
	}
	f.values = c.Take(first).Data
	return codes
}

// codeElement hands gota one code after another. An int would be allocated for each.
type codeElement struct {
	series.Element
	code int
}

func (e *codeElement) Int() (int, error) { return e.code, nil }

// drawFrame tells the memory budget of a frame that gota is about to make.
func drawFrame(rows, cols int) { budget.Draw(rows * cols * frameCellBytes) }

// frameCellBytes is the memory that gota takes for a code.
const frameCellBytes = 16

// freeKey avoids the empty and repeated names that gota would replace.
func (d *Dataset) freeKey(name string) string {
	for slices.ContainsFunc(d.Fields, func(f Field) bool { return f.key == name }) || name == "" {
		name += "_"
	}
	return name
}

func codeSeries(key string, codes []int) series.Series {
	s := series.New(codes, series.Int, key)
	for i, code := range codes {
		if code < 0 {
			s.Elem(i).Set(nil)
		}
	}
	return s
}

// trimFrame drops the columns of fields that are gone.
func (d *Dataset) trimFrame() {
	keys := slices.DeleteFunc(d.frame.Names(), func(key string) bool {
		return !slices.ContainsFunc(d.Fields, func(f Field) bool { return f.key == key })
	})
	if len(keys) == 0 {
		d.frame = dataframe.DataFrame{}
	} else if len(keys) < d.frame.Ncol() {
		drawFrame(d.Len(), len(keys))
		d.frame = d.frame.Select(keys)
	}
}

// series returns a field's column of the frame itself. Col would copy it.
func (d *Dataset) series(f Field) (column series.Series) {
	d.frame.Capply(func(s series.Series) series.Series {
		if s.Name == f.key {
			column = s
		}
		return s.Empty()
	})
	return column
}

// codes reads a field's column of the frame, with -1 where a value is missing.
func (d *Dataset) codes(f Field) []int { return readCodes[int](d.series(f)) }

func readCodes[T int | int32](column series.Series) []T {
	codes := bulk.Make[T](column.Len())
	parallel.Ranges(len(codes), rowsAtOnce, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if code := column.Elem(i).Float(); math.IsNaN(code) {
				codes[i] = -1
			} else {
				codes[i] = T(code)
			}
		}
	})
	return codes
}

// WholeLevels is Levels for a field of the frame that has an integer type, which needs no spelling. Row i has the
// number at codes[i], or none if that is negative. No row need have a given number. ok is false for any other field.
func (d *Dataset) WholeLevels(f Field) (codes []int32, numbers []int, ok bool) {
	if f.key == "" {
		return nil, nil, false
	}
	if numbers, ok = wholeNumbers(f.values); ok {
		codes = readCodes[int32](d.series(f))
	}
	return codes, numbers, ok
}

// stored numbers the stored values that the rows have.
func (d *Dataset) stored(f Field) storedValues {
	if f.key == "" {
		return d.Column(f).stored()
	}
	codes := d.codes(f)
	most := min(f.values.Len(), len(codes))
	renumbered, at, first := bulk.Make[int](f.values.Len()), bulk.Make[int](most)[:0], bulk.Make[int](most)[:0]
	for i, code := range codes {
		if code < 0 {
			continue
		}
		if renumbered[code] == 0 { // it counts from 1
			renumbered[code], at, first = len(at)+1, append(at, code), append(first, i)
		}
		codes[i] = renumbered[code] - 1
	}
	return storedValues{f.column(f.values), at, codes, first, f.repeats}
}

// Levels numbers a field's different values in order of appearance.
func (d *Dataset) Levels(f Field) Levels { return d.stored(f).levels() }

// Gaps counts the rows that have no value for a field that is not a numeric feature.
func (d *Dataset) Gaps(f Field) (gaps int) {
	if f.key == "" {
		return f.values.NullN()
	}
	column := d.series(f)
	for i := range d.Len() {
		if column.Elem(i).IsNA() {
			gaps++
		}
	}
	return gaps
}

// Matches reports which rows' values of a field pass a test. A missing value passes none. For a field
// of the frame, test is given a table of each stored value once, at the row that first has it.
func (d *Dataset) Matches(f Field, test func(values *Table) ([]bool, error)) ([]bool, error) {
	if f.key == "" {
		rows, passed := d.Select(f), make([]bool, d.Len())
		return passed, parallel.Each(parallel.Background(), max(1, (d.Len()+rowsAtOnce-1)/rowsAtOnce), func(i int) error {
			part, err := test(rows.Slice(i*rowsAtOnce, min(d.Len(), (i+1)*rowsAtOnce)))
			copy(passed[i*rowsAtOnce:], part)
			return err
		})
	}
	s := d.stored(f)
	passed, err := test(&Table{Columns: []Column{s.values.Take(s.at)}, Rows: indices.Take(d.Rows, s.first), Origin: d.Origin})
	if err != nil {
		return nil, err
	}
	byCode := make([]bool, f.values.Len())
	for i, code := range s.at {
		byCode[code] = passed[i]
	}
	return d.series(f).Compare(series.CompFunc, func(e series.Element) bool {
		return !e.IsNA() && byCode[int(e.Float())]
	}).Bool()
}

// WithFactor returns the dataset with a field of the frame at a position, which is that of a field to
// replace or len(d.Fields). Row i has the value that levels has at codes[i], or none if that is negative.
func (d *Dataset) WithFactor(position int, levels Column, codes []int) *Dataset {
	changed := d.Clone()
	if position == len(d.Fields) {
		changed.Fields = append(changed.Fields, Field{})
	}
	key := cmp.Or(changed.Fields[position].key, d.freeKey(levels.Name))
	changed.Fields[position] = Field{Name: levels.Name, Role: levels.Role, ChangedBy: levels.ChangedBy, Notation: levels.Notation, key: key, values: levels.Data}
	if drawFrame(d.Len(), d.frame.Ncol()+2); d.frame.Ncol() == 0 {
		changed.frame = dataframe.New(codeSeries(key, codes))
	} else {
		changed.frame = d.frame.Mutate(codeSeries(key, codes))
	}
	return changed
}
