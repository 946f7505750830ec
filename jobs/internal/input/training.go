package input

import (
	"context"
	"iter"
	"slices"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/pipeline"
)

// Want is what a job needs of its main input.
type Want struct {
	Roles pipeline.Roles
	// Reads names columns that stages look at, whatever their role.
	Reads []string
	// Everything keeps the columns that have no role too.
	Everything bool
}

// Select gives the source's columns their roles.
func (s *Source) Select(want Want) (*Selection, error) {
	columns, err := want.Roles.Assign(s.Name, s.startingRoles())
	if err != nil {
		return nil, err
	}
	read, err := s.Finder().Match(want.Reads)
	if err != nil {
		return nil, err
	}
	selection := &Selection{Source: s}
	for field, c := range columns {
		if c.Role == pipeline.Index {
			selection.RowNumbers = append(selection.RowNumbers, c.Name)
		}
		unused := c.Role == pipeline.Dropped || !want.Everything && c.Role&^pipeline.Index == 0
		if !unused || slices.Contains(read, field) {
			selection.add(field, c, anyLength)
		}
	}
	first := slices.IndexFunc(s.Header.Fields, func(field format.Field) bool { return !field.Index })
	if s.chain == nil && first >= 0 && columns[first].Role == pipeline.Feature {
		name := columns[first].Name
		selection.mayCountRows = !pipeline.NewFinder("", want.Roles.Features).Has(name)
	}
	return selection, nil
}

func (s *Source) startingRoles() []pipeline.Column {
	columns := make([]pipeline.Column, len(s.Header.Fields))
	for i, field := range s.Header.Fields {
		columns[i] = pipeline.Column{Name: field.Name, Role: pipeline.Feature}
		if field.Index || pipeline.NamedLikeRowNumber(field.Name) {
			columns[i].Role = pipeline.Index
		}
		if s.chain == nil {
			continue
		}
		if c, known := s.chain.Columns[field.Name]; known {
			columns[i].Role, columns[i].ChangedBy, columns[i].DecimalComma = c.Role, c.ChangedBy, c.DecimalComma
		}
	}
	if field := s.rowField(); field >= 0 {
		columns[field].Role = pipeline.Dropped
	}
	return columns
}

// Load reads all rows, and settles which features are text and whether the first counts the rows.
// If it returns an error with a table, only a stray word is wrong with the table.
func (s *Selection) Load(ctx context.Context) (*pipeline.Table, error) {
	t, err := s.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	s.setAsideRowNumber(t)
	t, err = t.FindCategories()
	s.continueChain(t)
	return t, err
}

// setAsideRowNumber takes a table that has at least the selection's first feature.
func (s *Selection) setAsideRowNumber(t *pipeline.Table) {
	features := pipeline.Positions(len(s.columns), func(i int) bool { return s.columns[i].Role.Has(pipeline.Feature) })
	if !s.mayCountRows || len(features) < 2 {
		return
	}
	s.mayCountRows = false
	first := &t.Columns[slices.IndexFunc(t.Columns, func(c pipeline.Column) bool { return c.Role.Has(pipeline.Feature) })]
	if !first.CountsRows() {
		return
	}
	first.Role, s.columns[features[0]].Role = pipeline.Index, pipeline.Index
	s.RowNumbers = append(s.RowNumbers, first.Name)
}

// continueChain gives the table its history. A feature that no stage changed may have been given
// another role since, and new rows then need not have it.
func (s *Selection) continueChain(t *pipeline.Table) {
	t.History = s.History
	if s.chain == nil || s.chain.Inputs == nil {
		return
	}
	roles := map[string]pipeline.Role{}
	for _, c := range t.With(pipeline.Feature) {
		roles[c.Name] = c.Role
	}
	t.Inputs = []pipeline.Input{}
	for _, input := range s.chain.Inputs {
		if was, known := s.chain.Columns[input.Name]; known && was.ChangedBy == "" {
			if roles[input.Name] == 0 {
				continue
			}
			input.Category = roles[input.Name].Has(pipeline.Category)
		}
		t.Inputs = append(t.Inputs, input)
	}
}

// batchCells keeps a batch in the cache between its decoding and its packing.
const batchCells = 1 << 21

// LoadPacked is Load followed by Pack. It never holds a large typed file's features as columns.
func (s *Selection) LoadPacked(ctx context.Context) (*pipeline.Table, error) {
	if !s.packsInBatches() {
		t, err := s.Load(ctx)
		if err != nil {
			return nil, err
		}
		return t.Pack()
	}
	rest, err := s.LoadWithoutNumbers(ctx)
	if err != nil {
		return nil, err
	}
	packer := pipeline.NewPacker(rest.Len())
	for batch, err := range s.NumberBatches(ctx) {
		if err == nil {
			err = packer.Add(batch)
		}
		if err != nil {
			return nil, err
		}
	}
	others := rest.Columns
	rest.Columns = nil
	for _, c := range s.columns {
		if c.Role.IsNumber() {
			rest.Columns = append(rest.Columns, c.Column)
		} else {
			rest.Columns, others = append(rest.Columns, others[0]), others[1:]
		}
	}
	t := packer.Into(rest)
	s.continueChain(t)
	return t, nil
}

func (s *Selection) packsInBatches() bool {
	numbers := s.only(func(_ int, c selected) bool { return c.Role.IsNumber() }).columns
	size := s.Size()
	return s.Rereadable() && len(numbers) > 1 && size.Rows*size.Features > batchCells &&
		!slices.ContainsFunc(numbers, func(c selected) bool {
			dataType := s.Header.Fields[c.field].Type
			return dataType == nil || !pipeline.Numeric(dataType)
		})
}

// LoadWithoutNumbers reads all rows of all but the numeric features.
func (s *Selection) LoadWithoutNumbers(ctx context.Context) (*pipeline.Table, error) {
	first := slices.IndexFunc(s.columns, func(c selected) bool { return c.Role.Has(pipeline.Feature) })
	judge := s.mayCountRows && s.only(func(i int, _ selected) bool { return i == first }).Size().Features == 1
	s.mayCountRows = judge
	t, err := s.only(func(i int, c selected) bool { return !c.Role.IsNumber() || i == first && judge }).ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	s.setAsideRowNumber(t)
	t.Columns = slices.DeleteFunc(t.Columns, func(c pipeline.Column) bool { return c.Role.IsNumber() })
	return t, nil
}

// NumberBatches yields the numeric features, at most BatchRows rows at a time.
func (s *Selection) NumberBatches(ctx context.Context) iter.Seq2[*pipeline.Table, error] {
	numbers := s.only(func(_ int, c selected) bool { return c.Role.IsNumber() })
	return numbers.Batches(ctx, format.Request{BatchRows: s.BatchRows()})
}

// BatchRows returns the number of rows that are best decoded at once.
func (s *Selection) BatchRows() int { return max(1024, batchCells/max(1, s.Size().Features)) }
