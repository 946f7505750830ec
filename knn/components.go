package knn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

const (
	// sampleValues is the most values in the sample that components are fitted to.
	sampleValues = 2 << 20
	// fitRounds of subspace iteration are enough: rough components only loosen the bound a little.
	fitRounds = 2
)

// components is the leading principal components of a sample, roughly in order.
type components struct {
	kernels      *kernel.Set
	rows, stride int
	sample       []float64 // centred, at most 1 in magnitude, padded with rows of zeros
	mean         []float64
	basis        panels
	scores       panels // the sample times the basis
}

// newComponents returns a centred sample, with no basis yet.
func newComponents(v *view, sampleRows int) (*components, error) {
	points, err := v.sample(sampleRows)
	if err != nil {
		return nil, err
	}
	f := &components{kernels: v.kernels, stride: v.stride(), rows: len(points) / v.stride()}
	f.center(points)
	return f, nil
}

// dimensions estimates how many directions the sample spreads over evenly, without finding them:
// the more there are, the nearer two rows are to a right angle. It is NaN for identical rows.
func (f *components) dimensions() float64 {
	const partners = 4
	products := 0.0
	for row := range f.rows {
		for other := row + 1; other <= row+partners; other++ {
			product := floats.Dot(f.point(row), f.point(other%f.rows))
			products += product * product
		}
	}
	squares := floats.Dot(f.sample, f.sample)
	return squares * squares / float64(f.rows) / (products / partners)
}

func fitComponents(c crew, v *view, sampleRows, count int) (*components, error) {
	f, err := newComponents(v, sampleRows)
	if err != nil {
		return nil, err
	}
	padded := len(f.sample) / f.stride
	f.basis, f.scores = newPanels(roundUp(f.stride, productBlock), count), newPanels(padded, count)
	random := rand.New(rand.NewPCG(1, 1))
	for _, panel := range f.scores {
		for i := range panel {
			panel[i] = random.Float64() - 0.5
		}
	}
	for range fitRounds {
		if err := f.spanScores(c); err != nil {
			return nil, err
		}
		f.orthonormalize()
		if err := f.product(c, f.scores, f.sample, f.trimmedBasis(count)); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *components) point(row int) []float64 { return f.sample[row*f.stride:][:f.stride] }

// center takes the points, which have room for the padding, as the sample.
func (f *components) center(points []float64) {
	f.sample = points[:roundUp(f.rows, productBlock)*f.stride]
	low, high := make([]float64, f.stride), make([]float64, f.stride)
	f.mean = make([]float64, f.stride)
	for part := range slices.Chunk(points, productBlock*f.stride) {
		f.kernels.Extend(low, high, f.mean, part)
	}
	floats.Scale(1/float64(f.rows), f.mean)
	largest := max(floats.Distance(low, high, math.Inf(1)), kernel.SmallestSpan)
	for row := range f.rows {
		floats.Sub(f.point(row), f.mean)
		floats.Scale(1/largest, f.point(row))
	}
}

// spanScores sets the basis to the sample's transpose times the scores, without the trial rows.
func (f *components) spanScores(c crew) error {
	padded := len(f.sample) / f.stride
	return c.each(roundUp(f.stride, productBlock)/productBlock, func() func(int) error {
		columns := make([]float64, productBlock*padded)
		return func(block int) error {
			first := block * productBlock
			for row := range f.rows {
				if f.isTrial(row) {
					continue
				}
				for col, x := range f.point(row)[first:min(first+productBlock, f.stride)] {
					columns[col*padded+row] = x
				}
			}
			f.scores.multiply(f.kernels, f.basis, first, columns) // what is past the stride goes to padding
			return nil
		}
	})
}

func (f *components) product(c crew, out panels, rows []float64, p panels) error {
	block := productBlock * len(p[0]) / kernel.ProductCols
	return c.each(len(rows)/block, func() func(int) error {
		return func(i int) error {
			p.multiply(f.kernels, out, i*productBlock, rows[i*block:][:block])
			return nil
		}
	})
}

// trimmedBasis returns the first cols columns of the basis, without its padding.
func (f *components) trimmedBasis(cols int) panels {
	trimmed := make(panels, cols/kernel.ProductCols)
	for i := range trimmed {
		trimmed[i] = f.basis[i][:f.stride*kernel.ProductCols]
	}
	return trimmed
}

// orthonormalize is Gram-Schmidt. The bound needs true right angles, so each column is done
// twice, and one that cancels even the second time lies in the span of the others and becomes zeros.
func (f *components) orthonormalize() {
	var done [][]float64
	for col := range len(f.basis) * kernel.ProductCols {
		column := make([]float64, f.stride)
		for j := range column {
			column[j] = *f.basis.at(j, col)
		}
		makeNormal(column, done)
		if makeNormal(column, done) {
			done = append(done, column)
		} else {
			clear(column)
		}
		for j, x := range column {
			*f.basis.at(j, col) = x
		}
	}
}

// makeNormal removes from column its parts along unit vectors and gives it length 1.
// It reports whether so much was left that rounding did no harm.
func makeNormal(column []float64, units [][]float64) bool {
	before := floats.Dot(column, column)
	for _, unit := range units {
		floats.AddScaled(column, -floats.Dot(column, unit), unit)
	}
	after := floats.Dot(column, column)
	if after < 1e-200 {
		return false
	}
	floats.Scale(1/math.Sqrt(after), column)
	return after > before/4
}

// projection maps a point to cols-1 components, and then the length of what they leave out.
func (f *components) projection(cols int) *projection {
	kernels, stride, basis := f.kernels, f.stride, f.trimmedBasis(cols)
	newMapper := func() func(projected, points, lengths []float64) {
		products := newPanels(productBlock, cols)
		return func(projected, points, lengths []float64) {
			basis.multiply(kernels, products, 0, points[:roundUp(len(lengths), kernel.ProductRows)*stride])
			for i, length := range lengths {
				point := projected[i*cols:][:cols]
				products.copyRow(point, i)
				point[cols-1] = math.Sqrt(max(0, length*length-floats.Dot(point[:cols-1], point[:cols-1])))
			}
		}
	}
	return &projection{name: fmt.Sprint(cols-1, " principal components"), cols: cols, center: f.mean, newMapper: newMapper}
}
