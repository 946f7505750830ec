package pack

import (
	"math"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/knnpipe/knnpipe/pipeline/arrays"
)

func TestEachValueLandsInItsCell(t *testing.T) {
	for _, size := range [][2]int{{1, 16}, {3, 40}, {4, 8}, {1030, 37}, {701, 64}} {
		checkCells[float32](t, arrow.PrimitiveTypes.Float32, size[0], size[1])
		checkCells[float64](t, arrow.PrimitiveTypes.Float64, size[0], size[1])
	}
}

func checkCells[T float](t *testing.T, dataType arrow.DataType, rows, cols int) {
	columns := make([]arrow.Array, cols)
	for col := range columns {
		values := make([]T, rows)
		for row := range values {
			values[row] = T(row*cols + col)
		}
		columns[col] = arrays.New(dataType, rows, nil, arrays.Bytes(values))
	}
	packer := NewPacker(rows)
	if err := packer.Add(rows, columns); err != nil {
		t.Fatal(err)
	}
	m, room := packer.Matrix(), make([]float64, cols)
	for row := range rows {
		for col, value := range m.Row(row, room) {
			if value != float64(row*cols+col) {
				t.Fatalf("%d x %d of %s: row %d, column %d is %g", rows, cols, dataType, row, col, value)
			}
		}
	}
}

func TestAGapInAnyCellIsSeen(t *testing.T) {
	checkGaps[float32](t, arrow.PrimitiveTypes.Float32)
	checkGaps[float64](t, arrow.PrimitiveTypes.Float64)
}

func checkGaps[T float](t *testing.T, dataType arrow.DataType) {
	const rows, cols = 11, 39
	complete := func(cell int, value float64) bool {
		values, columns := make([]T, rows*cols), make([]arrow.Array, cols)
		values[cell] = T(value)
		for col := range columns {
			columns[col] = arrays.New(dataType, rows, nil, arrays.Bytes(values[col*rows:][:rows]))
		}
		packer := NewPacker(rows)
		if err := packer.Add(rows, columns); err != nil {
			t.Fatal(err)
		}
		return packer.Complete()
	}
	for cell := range rows * cols {
		if complete(cell, math.NaN()) || complete(cell, math.Inf(cell%2*2-1)) || !complete(cell, -math.MaxFloat32) {
			t.Fatalf("%s: the value in cell %d is misjudged", dataType, cell)
		}
	}
}
