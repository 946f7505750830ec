// Package format is the contract between package tableio and the reader and writer of each format.
package format

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/knnpipe/knnpipe/pipeline"
)

// ErrEmpty marks an input with no columns and no rows. Among several files, such a one is passed over.
var ErrEmpty = errors.New("is empty")

// Reader is one opened input.
//
// Its columns have only these Arrow types: boolean, signed and unsigned integers, float32, float64,
// string, binary, date32, time, timestamp, duration, decimal, and fixed-size lists of numbers or
// booleans. Dictionaries are decoded. A column of any other type is listed in the header, and is an
// error only if it is picked.
type Reader interface {
	Header() Header
	// Read yields the rows in order, as at least one table even when there are none. It ends at
	// the first error. A file can be read again; a pipe cannot.
	Read(ctx context.Context, request Request) iter.Seq2[*pipeline.Table, error]
}

// Header is what is known of an input before its rows are read.
type Header struct {
	Fields   []Field
	Metadata map[string]string
	// Positional is set where the columns have no names to match another input's by: in text with no
	// header, and in HDF5 datasets or NumPy arrays that the location lists.
	Positional bool
	// Sparse is set where a column such as f7 is 0 in every row if Fields lacks it. See Implies.
	Sparse bool
	// Optional is set where rows leave out their missing values, so that one of several files may lack a column.
	Optional bool
	// Rows is the number of data rows, or -1 where only reading them would tell.
	Rows int64
	// EstimatedRows is Rows where that is known, else a guess from the file's size, or 0 for a pipe.
	EstimatedRows int64
	// Description says how the input is read: "CSV, separated by ';', decimal comma, header on line 3".
	Description string
}

// Field describes one column of an input.
type Field struct {
	Name string
	// Type is nil where it follows from the values, as in delimited text.
	Type arrow.DataType
	// Category marks a column that the file declares to hold names, even if they are numbers.
	Category bool
	// Index marks the row index that pandas or R stored.
	Index bool
	// Extension is the Arrow extension type that Type stores, if any.
	Extension Extension
}

// Extension names an Arrow extension type, and holds its parameters.
type Extension struct{ Name, Metadata string }

// Room is what a reader keeps between reads that follow each other. Its zero value is empty.
type Room struct{ Held any }

// Request says what to read.
type Request struct {
	// Picks are the columns to decode, in the order that the tables will have them.
	Picks []Pick
	// BatchRows bounds the rows in a table, and memory then does not grow with the input. Zero asks
	// for one table of all rows. Text is typed table by table.
	BatchRows int
	// Transient lets the reader overwrite a table's numbers once the loop asks for the next table.
	// That is faster for a caller that copies them out. Text and row numbers are never overwritten.
	Transient bool
	// Room, if set, lets the reader keep its buffers for the caller's next read. With Transient, that
	// may overwrite the numbers of this read's last table.
	Room *Room
	// Ragged is for copying a file, not for scoring it: a list column that one Parquet or Arrow file
	// stores without a fixed size comes as an *array.List, whose rows may differ in length. The
	// Parquet and Arrow writers take those. It has no effect on lists of lists.
	Ragged bool
	// Shard, when its Of is set, limits the read to one of several consecutive parts of the rows.
	// Row numbers stay those of the whole input.
	Shard Shard
	// Reject, when set, is told in order of each malformed row, with its row number. The row is left
	// out and its number is not reused. When Reject is nil or returns an error, the read fails.
	Reject func(row int64, reject pipeline.Reject) error
}

// Pick asks for one column.
type Pick struct {
	// Field is an index into Header.Fields.
	Field int
	As    As
}

// As says how the cells of a field with no Type become values. Formats with types of their own heed only RaggedLists.
type As int

const (
	// Typed gives int64, float64 or boolean where every cell is one, and otherwise is Text. Numbers
	// that would lose their spelling as ids (007, or whole numbers past int64) stay Text too.
	// Missing cells are null, and a column with nothing else is float64.
	Typed As = iota
	// Text gives strings without their padding. Missing cells are null.
	Text
	// Numeric is Typed for a column that is known to hold numbers. Where a word in it makes it Text,
	// the cells that are missing among numbers, such as #N/A, are still null.
	Numeric
	// Verbatim gives strings without their padding. Only an empty, unquoted cell is null.
	Verbatim
	// RaggedLists is Request.Ragged for one column of a Parquet or Arrow file.
	RaggedLists
)

// Infers reports whether a column's type follows from its cells.
func (a As) Infers() bool { return a == Typed || a == Numeric }

// Writer encodes tables that all have the columns of the first, which also gives the metadata.
type Writer interface {
	Write(table *pipeline.Table) error
	// Close completes the encoding and leaves the destination open. Without it, an Arrow or Parquet
	// reader sees a file that was cut off.
	Close() error
}
