package projection

import (
	"context"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/pipeline/matrix/gemm"
)

const (
	// SampleValues is the most values in a sample.
	SampleValues = 2 << 20
	// QuickSampleRows are enough for a first look at the data.
	QuickSampleRows = 256
	// If those spread over more than evenShare of their width, the leading components hold at most
	// about half of the variance, and are not worth fitting.
	evenShare = 0.7
	// minProjectedCols is the width under which a projection cannot save enough.
	minProjectedCols = 96
	// queryRows of a sample stand for queries, to show how many rows a bound would let through.
	queryRows = 48
)

// QuerySpacing spreads the rows that stand for queries through a sample, which may be sorted.
func QuerySpacing(rows int) int { return max(rows/queryRows, 8) }

// MostBytes returns the most memory that a projection takes for each row, and while it is fitted.
func MostBytes(rows, cols int) (perRow, fitting int64) {
	if cols < minProjectedCols {
		return 0, 0
	}
	stride := int64(kernel.Stride(cols))
	return stride + 6*int64(mostProjected(cols)) + 140, 4 * 8 * min(int64(rows)*stride, SampleValues)
}

// mostProjected keeps the projected rows to a quarter of the size of float32 rows.
func mostProjected(cols int) int { return min(cols/4, 128) &^ (gemm.TileCols - 1) }

// costs estimates the cycles that one query takes, with its share of the index.
type costs struct{ rows, cols, queries, speed float64 }

func (c costs) filter(width int) float64 { return c.rows * float64(width+12) / 45 / c.speed }

// product is the cost of projecting some rows on components.
func (c costs) product(rows float64, components int) float64 {
	return rows * c.cols * float64(components) / 7 / c.speed / c.queries
}

// refilter is the cost of filtering again the rows that a projection passes, given how many of a sample it does.
func (c costs) refilter(passing float64, sampleRows int) float64 {
	return passing * max(20, c.rows/float64(sampleRows)) * (70 + 0.1*c.cols)
}

// toBeat is what a projection has to cost less than. On correlated data, boxes rule out some of
// the rows without one.
func (c costs) toBeat() float64 { return 0.6 * c.filter(int(c.cols)) }

// Choose returns the projection for a norm that makes so many queries cheapest, or nil if none pays.
func Choose(ctx context.Context, reference *points.View, norm kernel.Norm, queries int) (*Projection, error) {
	if reference.Cols < minProjectedCols {
		return nil, nil
	}
	cost := costs{float64(reference.Rows), float64(reference.Cols), float64(queries), reference.Kernels.Speed}
	switch norm {
	case kernel.L2:
		return cheapestPCA(ctx, reference, cost)
	case kernel.L1:
		return cheapestSums(ctx, reference, cost)
	default:
		return nil, nil
	}
}

// spreadsEvenly reports whether the columns are too little correlated for a projection.
func spreadsEvenly(ctx context.Context, reference *points.View) (bool, error) {
	quick, err := newPCA(ctx, reference, min(QuickSampleRows, SampleValues/reference.Stride))
	return err == nil && quick.dimensions() > evenShare*float64(reference.Cols), err
}

func cheapestPCA(ctx context.Context, reference *points.View, cost costs) (*Projection, error) {
	most, sampleRows := mostProjected(reference.Cols), min(reference.Rows, 2048, SampleValues/reference.Stride)
	if fitting := 2 * 2 * fitRounds * cost.product(float64(sampleRows), most); sampleRows < 2*most || cost.filter(reference.Cols) < 8*fitting {
		return nil, nil
	}
	if even, err := spreadsEvenly(ctx, reference); even || err != nil {
		return nil, err
	}
	fit, err := FitPCA(ctx, reference, sampleRows, most)
	if err != nil {
		return nil, err
	}
	radii, err := fit.radii(ctx)
	if err != nil {
		return nil, err
	}
	passings, err := fit.passing(ctx, radii)
	if err != nil {
		return nil, err
	}
	projection, speed := fit.Projection, 1.0
	if fit.suitsInt16(radii) {
		projection, speed = fit.Int16Projection, 3
	}
	best, least := 0, cost.toBeat()
	for i, passing := range passings {
		width := (i + 1) * gemm.TileCols
		total := cost.filter(width) + cost.refilter(passing, sampleRows) + cost.product(cost.rows+cost.queries, width)/speed
		if total < least {
			best, least = width, total
		}
	}
	if best == 0 {
		return nil, nil
	}
	return projection(best), nil
}

func cheapestSums(ctx context.Context, reference *points.View, cost costs) (*Projection, error) {
	sampleRows := min(reference.Rows, 1024, SampleValues/reference.Stride)
	fitting := cost.cols * (cost.cols*pairingRows/2 + 3*queryRows*float64(sampleRows)) / 2 / cost.queries
	if cost.cols > mostPairedCols || sampleRows < pairingRows || cost.filter(reference.Cols) < 8*fitting {
		return nil, nil
	}
	if even, err := spreadsEvenly(ctx, reference); even || err != nil {
		return nil, err
	}
	fit, err := NewColumnSums(ctx, reference, sampleRows)
	if err != nil {
		return nil, err
	}
	options, passing, err := fit.options(ctx, mostProjected(reference.Cols))
	if err != nil {
		return nil, err
	}
	var best [][]int32
	least := cost.toBeat()
	for i, groups := range options {
		if total := cost.filter(len(groups)) + cost.refilter(passing[i], sampleRows); total < least {
			best, least = groups, total
		}
	}
	if best == nil {
		return nil, nil
	}
	return fit.Projection(best), nil
}
