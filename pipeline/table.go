// Package pipeline holds the table that knnpipe's readers, stages and writers share, the roles of
// its columns, and the contract by which stages are fitted and applied.
package pipeline

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
)

// Table is a set of equally long columns. Tables share their buffers, so nothing changes one in
// place. Buffers belong to the garbage collector: there is nothing to release.
type Table struct {
	Columns []Column
	// Rows holds each row's 0-based position among the data rows of its input.
	Rows []int64
	// Origin says where a value of Rows came from. It is nil for a table made in memory.
	Origin func(row int64) Place
	// Metadata is the key-value metadata of an Arrow or Parquet file.
	Metadata map[string]string
}

// Column is one named Arrow array. A fixed-size list of numbers stands for that many features.
type Column struct {
	Name string
	Data arrow.Array
	// DecimalComma marks text from a file that writes one and a half as 1,5.
	DecimalComma bool
}

// Place is a position in an input, for messages.
type Place struct {
	File string
	// Line counts from 1. It is 0 where the format has no lines.
	Line int64
	// Row is the 0-based position among the data rows of File.
	Row int64
}

func (p Place) String() string {
	if p.Line > 0 {
		return fmt.Sprintf("%s, line %d", p.File, p.Line)
	}
	return fmt.Sprintf("%s, row %d", p.File, p.Row)
}

// Reject is a row that cannot be used, and why.
type Reject struct {
	Place
	// Column and Value are empty where the whole row is at fault.
	Column, Value string
	Reason        string
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.Rows) }

// RowNumbers returns n row numbers counting from first.
func RowNumbers(first int64, n int) []int64 {
	rows := make([]int64, n)
	for i := range rows {
		rows[i] = first + int64(i)
	}
	return rows
}
