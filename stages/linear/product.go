package linear

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/matrix/gemm"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Apply projects each row.
func (p Projection) Apply(m *matrix.Matrix) *matrix.Matrix {
	out := matrix.New(m.Rows, len(p.Axes), false)
	axes := gemm.NewPanels(m.Cols, out.Cols)
	for i, axis := range p.Axes {
		axes.SetColumn(i, axis)
	}
	parallel.Ranges(m.Rows, max(8*gemm.TileRows, matrix.BlockCells/max(1, m.Cols)), func(lo, hi int) {
		rows, tile := make([]float64, gemm.TileRows*m.Cols), make([]float64, gemm.TileRows*gemm.TileCols)
		for first := lo; first < hi; first += gemm.TileRows {
			count := min(gemm.TileRows, hi-first)
			for i := range count {
				floats.Sub(m.Row(first+i, rows[i*m.Cols:]), p.Centre)
			}
			multiplyTile(out, first, count, 0, rows, axes, tile)
		}
	})
	return out
}

// multiplyTile writes the product of count rows of left, which has room for a whole tile's, and some panels. It goes
// to out from a row and a column on, as far as out is wide. tile is scratch.
func multiplyTile(out *matrix.Matrix, row, count, col int, left []float64, right gemm.Panels, tile []float64) {
	for j, panel := range right {
		gemm.Exact(tile, left, panel)
		for i := range count {
			copy(rowOf(out, row+i)[col+j*gemm.TileCols:], tile[i*gemm.TileCols:][:gemm.TileCols])
		}
	}
}

// residuals are rows less their centres. They are made one at a time, to save a copy of the features.
type residuals struct {
	Rows, Cols int
	// fill writes a row to dst, which has Cols values.
	fill func(row int, dst []float64)
}

func (m residuals) all() [][]float64 {
	rows, values := make([][]float64, m.Rows), bulk.Make[float64](m.Rows*m.Cols)
	parallel.Ranges(m.Rows, parallelValues/m.Cols+1, func(from, to int) {
		for i := from; i < to; i++ {
			rows[i] = values[i*m.Cols:][:m.Cols]
			m.fill(i, rows[i])
		}
	})
	return rows
}

// parallelValues is how many products are worth a goroutine.
const parallelValues = 1 << 17

// dots returns the product of a vector with each of some rows.
func dots(rows [][]float64, vector []float64) []float64 {
	products := make([]float64, len(rows))
	parallel.Ranges(len(rows), parallelValues/len(vector)+1, func(from, to int) {
		for i := from; i < to; i++ {
			products[i] = floats.Dot(rows[i], vector)
		}
	})
	return products
}

// combine returns, for each list of weights, the sum of the rows under those weights.
func combine(weights, rows [][]float64) [][]float64 {
	const stripCols = 8 * gemm.TileCols
	count, cols := len(weights), len(rows[0])
	left := append(slices.Concat(weights...), make([]float64, gemm.TileRows*len(rows))...)
	sums := matrix.New(count, cols, false)
	const shares = 8 // each reuses one strip
	parallel.Ranges(cols, (cols/shares/stripCols+1)*stripCols, func(start, end int) {
		room, tile := gemm.NewPanels(len(rows), min(stripCols, cols)), make([]float64, gemm.TileRows*gemm.TileCols)
		padded := make([]float64, stripCols)
		for from := start; from < end; from += stripCols {
			to := min(from+stripCols, end)
			strip := room[:(to-from+gemm.TileCols-1)/gemm.TileCols]
			for k, row := range rows {
				copy(padded, row[from:to])
				strip.SetRow(k, padded)
			}
			for first := 0; first < count; first += gemm.TileRows {
				multiplyTile(sums, first, min(gemm.TileRows, count-first), from, left[first*len(rows):], strip, tile)
			}
		}
	})
	return rowsOf(sums)
}

// scatter sums the outer products of the rows.
func scatter(m residuals) *matrix.Matrix {
	width := (m.Cols + gemm.TileCols - 1) / gemm.TileCols * gemm.TileCols
	blockRows := max(1, min(m.Rows, max(256, (1<<16)/width)))
	total, block := make([]float64, width*width), gemm.NewPanels(blockRows, width)
	transposed := make([]float64, (width+gemm.TileRows)*blockRows)
	for lo := 0; lo < m.Rows; lo += blockRows {
		rows := min(blockRows, m.Rows-lo)
		parallel.Ranges(rows, max(32, blockRows/4), func(from, to int) {
			row := make([]float64, width)
			for k := from; k < to; k++ {
				m.fill(lo+k, row[:m.Cols])
				block.SetRow(k, row)
			}
		})
		// Only the upper triangle is needed, and each of its rows has one writer.
		parallel.Ranges(width, gemm.TileRows, func(top, bottom int) {
			columns, tile := transposed[top*rows:], make([]float64, gemm.TileRows*gemm.TileCols)
			for i := range bottom - top {
				block.CopyColumn(columns[i*rows:][:rows], top+i)
			}
			for j := top / gemm.TileCols; j < len(block); j++ {
				gemm.Exact(tile, columns, block[j][:rows*gemm.TileCols])
				for i := range bottom - top {
					floats.Add(total[(top+i)*width+j*gemm.TileCols:][:gemm.TileCols], tile[i*gemm.TileCols:][:gemm.TileCols])
				}
			}
		})
	}
	square := matrix.New(m.Cols, m.Cols, false)
	for i := range m.Cols {
		for j := i; j < m.Cols; j++ {
			square.F64[i*m.Cols+j], square.F64[j*m.Cols+i] = total[i*width+j], total[i*width+j]
		}
	}
	return square
}
