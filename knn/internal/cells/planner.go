package cells

import (
	"context"
	"math"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/filter"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
)

// Planner decides, search by search, whether cells beat the exact method and how far they must reach.
// It goes by counts of work and never by the clock, so that a run can be repeated. The centres and
// the lists are each made when they first pay. It is not safe for concurrent use.
type Planner struct {
	Reference *points.View
	Recall    float64
	// Centers is what Fit gave, or nil for the planner to fit as many as suit the searches.
	Centers *matrix.Matrix
	// Always takes Count cells whatever they cost, so that small data can test them.
	Always bool

	centers *centers
	sizes   []float64 // estimates of the cells' rows
	index   *filter.Index
}

const (
	// mostRisked is the share of the exact search's work that may go on centres that prove useless.
	mostRisked = 0.02
	// overhead is how much longer a row takes to filter in scattered cells than in a tree's leaves.
	overhead = 1.3
	// rankRows is how many rows take as long to filter as one centre takes to rank.
	rankRows = 1.8
	// refineRows is how many rows take as long to filter as the further refinement of one neighbour.
	refineRows = 150
)

// SampleSize takes a pilot sample of a search's queries, and how many queries are expected over all
// searches. It returns how many to measure in all, or 0 if cells would not save time.
func (p *Planner) SampleSize(ctx context.Context, pilot *Sample, expected int) (int, error) {
	const margin = 0.85
	exact := p.exactWork(pilot)
	pays := func(count int, scans float64) bool {
		sampling := pilot.Work * float64(p.sampleSize(pilot, scans)) / float64(pilot.Of)
		return p.Always || p.cellWork(pilot, count, expected)+scans+sampling < margin*exact
	}
	if p.centers == nil {
		count := p.firstCount(mostRisked * exact * float64(expected))
		if count == 0 || !pays(count, 0) {
			return 0, nil
		}
		if err := p.fit(ctx, count); err != nil {
			return 0, err
		}
	}
	reach, err := p.calibrate(ctx, pilot, likely)
	if err != nil {
		return 0, err
	}
	count, scans := p.centers.list.Rows, reach.work
	if p.index == nil && p.Centers == nil && !p.Always {
		count, scans = p.bestCount(pilot, scans, expected)
	}
	if !pays(count, scans) {
		return 0, nil
	}
	if count != p.centers.list.Rows {
		err = p.fit(ctx, count)
	}
	return p.sampleSize(pilot, scans), err
}

// sampleSize balances the work of a larger sample against the scans that its narrower margin would save.
func (p *Planner) sampleSize(pilot *Sample, scans float64) int {
	least, most := SampleSizes(pilot.Of, p.Recall)
	balanced := math.Pow(0.8*float64(pilot.Of)*scans/max(pilot.Work, 1)/math.Sqrt(1-p.Recall), 2.0/3)
	return max(least, int(min(balanced, float64(most))))
}

// exactWork estimates what the exact method takes for each of a search's queries.
func (p *Planner) exactWork(sample *Sample) float64 {
	if p.isMutual(sample) {
		return min(sample.Work, filter.JoinWork(p.Reference.Rows, p.Reference.Stride, 3*sample.K))
	}
	return sample.Work
}

// width returns how many candidates a query keeps in a join, or 0 if there can be none.
func (p *Planner) width(sample *Sample) int {
	// Only in L2 are the bounds near enough to the distances for so few.
	width := fast.RoundUp(sample.K+sample.K/4+3, kernel.InsertAlign)
	if filter.CanJoin(p.Reference) && p.Reference.Metric.Bounds[0].Norm == kernel.L2 && width <= filter.MostWidth {
		return width
	}
	return 0
}

// isMutual reports whether one comparison serves both rows of a pair.
func (p *Planner) isMutual(sample *Sample) bool { return sample.Whole && p.width(sample) > 0 }

// cellWork estimates what so many cells take for each query, apart from its scans.
func (p *Planner) cellWork(sample *Sample, count, expected int) float64 {
	ranking, stride, once := rankRows*float64(count), p.Reference.Stride, 0.0
	if p.index == nil {
		once = float64(p.Reference.Rows) * filter.ScanWork(ranking+3*loadRows, stride)
	}
	if p.Centers == nil && (p.centers == nil || count != p.centers.list.Rows) {
		once += fitWork(p.Reference, count)
	}
	if !sample.Whole { // one ranking finds a query's own cell, and another the rest
		ranking *= 2
	}
	return once/float64(expected) + filter.ScanWork(ranking+float64(refineRows*sample.K), stride)
}

