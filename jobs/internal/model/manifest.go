package model

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/knnpipe/knnpipe/jobs/internal/drift"
	"github.com/knnpipe/knnpipe/jobs/internal/input"
	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/jobs/metrics"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/lookup"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/numeral"
	"github.com/knnpipe/knnpipe/stages"
)

// Format rises when a release stores something that earlier ones would misread. A key that they can pass over does not raise it.
const Format = 2

const (
	manifestName = "knnpipe-model.json"
	centersName  = "centers.npy"
	columnsName  = "columns.arrow"
	// blockBytes is the most that a block holds, unless one row is larger.
	blockBytes = 4 << 20
)

// Manifest is all of a model but its rows. Its file is a ZIP archive of this as JSON, an Arrow file of
// labels and ids, and the reference rows in blocks of NumPy's format; docs/models.md has the details.
type Manifest struct {
	Format int `json:"format"`
	// Version is that of the knnpipe that fitted the model.
	Version string `json:"knnpipe"`

	Inputs []pipeline.Input `json:"inputs"`
	Label  string           `json:"label"`
	IDs    []string         `json:"ids,omitempty"`
	Keep   []string         `json:"keep,omitempty"`
	// Columns are the others that the rows are stored with: those of --within, --before and --show.
	Columns []Column `json:"columns,omitempty"`
	// Heading is that of the training file. Format 1 has none.
	Heading input.Heading `json:"heading,omitzero"`
	// Profile is what the raw features held in training. Format 1 has none.
	Profile drift.Profile `json:"profile,omitempty"`
	// Missing is what --missing said of the training rows.
	Missing []string       `json:"missing,omitempty"`
	Stages  []stages.Saved `json:"stages"`

	Task     string  `json:"task"`
	K        score.K `json:"k"`
	Distance string  `json:"distance"`
	Weights  string  `json:"weights"`
	Balanced bool    `json:"balanced,omitempty"`
	// Radius, unless it is nil, is the farthest that a neighbour may be. Coding is what the distance does to the features.
	Radius *float64     `json:"radius,omitempty"`
	Coding score.Coding `json:"coding,omitzero"`
	// Recall is what predictions ask for, unless they are told otherwise. Cells counts the centres that are kept for that.
	Recall float64 `json:"recall,omitempty"`
	Cells  int     `json:"cells,omitempty"`
	// CellFeatures is the length of a centre, which for some distances is not that of a row.
	CellFeatures int `json:"cell_features,omitempty"`
	Decisions
	// Validation says how Scores and Estimate were measured, if they were.
	Validation string             `json:"validation,omitempty"`
	Scores     map[string]float64 `json:"scores,omitempty"`
	Estimate   metrics.Estimate   `json:"estimate,omitempty"`

	Layout Layout `json:"reference"`
}

// Column is a stored column that is neither the label nor an id.
type Column struct {
	Name     string           `json:"name"`
	Role     pipeline.Role    `json:"role"`
	Notation numeral.Notation `json:"notation,omitzero"`
}

// Named returns the names of the Columns that have any of the roles.
func (m Manifest) Named(roles pipeline.Role) (names []string) {
	for _, c := range m.Columns {
		if c.Role.Has(roles) {
			names = append(names, c.Name)
		}
	}
	return names
}

// heading is, for format 1, what the names show: a file with no header had the columns c1, c2 and so on. It is
// taken to have ended at its label, if no later column is known.
func (m Manifest) heading() input.Heading {
	if m.Heading.Names != nil {
		return m.Heading
	}
	known := slices.Concat(m.IDs, m.Keep)
	for _, feature := range m.Inputs {
		known = append(known, feature.Name)
	}
	width, err := strconv.Atoi(strings.TrimPrefix(m.Label, "c"))
	if err != nil || width < 1 || width > len(known)+1<<16 {
		return input.Heading{}
	}
	heading := input.Heading{Names: make([]string, width), Positional: true}
	for i := range width {
		heading.Names[i] = fmt.Sprint("c", i+1)
	}
	if finder := lookup.NewFinder("", heading.Names); slices.ContainsFunc(known, func(name string) bool { return !finder.Has(name) }) {
		return input.Heading{}
	}
	return heading
}

// Layout says how the reference rows' features are stored.
type Layout struct {
	Rows     int `json:"rows"`
	Features int `json:"features"`
	// Type is float32 or float64.
	Type      string `json:"type"`
	BlockRows int    `json:"block_rows"`
	// Shift and Spread, if present, make each feature (stored - shift) / spread.
	Shift  []float64 `json:"shift,omitempty"`
	Spread []float64 `json:"spread,omitempty"`
}

// layoutOf returns the layout that a matrix is stored in.
func layoutOf(m *matrix.Matrix) Layout {
	l := Layout{Rows: m.Rows, Features: m.Cols, Type: "float64", Shift: m.Shift, Spread: m.Spread}
	if m.F32 != nil {
		l.Type = "float32"
	}
	l.BlockRows = max(1, blockBytes/l.rowBytes())
	return l
}

// centersLayout stores the centres as one block.
func (m Manifest) centersLayout() Layout {
	return Layout{Rows: m.Cells, Features: cmp.Or(m.CellFeatures, m.Layout.Features), Type: "float64", BlockRows: m.Cells}
}

// CellBytes is the size of one stored value.
func (l Layout) CellBytes() int {
	if l.Type == "float32" {
		return 4
	}
	return 8
}

func (l Layout) rowBytes() int { return l.Features * l.CellBytes() }

func (l Layout) blocks() int { return (l.Rows + l.BlockRows - 1) / l.BlockRows }

// span returns the rows of a block.
func (l Layout) span(block int) (lo, hi int) {
	return block * l.BlockRows, min(l.Rows, (block+1)*l.BlockRows)
}

func blockName(block int) string { return fmt.Sprintf("features/%06d.npy", block) }

// blockHeader is version 1.0 of NumPy's header, for little-endian floats in row order.
func (l Layout) blockHeader(block int) []byte {
	const size, prefix = 128, "\x93NUMPY\x01\x00"
	lo, hi := l.span(block)
	fields := fmt.Sprintf("{'descr': '<f%d', 'fortran_order': False, 'shape': (%d, %d), }", l.CellBytes(), hi-lo, l.Features)
	length := size - len(prefix) - 2
	return fmt.Appendf(binary.LittleEndian.AppendUint16([]byte(prefix), uint16(length)), "%-*s\n", length-1, fields)
}

// cells returns a matrix's memory, which is little-endian on every CPU that knnpipe is built for.
func cells(m *matrix.Matrix) []byte {
	if m.F32 != nil {
		return arrow.GetBytes(m.F32)
	}
	return arrow.GetBytes(m.F64)
}
