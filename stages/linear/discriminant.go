package linear

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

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
	sphere, err := newWhitening(within, centre)
	if err != nil {
		return nil, err
	}
	if d.Projection, err = separating(sphere, means, counts); err != nil {
		return nil, err
	}
	d.centres = d.Projection.Apply(means)
	return d, nil
}

// separating returns the directions along which the class means differ once they are whitened.
func separating(sphere whitening, means *matrix.Matrix, counts []int) (Projection, error) {
	found := Projection{Centre: sphere.centre}
	if len(sphere.vectors) == 0 {
		return found, nil
	}
	whitened := means.Map(len(sphere.vectors), sphere.apply)
	s, err := spectrumOf(residuals{whitened.Rows, whitened.Cols, func(class int, dst []float64) {
		floats.ScaleTo(dst, math.Sqrt(float64(counts[class])), rowOf(whitened, class))
	}}, whitened.Cols)
	kept := floats.Count(func(variance float64) bool { return variance > negligible*s.values[0] }, s.values)
	found.Axes, found.Shares = sphere.axes(s.axes()[:kept]), s.shares()[:kept]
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
