package knn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// A leaf's codes are relative to a frame: a centre for L2, and a box for the other norms. The mean
// and the box around the rows usually serve. But one sentinel such as 999999 would drag them away,
// and leave no precision for the other rows, so a few witness rows check them. Any frame is correct.

const (
	witnesses = 12
	// gridReach is how far a grid may extend from the centre, in distances of a typical row.
	gridReach = 4
)

// frame sets the centre of a leaf from its mean or, for the other norms, its grid from its box.
func (p *packer) frame(l *leaf, rows []int32, mean, low, high []float64) {
	center, typical := mean, math.Inf(1)
	if len(rows) >= 4*witnesses {
		center, typical = p.robustCenter(rows, mean)
	}
	if p.norm == kernel.L2 {
		l.center = slices.Clone(center)
		return
	}
	l.low, l.high = low, high
	if reach := gridReach * typical; 2*reach < floats.Distance(low, high, math.Inf(1)) {
		// Moving both a row and a query into a smaller box only brings them closer.
		l.low, l.high = make([]float64, p.stride), make([]float64, p.stride)
		for j, middle := range center {
			l.low[j], l.high[j] = max(low[j], middle-reach), min(high[j], middle+reach)
			l.high[j] = max(l.low[j], l.high[j]) // rounding can leave a mean outside the box
		}
	}
}

// robustCenter returns the mean, unless the median of three rows is far nearer to the others, and
// the largest difference in one column between that centre and a typical row.
func (p *packer) robustCenter(rows []int32, mean []float64) (center []float64, typical float64) {
	if p.witnesses == nil {
		p.witnesses = make([]float64, witnesses*p.stride)
	}
	picked := p.space.span(0, witnesses)
	for i := range picked {
		picked[i] = rows[(i*5%witnesses)*len(rows)/witnesses] // the first three are far apart
	}
	p.space.load(p.witnesses, &p.points.src, picked)
	median, others := p.witnesses[:p.stride], p.witnesses[3*p.stride:]
	for j, a := range median {
		b, c := p.witnesses[p.stride+j], p.witnesses[2*p.stride+j]
		median[j] = max(min(a, b), min(max(a, b), c))
	}
	reach := func(center []float64) float64 {
		distances := p.lost[:witnesses-3]
		p.kernels.Distances[kernel.LMax](distances, center, others)
		slices.Sort(distances)
		return distances[len(distances)*2/3]
	}
	fromMean, fromMedian := reach(mean), reach(median)
	if 2*fromMedian < fromMean {
		return median, fromMedian
	}
	return mean, fromMean
}
