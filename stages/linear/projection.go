// Package linear fits the two linear methods that knnpipe offers beside its search: principal
// components and Fisher's discriminant.
package linear

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// mostFeatures keeps the square matrix, whose factoring takes cubic time, within minutes.
const mostFeatures = 4096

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

// Apply projects each row.
func (p Projection) Apply(m *pipeline.Matrix) *pipeline.Matrix { return m.Map(len(p.Axes), p.project) }

// project overwrites row.
func (p Projection) project(dst, row []float64) {
	floats.Sub(row, p.Centre)
	for i, axis := range p.Axes {
		dst[i] = dot(row, axis)
	}
}

// dot rounds the same way on every CPU, which a library's does not, so a model scores alike on all.
func dot(a, b []float64) float64 {
	var s0, s1, s2, s3 float64
	for b = b[:len(a)]; len(a) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+float64(a[0]*b[0]), s1+float64(a[1]*b[1]), s2+float64(a[2]*b[2]), s3+float64(a[3]*b[3])
	}
	for i, value := range a {
		s0 += float64(value * b[i])
	}
	return (s0 + s1) + (s2 + s3)
}

// PrincipalComponents returns the directions of the rows' variance, largest first.
func PrincipalComponents(m *pipeline.Matrix) (Projection, error) {
	means, _ := classMeans(m, make([]int32, m.Rows), 1)
	spread, err := scatter(m, func(int) []float64 { return means[0] })
	if err != nil {
		return Projection{}, err
	}
	variances, axes, err := eigen(spread)
	if err != nil {
		return Projection{}, err
	}
	return Projection{means[0], axes, shares(variances)}.Leading(min(m.Rows, m.Cols)), nil
}

// classMeans measures from a row of each class, so that a constant feature's mean is exact.
func classMeans(m *pipeline.Matrix, codes []int32, classes int) (means [][]float64, counts []int) {
	means, counts = make([][]float64, classes), make([]int, classes)
	firsts, row := make([][]float64, classes), make([]float64, m.Cols)
	for class := range means {
		means[class] = make([]float64, m.Cols)
	}
	for i, class := range codes {
		if m.Row(i, row); counts[class] == 0 {
			firsts[class] = slices.Clone(row)
		}
		counts[class]++
		floats.Sub(row, firsts[class])
		floats.Add(means[class], row)
	}
	for class, count := range counts {
		if count > 0 {
			floats.AddScaledTo(means[class], firsts[class], 1/float64(count), means[class])
		}
	}
	return means, counts
}

// scatter sums the outer products of the rows' differences from their centres.
func scatter(m *pipeline.Matrix, centre func(row int) []float64) (*mat.SymDense, error) {
	if m.Cols > mostFeatures {
		return nil, fault.Data.Errorf("PCA and LDA take at most %d features, and there are %d; choose fewer with --features", mostFeatures, m.Cols)
	}
	const blockRows = 1024
	total := mat.NewDense(m.Cols, m.Cols, nil)
	var product mat.Dense
	cells := make([]float64, min(blockRows, m.Rows)*m.Cols)
	for lo := 0; lo < m.Rows; lo += blockRows {
		rows := min(blockRows, m.Rows-lo)
		for i := range rows {
			floats.Sub(m.Row(lo+i, cells[i*m.Cols:]), centre(lo+i))
		}
		block := mat.NewDense(rows, m.Cols, cells[:rows*m.Cols])
		product.Mul(block.T(), block)
		total.Add(total, &product)
	}
	return mat.NewSymDense(m.Cols, total.RawMatrix().Data), nil
}

// eigen returns values, largest first, and their vectors, each with its largest part positive.
func eigen(square *mat.SymDense) (values []float64, vectors [][]float64, err error) {
	var factors mat.EigenSym
	if !pipeline.Finite(mat.Trace(square)) || !factors.Factorize(square, true) {
		return nil, nil, fault.Data.Errorf("the features are too large for PCA or LDA; scale them first with normalize")
	}
	var columns mat.Dense
	factors.VectorsTo(&columns)
	for i, value := range slices.Backward(factors.Values(nil)) {
		vector := mat.Col(nil, i, &columns)
		if floats.Max(vector) < -floats.Min(vector) {
			floats.Scale(-1, vector)
		}
		values, vectors = append(values, math.Max(value, 0)), append(vectors, vector)
	}
	return values, vectors, nil
}

func shares(variances []float64) []float64 {
	if total := floats.Sum(variances); total > 0 {
		floats.Scale(1/total, variances)
	}
	return variances
}
