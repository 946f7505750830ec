package knn

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// MaxValue is the largest magnitude that a value may have after scaling.
// Past it, a sum of squares could overflow float64.
const MaxValue = kernel.MaxValue

// Matrix is a view of row-major numbers. The caller owns them, and must not change them
// while an Index or a search uses the view.
type Matrix struct {
	src  kernel.Source
	rows int
}

// NewMatrix views values as rows of cols numbers. It panics unless they make whole rows.
func NewMatrix[T float32 | float64](values []T, cols int) Matrix {
	if cols < 0 || len(values) > 0 && (cols == 0 || len(values)%cols != 0) {
		panic(fmt.Sprintf("knn: %d values do not make rows of %d", len(values), cols))
	}
	m := Matrix{src: kernel.Source{Cols: cols}, rows: len(values) / max(cols, 1)}
	switch values := any(values).(type) {
	case []float32:
		m.src.Float32 = values
	case []float64:
		m.src.Float64 = values
	}
	return m
}

// Scaled returns a view in which a stored x in column j reads as (float64(x)-shift[j])/spread[j].
// It replaces any earlier scaling and copies no rows. It panics unless both slices have Cols values.
func (m Matrix) Scaled(shift, spread []float64) Matrix {
	if len(shift) != m.Cols() || len(spread) != m.Cols() {
		panic(fmt.Sprintf("knn: %d shifts and %d spreads for %d columns", len(shift), len(spread), m.Cols()))
	}
	m.src.Shift, m.src.Spread = make([]float64, m.stride()), make([]float64, m.stride())
	copy(m.src.Shift, shift)
	for j := copy(m.src.Spread, spread); j < m.stride(); j++ {
		m.src.Spread[j] = 1
	}
	return m
}

// Rows returns the number of rows.
func (m Matrix) Rows() int { return m.rows }

// Cols returns the number of columns.
func (m Matrix) Cols() int { return m.src.Cols }

// Slice returns a view of rows [from, to).
func (m Matrix) Slice(from, to int) Matrix {
	if from < 0 || to < from || to > m.rows {
		panic(fmt.Sprintf("knn: rows [%d, %d) of %d", from, to, m.rows))
	}
	if m.src.Float32 != nil {
		m.src.Float32 = m.src.Float32[from*m.Cols() : to*m.Cols()]
	} else {
		m.src.Float64 = m.src.Float64[from*m.Cols() : to*m.Cols()]
	}
	m.rows = to - from
	return m
}

// stride is the length of a row once it is loaded as a point.
func (m Matrix) stride() int { return kernel.Stride(m.Cols()) }

// stored returns the bytes of a row, before any scaling.
func (m *Matrix) stored(row int32) []byte {
	at := int(row) * m.src.Cols
	if m.src.Float32 != nil {
		return unsafe.Slice((*byte)(unsafe.Pointer(&m.src.Float32[at])), 4*m.src.Cols)
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(&m.src.Float64[at])), 8*m.src.Cols)
}

// ValueError reports a value that, after scaling, is not finite or is larger than MaxValue.
type ValueError struct {
	Query    bool // in the queries, not the reference rows
	Row, Col int  // position in that Matrix, from 0
	Value    float64
}

func (e *ValueError) Error() string {
	side := "reference"
	if e.Query {
		side = "query"
	}
	return fmt.Sprintf("%s row %d, feature %d is %g: distances need finite values within ±%g",
		side, e.Row, e.Col, e.Value, MaxValue)
}

// errBadValue is what a failed load gives, until explain names the value.
var errBadValue = errors.New("a scaled value is not finite, or too large to measure")

// explain turns errBadValue into the first bad value, which is the same whichever worker met one.
func (m Matrix) explain(err error, k *kernel.Set, query bool) error {
	if !errors.Is(err, errBadValue) {
		return err
	}
	point, rows := make([]float64, m.stride()), []int32{0}
	for row := range m.rows {
		if rows[0] = int32(row); k.Gather(point, &m.src, rows) {
			continue
		}
		col := slices.IndexFunc(point, func(value float64) bool { return !(math.Abs(value) <= MaxValue) })
		return &ValueError{Query: query, Row: row, Col: col, Value: point[col]}
	}
	return err
}
