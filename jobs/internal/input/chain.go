package input

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/knnpipe/knnpipe/jobs/internal/drift"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/lookup"
	"github.com/knnpipe/knnpipe/pipeline/numeral"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
	"github.com/knnpipe/knnpipe/stages"
)

const (
	chainKey = "knnpipe"
	// chainFormat rises when a release stores something that earlier ones would misread.
	chainFormat = 2
)

// chain is what one command tells the next, as JSON in the metadata of an Arrow or Parquet table.
type chain struct {
	Format int `json:"format"`
	// RowColumn names the column of row numbers.
	RowColumn string                 `json:"row_column"`
	Columns   map[string]chainColumn `json:"columns"`
	Inputs    []pipeline.Input       `json:"inputs,omitempty"`
	Stages    []stages.Saved         `json:"stages,omitempty"`
	// Heading is that of the chain's first input.
	Heading Heading `json:"heading,omitzero"`
	// Profile describes the raw features that have been changed, or whose gaps have been dropped.
	Profile drift.Profile `json:"profile,omitempty"`
	// Ordered names the features that follow the order of the rows, for the command that is given a label.
	Ordered []string `json:"ordered,omitempty"`
	// FromText is set if the first input was text, and Missing is its --missing.
	FromText bool     `json:"from_text,omitempty"`
	Missing  []string `json:"missing,omitempty"`
	// File is the chain's first input. If each of its rows is one line, row 0 is on FirstLine.
	File      string `json:"file,omitempty"`
	FirstLine int64  `json:"first_line,omitempty"`
}

type chainColumn struct {
	// Position counts from 1. Fitted stages go by it, whatever other programs do to the file.
	Position  int              `json:"position"`
	Role      pipeline.Role    `json:"role"`
	ChangedBy string           `json:"changed_by,omitempty"`
	Notation  numeral.Notation `json:"notation,omitzero"`
	// CopyOf is the real name of a column that repeats another, as it was read.
	CopyOf string `json:"copy_of,omitempty"`
}

func chainOf(t *pipeline.Table, copies Copies) *chain {
	c := &chain{Format: chainFormat, Columns: map[string]chainColumn{}, Inputs: t.Inputs}
	for i, column := range t.Columns {
		c.Columns[column.Name] = chainColumn{i + 1, column.Role, column.ChangedBy, column.Notation, copies[column.Name]}
	}
	return c
}

// Copies gives the real name of each column that repeats another.
type Copies map[string]string

// NameCopies returns the rows as a table in which each copy has a name of its own.
func NameCopies(d *pipeline.Dataset) (*pipeline.Table, Copies) {
	t, copies := d.Table(), Copies{}
	for i, f := range d.Fields {
		if d.IsCopy(f) {
			t.Columns[i].Name = lookup.NewFinder("", t.Names()).FreeName(f.Name)
			copies[t.Columns[i].Name] = f.Name
		}
	}
	return t, copies
}

// onCopies returns the roles, with each that an earlier command gave to a copy of a column given to that copy again.
func (c *chain) onCopies(roles pipeline.Roles) pipeline.Roles {
	if c == nil {
		return roles
	}
	redirect := func(role pipeline.Role, names ...string) []string {
		names = slices.Clone(names)
		for name, column := range c.Columns {
			for i := range names {
				if column.CopyOf != "" && column.Role.Has(role) && lookup.SameName(names[i], column.CopyOf) {
					names[i] = name
				}
			}
		}
		return names
	}
	roles.Within, roles.Show = redirect(pipeline.Within, roles.Within...), redirect(pipeline.Show, roles.Show...)
	roles.Before = redirect(pipeline.Before, roles.Before)[0]
	return roles
}

// ForChain returns a table of the source's rows as the next command needs it: with its row numbers as
// a first column, and its roles, history and profile in its metadata.
func (s *Selection) ForChain(t *pipeline.Table, copies Copies, profile drift.Profile) (*pipeline.Table, error) {
	if slices.ContainsFunc(t.History, func(step pipeline.Step) bool { return stages.CanSave(step) != nil }) {
		t, profile = asRaw(t), nil
	}
	c := chainOf(t, copies)
	c.FromText, c.Missing = s.isText() || s.chain != nil && s.chain.FromText, s.Missing
	c.Heading, c.Profile, c.Ordered = s.Heading(), profile, s.ordered
	if last := t.Len() - 1; last >= 0 {
		from, to := t.Place(0), t.Place(last)
		if from.File == to.File && to.Row == t.Rows[last] {
			c.File = from.File
		}
		if c.File != "" && from.Line > 0 && to.Line-to.Row == from.Line-from.Row {
			c.FirstLine = from.Line - from.Row
		}
	}
	c.RowColumn = lookup.NewFinder("", t.Names()).FreeName("row")
	encoded, err := c.encodeWith(t.History)
	if err != nil {
		return nil, fmt.Errorf("describing the table's stages: %w", err)
	}
	out := t.Clone()
	out.Columns = slices.Insert(out.Columns, 0, pipeline.NewColumn(c.RowColumn, t.Rows))
	out.Metadata = map[string]string{chainKey: encoded}
	return out, nil
}

