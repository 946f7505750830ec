package format

import "github.com/apache/arrow/go/v15/arrow"

// Unsupported is the Field.Type of a Parquet or Arrow column that cannot be picked. It says what
// the column holds: "maps", "lists of text".
type Unsupported string

// ID implements arrow.DataType.
func (Unsupported) ID() arrow.Type { return arrow.EXTENSION }

// Name implements arrow.DataType.
func (u Unsupported) Name() string { return string(u) }

func (u Unsupported) String() string { return string(u) }

// Fingerprint implements arrow.DataType.
func (u Unsupported) Fingerprint() string { return string(u) }

// Layout implements arrow.DataType.
func (Unsupported) Layout() arrow.DataTypeLayout { return arrow.DataTypeLayout{} }