// firstCount returns how many cells to try first with so much work, or 0 if that is too few.
func (p *Planner) firstCount(work float64) int {
	usual := Count(p.Reference.Rows)
	switch {
	case p.Centers != nil:
		return p.Centers.Rows
	case p.Always:
		return usual
	}
	for count := usual / 3; count > max(usual/8, 1); count = count * 3 / 4 {
		if fitWork(p.Reference, count) <= work {
			return count
		}
	}
	return 0
}

// bestCount returns the number of cells that should take least work, and a query's scans among them,
// given its scans among the present ones. The share of the rows that it scans falls as a power of that number.
func (p *Planner) bestCount(sample *Sample, scans float64, expected int) (best int, bestScans float64) {
	present, all := p.centers.list.Rows, overhead*filter.ScanWork(float64(p.Reference.Rows), p.Reference.Stride)
	best, bestScans = present, scans
	for count := 2 * present; count <= min(2*Count(p.Reference.Rows), MostCells); count += count / 4 {
		fewer := all * math.Pow(scans/all, math.Log(float64(count))/math.Log(float64(present)))
		if p.cellWork(sample, count, expected)+fewer < p.cellWork(sample, best, expected)+bestScans {
			best, bestScans = count, fewer
		}
	}
	return best, bestScans
}

// Method returns a method that reaches the recall on the queries that a sample is of, or nil if the
// exact one is quicker after all. SampleSize must have given the sample's size.
func (p *Planner) Method(ctx context.Context, sample *Sample) (search.Method, error) {
	reach, err := p.calibrate(ctx, sample, upper)
	if err != nil || reach.work > p.exactWork(sample) && !p.Always {
		return nil, err
	}
	if p.index == nil {
		bound, err := filter.TightestBound(ctx, p.Reference)
		if err != nil {
			return nil, err
		}
		opts := filter.Options{Bound: bound, Scattered: true}
		if bound.Norm == kernel.L2 {
			opts.Center = p.centers.mean
		}
		index, err := filter.New(ctx, p.Reference, opts, func(*points.View) (filter.Partition, error) { return partition{centers: p.centers}, nil })
		if err != nil {
			return nil, err
		}
		p.index = index
	}
	// Rounding moves a distance by about 0.7 of what both rows lost, over the root of the columns. This allows for three times that.
	doubt := min(1, 2.1/math.Sqrt(float64(p.Reference.Cols)))
	pairing := filter.Pairing{Width: p.width(sample), Doubt: doubt, NewChooser: partition{p.centers, p.index, reach.joined, sample.K}.newChooser}
	return p.index.With(partition{p.centers, p.index, reach.oneWay, sample.K}).Paired(pairing), nil
}

func (p *Planner) fit(ctx context.Context, count int) (err error) {
	m := p.Centers
	if m == nil {
		if m, err = Fit(ctx, p.Reference, count); err != nil {
			return err
		}
	}
	c, err := newCenters(m, p.Reference.Kernels)
	if err != nil {
		return err
	}
	cells, err := c.cellsOf(ctx, p.Reference, points.Spread(p.Reference.Rows, 8*m.Rows+1))
	if err != nil {
		return err
	}
	p.centers, p.sizes = c, make([]float64, m.Rows)
	for _, cell := range cells {
		p.sizes[cell] += float64(p.Reference.Rows) / float64(len(cells))
	}
	return nil
}

// reaches are the least that give the recall, and work is that of one query's scans.
type reaches struct{ oneWay, joined, work float64 }

func (p *Planner) calibrate(ctx context.Context, sample *Sample, missed bound) (r reaches, err error) {
	oneWay, joined, err := p.centers.needs(ctx, p.Reference, sample)
	if err != nil {
		return r, err
	}
	r.oneWay = leastReach(oneWay, sample.Size, p.Recall, missed)
	if r.joined = r.oneWay; p.isMutual(sample) {
		r.joined = leastReach(joined, sample.Size, p.Recall, missed)
	}
	r.work, err = p.centers.scanWork(ctx, sample, r.joined, p.sizes)
	r.work *= overhead
	return r, err
}
