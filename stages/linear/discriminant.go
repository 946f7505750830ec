package linear

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// negligible is the relative variance under which a direction counts as rounding error.
const negligible = 1e-8

// Discriminant is Fisher's linear discriminant: classes that are Gaussian with one covariance.
type Discriminant struct {
	// Projection gives the directions that separate the classes, in units of their inner spread.
	Projection Projection
	// centres are the projected class means, and logPriors the logarithms of the classes' shares.
	centres   *matrix.Matrix
	logPriors []float64
}

// FitDiscriminant learns from rows whose classes are codes, from 0 to classes-1.
func FitDiscriminant(m *matrix.Matrix, codes []int32, classes int) (*Discriminant, error) {
	means, counts := classMeans(m, codes, classes)
	d := &Discriminant{logPriors: make([]float64, classes)}
	centre := make([]float64, m.Cols)
	for class, count := range counts {
		prior := float64(count) / float64(max(1, m.Rows))
		d.logPriors[class] = math.Log(prior)
		floats.AddScaled(centre, prior, rowOf(means, class))
	}
	within := residuals{m.Rows, m.Cols, func(row int, dst []float64) { floats.Sub(m.Row(row, dst), rowOf(means, int(codes[row]))) }}
	sphere, err := whitening(within, centre)
	if err != nil {
		return nil, err
	}
	if d.Projection, err = separating(sphere, means, counts); err != nil {
		return nil, err
	}
	d.centres = d.Projection.Apply(means)
	return d, nil
}

// whitening returns the projection that makes the rows' covariance the identity. It works on correlations,
// so that what counts as negligible does not depend on the features' units.
func whitening(within residuals, centre []float64) (Projection, error) {
	deviations, err := deviationsOf(within)
	if err != nil {
		return Projection{}, err
	}
	s, err := spectrumOf(residuals{within.Rows, within.Cols, func(row int, dst []float64) {
		within.fill(row, dst)
		floats.Div(dst, deviations)
	}}, within.Cols)
	sphere := Projection{Centre: centre}
	for i, axis := range s.vectors {
		if variance := s.values[i] / float64(within.Rows); variance > negligible {
			floats.Div(axis, deviations)
			floats.Scale(1/math.Sqrt(variance), axis)
			sphere.Axes = append(sphere.Axes, axis)
		}
	}
	return sphere, err
}

// deviationsOf returns each column's root mean square, or 1 where that is 0.
func deviationsOf(m residuals) ([]float64, error) {
	deviations, row := make([]float64, m.Cols), make([]float64, m.Cols)
	for i := range m.Rows {
		m.fill(i, row)
		floats.Mul(row, row)
		floats.Add(deviations, row)
	}
	if !matrix.AllFinite(deviations) {
		return nil, tooLarge()
	}
	for i, squares := range deviations {
		deviations[i] = cmp.Or(math.Sqrt(squares/float64(max(1, m.Rows))), 1)
	}
	return deviations, nil
}

// separating returns the directions along which the class means differ once they are whitened.
func separating(sphere Projection, means *matrix.Matrix, counts []int) (Projection, error) {
	found := Projection{Centre: sphere.Centre}
	if len(sphere.Axes) == 0 {
		return found, nil
	}
	whitened := sphere.Apply(means)
	s, err := spectrumOf(residuals{whitened.Rows, whitened.Cols, func(class int, dst []float64) {
		floats.ScaleTo(dst, math.Sqrt(float64(counts[class])), rowOf(whitened, class))
	}}, whitened.Cols)
	kept := floats.Count(func(variance float64) bool { return variance > negligible*s.values[0] }, s.values)
	found.Axes, found.Shares = combine(s.vectors[:kept], sphere.Axes), s.shares()[:kept]
	return found, err
}

// Posteriors returns each row's probability of each class.
func (d *Discriminant) Posteriors(m *matrix.Matrix) *matrix.Matrix {
	return d.Projection.Apply(m).Map(d.centres.Rows, func(dst, row []float64) {
		for class, logPrior := range d.logPriors {
			centre := rowOf(d.centres, class)
			dst[class] = floats.Dot(row, centre) - floats.Dot(centre, centre)/2 + logPrior
		}
		total := floats.LogSumExp(dst)
		for class, score := range dst {
			dst[class] = math.Exp(score - total)
		}
	})
}
