package decode

import "github.com/knnpipe/knnpipe/pipeline/fault"

// The limits that docs/inputs.md states.
const (
	MaxColumns    = 100_000
	MaxNesting    = 32
	MaxListLength = 1 << 20
	// MaxMetadata bounds a Parquet footer, an Arrow schema and the like, in bytes.
	MaxMetadata = 256 << 20
)

// The errors for input past those limits.
var (
	ErrColumns    = fault.Data.Errorf("it has more than the limit of 100,000 columns; store the features as one list column")
	ErrNesting    = fault.Data.Errorf("its columns are nested deeper than the limit of 32 levels; flatten them")
	ErrListLength = fault.Data.Errorf("a list is longer than the limit of 1,048,576 values; store fewer features")
	ErrMetadata   = fault.Data.Errorf("its metadata is larger than the limit of 256 MiB; split it into several files")
)

// Expansion bounds how far stored bytes may grow when they are unpacked, so that a small file
// cannot claim all memory.
type Expansion struct{ allowance, ratio int64 }

var (
	// Compressed applies to a gzip or zstd file, a Parquet page and an Arrow buffer.
	Compressed = Expansion{256 << 20, 500}
	// Encoded applies to a table from a Parquet or Arrow file, where a constant column takes no room.
	Encoded = Expansion{1 << 30, 10_000}
)

// Check refuses an unpacked size past the bound. It takes a float64 because sizes that a damaged
// file claims can overflow when multiplied.
func (e Expansion) Check(stored int64, unpacked float64) error {
	if unpacked <= float64(e.allowance)+float64(e.ratio)*float64(stored) {
		return nil
	}
	return fault.Data.Errorf("it unpacks to more than the limit of %d MiB plus %d times its stored size; if it is sound, save it uncompressed or in smaller files",
		e.allowance>>20, e.ratio)
}
