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

// mostComponents keeps the projected rows, in float64, to half the size of float32 rows.
func mostComponents(cols int) int { return min(cols/4, 128) &^ (kernel.ProductCols - 1) }

// cheapestProjection returns nil if the search costs less without one.
func cheapestProjection(c crew, reference *view, queries int) (*projection, error) {
	rows, cols, most := float64(reference.rows), float64(reference.Cols()), mostComponents(reference.Cols())
	sampleRows := min(reference.rows, 2048, sampleValues/reference.stride())
	filter := func(cols float64) float64 { return rows * (cols + 12) / 45 }
	product := func(rows, components int) float64 { return float64(rows) * cols * float64(components) / 7 }
	fitting := 2 * 2 * fitRounds * product(sampleRows, most)
	norm, _ := reference.distance.norm(reference.Cols())
	if norm != kernel.L2 || cols < minProjectedCols || sampleRows < 2*most || filter(cols)*float64(queries) < 8*fitting {
		return nil, nil
	}
	if glance, err := newComponents(reference, min(sampleRows, glanceRows)); err != nil || glance.dimensions() > evenShare*cols {
		return nil, err
	}
	fit, err := fitComponents(c, reference, sampleRows, most)
	if err != nil {
		return nil, err
	}
	best, least := 0, 0.8*filter(cols)
	for i, passing := range fit.passing() {
		width := (i + 1) * kernel.ProductCols
		verified := passing * max(20, rows/float64(sampleRows))
		cost := filter(float64(width)) + verified*(100+0.45*cols) + product(reference.rows+queries, width)/float64(queries)
		if cost < least {
			best, least = width, cost
		}
	}
	if best == 0 {
		return nil, nil
	}
	return fit.projection(best), nil
}
