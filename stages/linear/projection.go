// Package linear fits the two linear methods that knnpipe offers beside its search: principal
// components and Fisher's discriminant.
package linear

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// Projection maps a row to its products with each axis, after the centre is taken off.
type Projection struct {
	Centre []float64   `json:"centre"`
	Axes   [][]float64 `json:"axes"`
	// Shares is the part of the variance along each axis, largest first.
	Shares []float64 `json:"shares"`
}

// Leading returns the projection onto the first n axes.
func (p Projection) Leading(n int) Projection {
	return Projection{p.Centre, p.Axes[:n], p.Shares[:n]}
}

// Explained returns the share of the variance that the axes keep.
func (p Projection) Explained() float64 { return floats.Sum(p.Shares) }

// PrincipalComponents returns up to count directions of the rows' variance, largest first.
func PrincipalComponents(m *matrix.Matrix, count int) (Projection, error) {
	means, _ := classMeans(m, make([]int32, m.Rows), 1)
	s, err := spectrumOf(residuals{m.Rows, m.Cols, func(row int, dst []float64) { floats.Sub(m.Row(row, dst), means.F64) }}, count)
	return Projection{means.F64, s.axes(), s.shares()}, err
}

// classMeans returns a row for each class. It measures from a row of the class, so that a constant
// feature's mean is exact.
func classMeans(m *matrix.Matrix, codes []int32, classes int) (means *matrix.Matrix, counts []int) {
	means, counts = matrix.New(classes, m.Cols, false), make([]int, classes)
	firsts, row := make([][]float64, classes), make([]float64, m.Cols)
	for i, class := range codes {
		if m.Row(i, row); counts[class] == 0 {
			firsts[class] = slices.Clone(row)
		}
		counts[class]++
		floats.Sub(row, firsts[class])
		floats.Add(rowOf(means, int(class)), row)
	}
	for class, first := range firsts {
		mean := rowOf(means, class)
		for j, value := range first {
			mean[j] = value + mean[j]/float64(counts[class])
		}
	}
	return means, counts
}

func rowsOf(m *matrix.Matrix) [][]float64 { return slices.Collect(slices.Chunk(m.F64, m.Cols)) }

// rowOf returns a view of a row of a float64 matrix.
func rowOf(m *matrix.Matrix, row int) []float64 { return m.F64[row*m.Cols:][:m.Cols] }
