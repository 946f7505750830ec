package knn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// trialRows of a sample stand for queries, to show what a projection would save. They are kept out of its fit.
const trialRows = 48

// trialSpacing spreads the trial rows through a sample, which may be sorted.
func trialSpacing(rows int) int { return max(rows/trialRows, 8) }

func (f *components) isTrial(row int) bool { return row%trialSpacing(f.rows) == 0 }

// passing returns, for projections of 8, 16... columns, how many rows of the sample the bound
// lets through on average, when a trial row looks for its nearest.
func (f *components) passing(c crew) ([]float64, error) {
	squares := make([]float64, f.rows)
	f.kernels.Distances[kernel.L2](squares, make([]float64, f.stride), f.sample)
	radii, err := f.radii(c, squares)
	if err != nil {
		return nil, err
	}
	rests := f.rests(squares)
	passing, counts := make([]float64, len(f.scores)), make([][]float64, len(radii))
	err = c.each(len(radii), func() func(int) error {
		part, bounds := make([]float64, f.rows), make([]float64, f.rows)
		return func(t int) error {
			trial := t * trialSpacing(f.rows)
			clear(bounds)
			bounds[trial] = math.Inf(1)
			for i, panel := range f.scores {
				f.kernels.Distances[kernel.L2](part, panel[trial*kernel.ProductCols:][:kernel.ProductCols], panel)
				floats.Add(bounds, part)
				passed, own, limit := 0, rests[i][trial], radii[t]*radii[t]
				for row, rest := range rests[i] {
					passed += oneIf(bounds[row]+(rest-own)*(rest-own) <= limit)
				}
				counts[t] = append(counts[t], float64(passed))
			}
			return nil
		}
	})
	if err != nil {
		return nil, err
	}
	for _, count := range counts {
		floats.AddScaled(passing, 1/float64(len(counts)), count)
	}
	return passing, nil
}

// radii returns the distance from each trial row to its nearest, given each row's squared length.
func (f *components) radii(c crew, squares []float64) ([]float64, error) {
	spacing := trialSpacing(f.rows)
	radii := make([]float64, (f.rows+spacing-1)/spacing)
	cols := roundUp(len(radii), kernel.ProductCols)
	trials, products := newPanels(f.stride, cols), newPanels(len(f.sample)/f.stride, cols)
	for t := range radii {
		for col, x := range f.point(t * spacing) {
			*trials.at(col, t) = x
		}
	}
	err := f.product(c, products, f.sample, trials)
	for t := range radii {
		least, own := math.Inf(1), squares[t*spacing]
		for row, square := range squares {
			if row != t*spacing {
				least = min(least, own+square-2**products.at(row, t))
			}
		}
		radii[t] = math.Sqrt(max(0, least)) + 2*projectionSlack*math.Sqrt(own)
	}
	return radii, err
}

// rests returns each row's length outside the first panel of components, the first two, and so on.
func (f *components) rests(squares []float64) [][]float64 {
	rests, left := make([][]float64, len(f.scores)), slices.Clone(squares)
	for i, panel := range f.scores {
		rests[i] = make([]float64, f.rows)
		f.kernels.Distances[kernel.L2](rests[i], make([]float64, kernel.ProductCols), panel)
		for row, square := range rests[i] {
			left[row] -= square
			rests[i][row] = math.Sqrt(max(0, left[row]))
		}
	}
	return rests
}
