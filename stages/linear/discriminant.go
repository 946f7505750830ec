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

// classSpread is where the classes lie, and how rows spread within them.
type classSpread struct {
	means     *matrix.Matrix
	counts    []int
	whitening whitening
}

func newClassSpread(m *matrix.Matrix, codes []int32, classes int) (c classSpread, err error) {
	c.means, c.counts = classMeans(m, codes, classes)
	centre := make([]float64, m.Cols)
	for class, count := range c.counts {
		floats.AddScaled(centre, float64(count)/float64(max(1, m.Rows)), rowOf(c.means, class))
	}
	within := residuals{m.Rows, m.Cols, func(row int, dst []float64) { floats.Sub(m.Row(row, dst), rowOf(c.means, int(codes[row]))) }}
	c.whitening, err = newWhitening(within, centre)
	return c, err
}

// FitDiscriminant learns from rows whose classes are codes, from 0 to classes-1.
func FitDiscriminant(m *matrix.Matrix, codes []int32, classes int) (*Discriminant, error) {
	c, err := newClassSpread(m, codes, classes)
	if err != nil {
		return nil, err
	}
	d := &Discriminant{}
	for _, count := range c.counts {
		d.logPriors = append(d.logPriors, math.Log(float64(count)/float64(max(1, m.Rows))))
	}
	if d.Projection, err = separating(c.whitening, c.means, c.counts); err != nil {
		return nil, err
	}
	d.centres = d.Projection.Apply(c.means)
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
		softmax(dst)
	})
}

// softmax turns logarithms of weights into shares.
func softmax(scores []float64) {
	total := floats.LogSumExp(scores)
	for class, score := range scores {
		scores[class] = math.Exp(score - total)
	}
}
