package knn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// planner builds the tree that suits the reference rows and a number of queries, or nil for a
// scan. Tests have their own, to force each method.
type planner interface {
	build(c crew, reference *view, queries int) (*tree, error)
}

const (
	// usualQueries stands in when the number of queries is unknown.
	usualQueries = 10_000
	// scanQueries is how many scans cost as much as building a tree.
	scanQueries = 32
	// leafRows for each dimension balances entering a leaf against filtering it.
	leafRows = 80
	// minProjectedCols is the width under which a projection cannot save enough.
	minProjectedCols = 96
	// If glanceRows spread over more than evenShare of their width, the leading components hold
	// at most about half of the variance, and are not worth a trial.
	glanceRows, evenShare = 256, 0.7
)

// byCost plans by rough counts of processor cycles.
type byCost struct{}

func (byCost) build(c crew, reference *view, queries int) (*tree, error) {
	if reference.Cols() > kernel.MaxCols || queries <= scanQueries && reference.distance.kind != minkowski {
		return nil, nil
	}
	norm, err := tightestNorm(reference)
	if err != nil {
		return nil, err
	}
	p, err := cheapestProjection(c, reference, norm, queries)
	if err != nil {
		return nil, err
	}
	return newTree(c, reference, norm, p, leafRows)
}

// tightestNorm returns the norm to filter by. For Minkowski that depends on the data: where a few
// differences outweigh the rest, a norm of a higher power is nearer than one of a lower.
func tightestNorm(reference *view) (kernel.Norm, error) {
	norms, stride := reference.distance.norms(), reference.stride()
	if len(norms) == 1 {
		return norms[0], nil
	}
	sample, err := reference.sample(min(glanceRows, sampleValues/stride))
	if err != nil {
		return 0, err
	}
	s, rows := reference.newSpace(), len(sample)/stride
	bounds, radius, looseness := make([]float64, rows), []float64{0}, make([]float64, len(norms))
	for trial := 0; trial < rows; trial += trialSpacing(rows) {
		query := sample[trial*stride:][:stride]
		s.kernels.Distances[kernel.L2](bounds, query, sample)
		bounds[trial] = math.Inf(1)
		nearest := floats.MinIdx(bounds)
		s.measure(radius, query, sample[nearest*stride:], math.Inf(1))
		for i, norm := range norms {
			reach := radius[0]*reference.distance.stretch(norm, reference.Cols()) + radiusFloor
			if s.kernels.Distances[norm](bounds, query, sample); norm == kernel.L2 {
				for row, squared := range bounds {
					bounds[row] = math.Sqrt(squared)
				}
			}
			// The rows that pass count most, and then how short the bound on the nearest is.
			passed := floats.Count(func(bound float64) bool { return bound <= reach }, bounds)
			looseness[i] += float64(passed) - bounds[nearest]/reach
		}
	}
	looseness[slices.Index(norms, kernel.L2)] *= 0.75 // its codes are the finest, above all on heavy tails
	return norms[floats.MinIdx(looseness)], nil
}

// mostProjected keeps the projected rows, in float64, to half the size of float32 rows.
func mostProjected(cols int) int { return min(cols/4, 128) &^ (kernel.ProductCols - 1) }

// costs estimates the cycles that one query takes, with its share of the index.
type costs struct{ rows, cols, queries, speed float64 }

func (c costs) filter(width int) float64 { return c.rows * float64(width+12) / 45 / c.speed }

// product is the cost of projecting some rows on components.
func (c costs) product(rows float64, components int) float64 {
	return rows * c.cols * float64(components) / 7 / c.speed / c.queries
}

// screening is the cost of the rows that a projection passes, given how many of a sample it does.
func (c costs) screening(passing float64, sampleRows int) float64 {
	return passing * max(20, c.rows/float64(sampleRows)) * (70 + 0.1*c.cols)
}

// toBeat is what a projection has to cost less than. On correlated data, boxes rule out some of
// the rows without one.
func (c costs) toBeat() float64 { return 0.6 * c.filter(int(c.cols)) }

// cheapestProjection returns nil if the search costs less without one.
func cheapestProjection(c crew, reference *view, norm kernel.Norm, queries int) (*projection, error) {
	if reference.Cols() < minProjectedCols {
		return nil, nil
	}
	cost := costs{float64(reference.rows), float64(reference.Cols()), float64(queries), reference.kernels.Speed}
	switch norm {
	case kernel.L2:
		return cheapestComponents(c, reference, cost)
	case kernel.L1:
		return cheapestSums(c, reference, cost)
	default:
		return nil, nil
	}
}

// spreadsEvenly reports whether the columns are too little correlated for a projection.
func spreadsEvenly(reference *view) (bool, error) {
	glance, err := newComponents(reference, min(glanceRows, sampleValues/reference.stride()))
	return err == nil && glance.dimensions() > evenShare*float64(reference.Cols()), err
}

func cheapestComponents(c crew, reference *view, cost costs) (*projection, error) {
	most, sampleRows := mostProjected(reference.Cols()), min(reference.rows, 2048, sampleValues/reference.stride())
	if fitting := 2 * 2 * fitRounds * cost.product(float64(sampleRows), most); sampleRows < 2*most || cost.filter(reference.Cols()) < 8*fitting {
		return nil, nil
	}
	if even, err := spreadsEvenly(reference); even || err != nil {
		return nil, err
	}
	fit, err := fitComponents(c, reference, sampleRows, most)
	if err != nil {
		return nil, err
	}
	passings, err := fit.passing(c)
	if err != nil {
		return nil, err
	}
	best, least := 0, cost.toBeat()
	for i, passing := range passings {
		width := (i + 1) * kernel.ProductCols
		total := cost.filter(width) + cost.screening(passing, sampleRows) + cost.product(cost.rows+cost.queries, width)
		if total < least {
			best, least = width, total
		}
	}
	if best == 0 {
		return nil, nil
	}
	return fit.projection(best), nil
}

func cheapestSums(c crew, reference *view, cost costs) (*projection, error) {
	sampleRows := min(reference.rows, 1024, sampleValues/reference.stride())
	fitting := cost.cols * (cost.cols*pairingRows/2 + 3*trialRows*float64(sampleRows)) / 2 / cost.queries
	if cost.cols > mostPairedCols || sampleRows < pairingRows || cost.filter(reference.Cols()) < 8*fitting {
		return nil, nil
	}
	if even, err := spreadsEvenly(reference); even || err != nil {
		return nil, err
	}
	fit, err := newColumnSums(reference, sampleRows)
	if err != nil {
		return nil, err
	}
	options, passing, err := fit.options(c, mostProjected(reference.Cols()))
	if err != nil {
		return nil, err
	}
	var best [][]int32
	least := cost.toBeat()
	for i, groups := range options {
		if total := cost.filter(len(groups)) + cost.screening(passing[i], sampleRows); total < least {
			best, least = groups, total
		}
	}
	if best == nil {
		return nil, nil
	}
	return fit.projection(best), nil
}