// encodeWith returns the JSON of a chain that has no Stages yet, with these. Of a wide table, either part takes milliseconds.
func (c *chain) encodeWith(steps pipeline.FittedPlan) (string, error) {
	var parts [2][]byte
	err := parallel.Each(parallel.Background(), len(parts), func(i int) (err error) {
		if i == 0 {
			parts[i], err = stages.Marshal(steps)
		} else {
			parts[i], err = json.Marshal(c)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return `{"stages":` + string(parts[0]) + "," + string(parts[1][len("{"):]), nil
}

// Profile returns what earlier commands of a chain learned of the raw features.
func (s *Source) Profile() drift.Profile {
	if s.chain == nil {
		return nil
	}
	return s.chain.Profile
}

// asRaw forgets how the features were made, which cannot be stored where Go code had a part in it.
func asRaw(t *pipeline.Table) *pipeline.Table {
	raw := t.Clone()
	raw.Inputs = nil
	raw.History = slices.DeleteFunc(slices.Clone(t.History), func(step pipeline.Step) bool { return step.Kind() != pipeline.Splits })
	for i := range raw.Columns {
		raw.Columns[i].ChangedBy = ""
	}
	return raw
}

// ChainMetadata returns what a copy of the source has to carry for a chain to go on from it.
func (s *Source) ChainMetadata() map[string]string {
	if encoded, found := s.Header.Metadata[chainKey]; found {
		return map[string]string{chainKey: encoded}
	}
	return nil
}

func (s *Source) readChain() error {
	encoded, found := s.Header.Metadata[chainKey]
	if !found {
		return nil
	}
	s.chain = new(chain)
	err := json.Unmarshal([]byte(encoded), s.chain)
	if s.chain.Format > chainFormat {
		return fault.Data.Errorf("%s was written by a newer knnpipe (table format %d, not %d); upgrade to read it", s.Name, s.chain.Format, chainFormat)
	}
	if err == nil {
		s.History, err = stages.Load(s.chain.Stages)
	}
	if s.Missing == nil {
		s.Missing = s.chain.Missing
	}
	if err != nil {
		return fault.Data.Errorf("%s: the record of its stages is damaged; make the file again: %w", s.Name, err)
	}
	return nil
}

// checkSpelling refuses to take as a name what the chain's first command read as a value, where that
// can have changed it: 1.10 has become 1.1, and NA nothing.
func (c *chain) checkSpelling(column pipeline.Column) error {
	was := c.Columns[column.Name].Role
	if !c.FromText || !was.Has(pipeline.Feature) {
		return nil
	}
	identifies, flag := column.Role.Has(pipeline.ID|pipeline.Group), "--id"
	if !identifies {
		flag = "--categorical"
	}
	nulls := column.Data.NullN()
	respelled := arrow.IsFloating(column.Data.DataType().ID()) && nulls < column.Data.Len()
	if identifies && (respelled || nulls > 0) || column.Role.Has(pipeline.Category) && !was.Has(pipeline.Category) && respelled {
		return fault.Usage.Errorf("the first command of the chain read column %q as a feature, which may have changed its spelling; give that command %s",
			column.Name, flag)
	}
	return nil
}

// rowField returns the position of the chain's row numbers among the source's columns, or -1.
func (s *Source) rowField() int {
	if s.chain == nil || s.chain.RowColumn == "" {
		return -1
	}
	return slices.Index(s.Names(), s.chain.RowColumn)
}

// renumbered returns a batch with the row numbers in its last column, and their first input.
func (c *chain) renumbered(batch *pipeline.Table, source string) *pipeline.Table {
	batch = batch.NumberedBy(len(batch.Columns) - 1)
	batch.Origin = func(row int64) pipeline.Place {
		place := pipeline.Place{File: cmp.Or(c.File, source), Row: row}
		if c.FirstLine > 0 {
			place.Line = c.FirstLine + row
		}
		return place
	}
	return batch
}
