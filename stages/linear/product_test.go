package linear

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

func residualsOf(m *mat.Dense) residuals {
	rows, cols := m.Dims()
	return residuals{rows, cols, func(row int, dst []float64) { mat.Row(dst, row, m) }}
}

func TestProductsAgreeWithGonum(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, size := range [][3]int{{1, 1, 1}, {3, 7, 2}, {37, 8, 8}, {9000, 9, 9}, {530, 261, 17}} {
		rows, cols, axes := size[0], size[1], size[2]
		m := &matrix.Matrix{Rows: rows, Cols: cols, F64: normals(random, rows*cols)}
		p, directions := Projection{Centre: normals(random, cols)}, mat.NewDense(axes, cols, normals(random, axes*cols))
		for i := range axes {
			p.Axes = append(p.Axes, directions.RawRowView(i))
		}
		var centred, square, projected mat.Dense
		centred.Apply(func(_, j int, value float64) float64 { return value - p.Centre[j] }, mat.NewDense(rows, cols, m.F64))
		square.Mul(centred.T(), &centred)
		projected.Mul(&centred, directions.T())
		if !mat.EqualApprox(mat.NewDense(cols, cols, scatter(residualsOf(&centred)).F64), &square, 1e-10) {
			t.Errorf("%v: the scatter differs", size)
		}
		if !mat.EqualApprox(mat.NewDense(rows, axes, p.Apply(m).F64), &projected, 1e-12) {
			t.Errorf("%v: the projection differs", size)
		}
	}
}
