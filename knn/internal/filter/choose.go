package filter

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/distance"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/projection"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
	"github.com/knnpipe/knnpipe/knn/internal/search"
)

// Choose returns the options that make a workload cheapest.
func Choose(ctx context.Context, workload search.Workload) (opts Options, err error) {
	// The filter by powers is slower by as much as measuring a share of the sample. Its fixed loss also weighs more
	// on true neighbours than on those in a sample, which are farther.
	const powersCost, powersDoubt = 0.025, 2.5
	reference := workload.Reference
	if opts.Bound = reference.Metric.Bounds[0]; len(reference.Metric.Bounds) > 1 {
		t, err := newTrial(ctx, reference)
		if err != nil {
			return opts, err
		}
		var passing float64
		opts.Bound, passing = t.tightestBound()
		if reference.Kernels.FilterPowers != nil && passing > powersCost && powersDoubt*t.passingPowers()+powersCost < passing {
			return ByPowers(reference), nil
		}
	}
	if !workload.Unprojected {
		opts.Projection, err = projection.Choose(ctx, reference, opts.Bound.Norm, workload.Queries)
	}
	return opts, err
}

// ByPowers returns the options that filter by a Minkowski distance itself, with kernels that can.
func ByPowers(reference *points.View) Options {
	return Options{Bound: distance.Bound{Norm: kernel.LMax, Stretch: 1}, Power: reference.Metric.Power}
}

// TightestBound tries a metric's bounds on a sample, since the best depends on the data: where a few
// differences outweigh the rest, a norm of a higher power is nearer than one of a lower.
func TightestBound(ctx context.Context, reference *points.View) (distance.Bound, error) {
	if bounds := reference.Metric.Bounds; len(bounds) == 1 {
		return bounds[0], nil
	}
	t, err := newTrial(ctx, reference)
	if err != nil {
		return distance.Bound{}, err
	}
	bound, _ := t.tightestBound()
	return bound, nil
}

// trial is a sample of the rows, some of which are queries for their nearest by L2 among the others.
type trial struct {
	*points.View
	size             int
	sample           []float64
	queries, nearest []int32
	radii            []float64
}

func newTrial(ctx context.Context, reference *points.View) (*trial, error) {
	metric, stride := reference.Metric, reference.Stride
	sample, err := reference.Sample(ctx, min(projection.QuickSampleRows, projection.SampleValues/stride))
	if err != nil {
		return nil, err
	}
	t := &trial{View: reference, size: len(sample) / stride, sample: sample}
	squares, radius := make([]float64, t.size), []float64{0}
	for row := 0; row < t.size; row += projection.QuerySpacing(t.size) {
		query := sample[row*stride:][:stride]
		reference.Kernels.Distances[kernel.L2](squares, query, sample)
		squares[row] = math.Inf(1)
		nearest := floats.MinIdx(squares)
		if metric.Measure(radius, query, sample[nearest*stride:], math.Inf(1)); metric.Radius != nil {
			radius[0] = metric.Radius(radius[0])
		}
		t.queries, t.nearest, t.radii = append(t.queries, int32(row)), append(t.nearest, int32(nearest)), append(t.radii, radius[0])
	}
	return t, nil
}

// tightestBound also returns about the share of the rows that pass it.
func (t *trial) tightestBound() (_ distance.Bound, passing float64) {
	bounds := t.Metric.Bounds
	norms, looseness := make([]float64, t.size), make([]float64, len(bounds))
	for at, query := range t.queries {
		for i, bound := range bounds {
			reach := t.radii[at]*bound.Stretch + radiusFloor
			if t.Kernels.Distances[bound.Norm](norms, t.sample[int(query)*t.Stride:][:t.Stride], t.sample); bound.Norm == kernel.L2 {
				for row, squared := range norms {
					norms[row] = math.Sqrt(squared)
				}
			}
			// The rows that pass count most, and then how short the bound on the nearest is.
			passed := floats.Count(func(norm float64) bool { return norm <= reach }, norms)
			looseness[i] += float64(passed) - norms[t.nearest[at]]/reach
		}
	}
	if i := slices.IndexFunc(bounds, func(b distance.Bound) bool { return b.Norm == kernel.L2 }); i >= 0 {
		looseness[i] *= 0.75 // its codes are the finest, above all on heavy tails
	}
	return bounds[floats.MinIdx(looseness)], floats.Min(looseness) / float64(t.size*len(t.queries))
}

// passingPowers returns the share of the rows that pass the filter by powers. Only the filter itself shows what its grid cuts off.
func (t *trial) passingPowers() float64 {
	low, high, mean := slices.Clone(t.sample[:t.Stride]), slices.Clone(t.sample[:t.Stride]), make([]float64, t.Stride)
	t.Kernels.Extend(low, high, mean, t.sample)
	floats.Scale(1/float64(t.size), mean)
	encoder, list := quantize.NewEncoder(t.View, t.NewLoader(), kernel.LMax), quantize.List{}
	if encoder.Power = t.Metric.Power; encoder.Encode(&list, points.Spread(t.Rows, t.size), mean, low, high) != nil {
		return 1
	}
	f, passed := quantize.NewFilter(t.Kernels, kernel.LMax, t.Stride, len(t.queries)), 0
	f.SetList(&list, t.sample, t.queries, nil)
	for at, radius := range t.radii {
		for from := 0; from < t.size; from += f.SpanRows {
			f.SetTile(at, 1, from)
			if f.SetRadius(0, radius); f.Run(f.SpanRows) {
				passed += len(f.Passed(0))
			}
		}
	}
	return float64(passed-len(t.queries)) / float64(t.size*len(t.queries))
}
