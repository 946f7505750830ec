package stages

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/dates"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/spelling"
	"github.com/knnpipe/knnpipe/pipeline/wording"
)

var encodeEntry = Entry{
	New:       func() pipeline.Stage { return &Encode{} },
	NewFitted: func() pipeline.Fitted { return &encoder{} },
	Help:      "turn text and categorical features into columns of 0 and 1, and dates into numbers",
	Example:   "data/iris.csv --label petal_width",
}

// unseenCategory stands, once an encoding is inverted, for a category that it made all zeros.
const unseenCategory = "\x00unseen"

// Encode gives each category of the training rows a column, named column=category, of 0 and 1. A
// category that was not among them is all zeros. A date becomes one number, its days from 1970.
type Encode struct {
	DateOrder     string `key:"date-order" json:"date_order,omitempty" help:"the ORDER, dmy or mdy, of dates such as 01/02/2024 that could be either"`
	MaxCategories int    `key:"max-categories" json:"max_categories,omitempty" help:"give columns only to this NUMBER of each feature's most frequent categories"`
	// Codes makes one column of each feature, which numbers its categories, with -1 for an unseen one. It is for the Gower distance.
	Codes bool `json:"codes,omitempty"`
}

// encoder is Encode, fitted.
type encoder struct {
	Encode
	// Categories lists each feature's categories, in their sort order.
	Categories map[string][]string `json:"categories"`
	// Dates has the order, if one is known, of each feature of dates.
	Dates map[string]string `json:"dates,omitempty"`
}

// Name implements pipeline.Stage.
func (Encode) Name() string { return "encode" }

// Kind implements pipeline.Stage.
func (Encode) Kind() pipeline.Kind { return pipeline.Learns }

// Check implements Checker.
func (s Encode) Check() error {
	if s.MaxCategories < 0 {
		return fault.Usage.Errorf("--max-categories cannot be negative")
	}
	return dates.CheckOrder(s.DateOrder)
}

// CheckRows implements pipeline.RowChecker. It refuses ids and free text.
func (s Encode) CheckRows(train *pipeline.Dataset) error {
	for _, f := range train.With(pipeline.Category) {
		most := max(20, train.Len()/2)
		if !s.Codes {
			most = min(most, pipeline.MostCategories)
		}
		if f.Distinct() > most && !f.Role.Has(pipeline.Date) {
			if names := s.categoriesOf(train, f); len(names) > most {
				return fault.Data.Errorf("column %q has %d different values, such as %.40q, in %d rows: too many for categories; name it in --id or --drop",
					f.Name, len(names), names[0], train.Len())
			}
		}
	}
	return nil
}

// categoriesOf settles a tie among the most frequent by the order in which they come.
func (s Encode) categoriesOf(d *pipeline.Dataset, f pipeline.Field) []string {
	levels := d.Levels(f).Merged()
	if s.MaxCategories > 0 && len(levels.Names) > s.MaxCategories {
		levels.Names = indices.Take(levels.Names, byFrequency(levels.Counts())[:s.MaxCategories])
	}
	names := pipeline.Levels{Names: levels.Names}.Sorted().Names
	return slices.DeleteFunc(names, func(name string) bool { return name == unseenCategory })
}

// byFrequency returns the codes with the most rows first, and equals in their own order.
func byFrequency(counts []int) []int {
	order := indices.Range(len(counts))
	slices.SortStableFunc(order, func(a, b int) int { return counts[b] - counts[a] })
	return order
}

// Fit implements pipeline.Stage.
func (s Encode) Fit(_ context.Context, train *pipeline.Dataset) (pipeline.Fitted, error) {
	fitted := encoder{s, map[string][]string{}, map[string]string{}}
	for _, f := range train.With(pipeline.Category) {
		if f.Role.Has(pipeline.Date) {
			fitted.Dates[f.Name] = cmp.Or(f.Notation.DateOrder, s.DateOrder)
		} else {
			fitted.Categories[f.Name] = s.categoriesOf(train, f)
		}
	}
	return fitted, s.Check()
}

