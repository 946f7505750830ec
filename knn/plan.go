package knn

import (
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
	p, err := cheapestProjection(c, reference, queries)
	if err != nil {
		return nil, err
	}
	return newTree(c, reference, p, leafRows)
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
func cheapestProjection(c crew, reference *view, queries int) (*projection, error) {
	if reference.Cols() < minProjectedCols {
		return nil, nil
	}
	cost := costs{float64(reference.rows), float64(reference.Cols()), float64(queries), reference.kernels.Speed}
	switch norm, _ := reference.distance.norm(reference.Cols()); norm {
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
