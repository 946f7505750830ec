// Package pack moves numbers between Arrow columns and a row-major matrix. A column holds integers,
// floats or booleans, or fixed-size lists of them, and a null is NaN in the matrix.
package pack

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// ErrShape is the error for a batch that does not fit the matrix.
var ErrShape = errors.New("these rows do not match those read before")

// Packer builds one matrix from batches of rows, so that the columns need never be in memory whole.
type Packer struct {
	matrix matrix.Matrix
	// The next batch goes at row filled and column first. The last one was width features wide.
	filled, first, width int
	mayHaveGaps          atomic.Bool
}

// NewPacker returns a packer with room for this many rows.
func NewPacker(rows int) *Packer { return &Packer{matrix: matrix.Matrix{Rows: rows}} }

// NewStripedPacker returns a packer that takes all rows of some columns, and after NextColumns all
// rows of the next ones. Unless it is narrow, it stores float64 whatever the values are.
func NewStripedPacker(rows, cols int, narrow bool) *Packer {
	m := matrix.New(rows, cols, narrow)
	bulk.Touch(arrays.Bytes(m.F32))
	bulk.Touch(arrays.Bytes(m.F64))
	return &Packer{matrix: *m}
}

// NextColumns goes back to the first row, for the columns to the right of those added so far.
func (p *Packer) NextColumns() { p.filled, p.first = 0, p.first+p.width }

// Add appends a batch of rows. A lone list column of floats becomes the matrix without a copy.
func (p *Packer) Add(rows int, columns []arrow.Array) error {
	m := &p.matrix
	width, narrow, empty := 0, m.F64 == nil, m.F32 == nil && m.F64 == nil
	for _, c := range columns {
		width += arrays.ListSize(c.DataType())
		narrow = narrow && fitsFloat32(arrays.Flat(c))
	}
	if empty {
		m.Cols = width
	}
	switch {
	case p.filled > 0 && width != p.width || rows > p.Room() || p.first+width > m.Cols:
		return ErrShape
	case empty && rows == m.Rows && p.adopt(columns):
		p.mayHaveGaps.Store(true)
	case narrow:
		m.F32 = transpose(p, m.F32, rows, columns)
	default:
		if m.F32 != nil {
			m.F32, m.F64 = nil, m.Float64s()
		}
		m.F64 = transpose(p, m.F64, rows, columns)
	}
	p.filled, p.width = p.filled+rows, width
	return nil
}

// Room returns the number of rows that can still be added.
func (p *Packer) Room() int { return p.matrix.Rows - p.filled }

// Matrix returns the rows added so far.
func (p *Packer) Matrix() *matrix.Matrix { return p.matrix.Slice(0, p.filled) }

// Complete reports whether the packer has seen that no value is missing or infinite.
func (p *Packer) Complete() bool { return !p.mayHaveGaps.Load() }

// adopt makes the only column's own buffer the matrix, if it is laid out as one.
func (p *Packer) adopt(columns []arrow.Array) bool {
	if len(columns) != 1 || hasNulls(columns[0]) || p.matrix.Rows == 0 {
		return false
	}
	switch values := arrays.Flat(columns[0]).(type) {
	case *array.Float32:
		p.matrix.F32 = values.Float32Values()
	case *array.Float64:
		p.matrix.F64 = values.Float64Values()
	default:
		return false
	}
	return true
}

func transpose[D float](p *Packer, cells []D, rows int, columns []arrow.Array) []D {
	stride := p.matrix.Cols
	if cells == nil {
		cells = bulk.Make[D](p.matrix.Rows * stride)
		bulk.Touch(arrays.Bytes(cells[:rows*stride]))
	}
	// A run is neighbouring columns of one type, starting at a column of the matrix.
	type run struct {
		write        scatter[D]
		first, width int
	}
	var runs []run
	nullable, first := map[int]arrow.Array{}, p.first
	for left := columns; len(left) > 0; {
		var values []arrow.Array
		start, dataType := first, left[0].DataType()
		for ; len(left) > 0 && arrow.TypeEqual(left[0].DataType(), dataType); left = left[1:] {
			if values = append(values, arrays.Flat(left[0])); hasNulls(left[0]) {
				nullable[first] = left[0]
			}
			first += arrays.ListSize(dataType)
		}
		runs = append(runs, run{scatterer[D](values), start, arrays.ListSize(dataType)})
	}
	parallel.Ranges(rows, max(128, matrix.BlockCells/max(1, first-p.first)), func(lo, hi int) {
		dst := cells[(p.filled+lo)*stride:]
		for _, r := range runs {
			if !r.write(dst[r.first:], stride, r.width, lo, hi) || len(nullable) > 0 {
				p.mayHaveGaps.Store(true)
			}
		}
		for first, c := range nullable {
			blankNulls(c, dst[first:], stride, lo, hi)
		}
	})
	return cells
}

// Takes reports whether columns of the type can be packed as they are.
func Takes(dataType arrow.DataType) bool {
	if list, ok := dataType.(*arrow.FixedSizeListType); ok {
		dataType = list.Elem()
	}
	id := dataType.ID()
	return arrow.IsInteger(id) || id == arrow.FLOAT32 || id == arrow.FLOAT64 || id == arrow.BOOL
}

// Floats returns a column's values end to end. The slice may be the column's own.
func Floats(column arrow.Array) []float64 {
	flat := arrays.Flat(column)
	if floats, ok := flat.(*array.Float64); ok && !hasNulls(column) {
		return floats.Float64Values()
	}
	values := make([]float64, flat.Len())
	scatterer[float64]([]arrow.Array{flat})(values, 1, 1, 0, len(values))
	blankNulls(column, values, arrays.ListSize(column.DataType()), 0, column.Len())
	return values
}

// blankNulls writes NaN over the cells that a scatter of rows lo to hi took from nulls.
func blankNulls[D float](column arrow.Array, dst []D, stride, lo, hi int) {
	if !hasNulls(column) {
		return
	}
	values, width := arrays.Flat(column), arrays.ListSize(column.DataType())
	for row := lo; row < hi; row++ {
		for j := range width {
			if column.IsNull(row) || values.IsNull(row*width+j) {
				dst[(row-lo)*stride+j] = D(math.NaN())
			}
		}
	}
}

func hasNulls(column arrow.Array) bool {
	list, isList := column.(*array.FixedSizeList)
	return column.NullN() > 0 || isList && list.ListValues().NullN() > 0
}

func fitsFloat32(data arrow.Array) bool {
	switch a := data.(type) {
	case *array.Float64:
		return false
	case *array.Int32:
		return allSmall(a.Int32Values())
	case *array.Int64:
		return allSmall(a.Int64Values())
	case *array.Uint32:
		return allSmall(a.Uint32Values())
	case *array.Uint64:
		return allSmall(a.Uint64Values())
	}
	return true
}

func allSmall[T int32 | int64 | uint32 | uint64](values []T) bool {
	const exact = 1 << 24 // float32 holds every whole number up to this
	for _, value := range values {
		if value > exact || value+exact < 0 {
			return false
		}
	}
	return true
}