// Transform implements pipeline.Fitted.
func (e encoder) Transform(_ context.Context, d *pipeline.Dataset) (*pipeline.Dataset, string, error) {
	if _, found := d.First(pipeline.Category); !found {
		return d, "found no text features", nil
	}
	encodings, made, dated := map[int]pipeline.Encoding{}, 0, 0
	for position, f := range d.Fields {
		if !f.Role.Has(pipeline.Category) {
			continue
		}
		if order, isDate := e.Dates[f.Name]; isDate {
			days, err := daysOf(d, f, order)
			if err != nil {
				return nil, "", err
			}
			encodings[position], dated = pipeline.Encoding{Names: []string{f.Name}, Values: days}, dated+1
		} else if categories, known := e.Categories[f.Name]; known {
			levels := d.Levels(f)
			if err := d.MissingRows(f, func(i int) bool { return levels.Codes[i] < 0 }, pipeline.MissingAdvice); err != nil {
				return nil, "", err
			}
			encodings[position], made = e.encoding(f.Name, categories, levels), made+len(categories)
		}
	}
	var turned []string
	into := wording.Count(made, "column")
	if e.Codes {
		into = "codes"
	}
	if len(encodings) > dated || dated == 0 {
		turned = append(turned, wording.Count(len(encodings)-dated, "text feature")+" into "+into)
	}
	if dated > 0 {
		turned = append(turned, wording.Count(dated, "column")+" of dates into days")
	}
	return d.WithEncodings(e.Name(), encodings), "turned " + strings.Join(turned, ", and "), nil
}

// encoding uses up the levels' codes.
func (e encoder) encoding(feature string, categories []string, levels pipeline.Levels) pipeline.Encoding {
	columns := spelling.NewMatcher(categories).Find(levels.Names)
	if e.Codes {
		codes := make([]float64, len(levels.Codes))
		for row, code := range levels.Codes {
			codes[row] = float64(columns[code])
		}
		return pipeline.Encoding{Names: []string{feature}, Values: codes}
	}
	encoding := pipeline.Encoding{Hot: levels.Codes}
	for _, category := range categories {
		encoding.Names = append(encoding.Names, feature+"="+category)
	}
	for row, code := range levels.Codes {
		encoding.Hot[row] = int32(columns[code])
	}
	return encoding
}

// Encoded returns the categories of each feature that the steps encoded, and whether they became codes.
func Encoded(steps pipeline.FittedPlan) (categories map[string][]string, asCodes bool) {
	for _, e := range Of[encoder](steps.Stages()) {
		if len(e.Categories) > 0 {
			return e.Categories, e.Codes
		}
	}
	return nil, false
}

// Invert implements pipeline.Inverter. A category that became all zeros will become that again.
func (e encoder) Invert(d *pipeline.Dataset) (*pipeline.Dataset, error) {
	if len(e.Categories)+len(e.Dates) == 0 {
		return d.Clone(), nil
	}
	if e.Codes {
		return nil, pipeline.ErrNoInverse
	}
	t := d.Table()
	for i, c := range t.Columns {
		if order, isDate := e.Dates[c.Name]; isDate && c.Role.IsNumber() {
			t.Columns[i] = fromDays(c, order)
		}
	}
	for feature, categories := range e.Categories {
		if len(categories) == 0 {
			return nil, pipeline.ErrNoInverse
		}
		first := slices.Index(t.Names(), feature+"="+categories[0])
		if first < 0 || first+len(categories) > len(t.Columns) {
			continue // it had been given another role
		}
		positions := slices.Repeat([]int{len(categories)}, t.Len())
		for category, c := range t.Columns[first : first+len(categories)] {
			values, _ := c.Floats()
			for row, value := range values {
				if value > 0.5 { // inverting a scaling may have left it a little off 1
					positions[row] = category
				}
			}
		}
		text := pipeline.NewColumn(feature, append(slices.Clip(categories), unseenCategory)).Take(positions)
		text.Role = pipeline.Feature | pipeline.Category
		t.Columns = slices.Replace(t.Columns, first, first+len(categories), text)
	}
	return d.WithColumns(t.Columns), nil
}
