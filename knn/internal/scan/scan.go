// Package scan is the search method that builds no index, and reads every row for every query.
package scan

import (
	"context"
	"math"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// blockQueries is how many queries share one pass over the rows.
const blockQueries = 32

type method struct{}

// Build suits any workload, and only checks the reference rows' values.
func Build(ctx context.Context, workload search.Workload) (search.Method, error) {
	if workload.InRange {
		return method{}, nil
	}
	plain := *workload.Reference
	plain.Metric = nil
	return method{}, plain.EachChunk(ctx, func(int, []float64) {})
}

func (method) String() string { return "scan" }

func (method) Duplicates() []*result.Group { return nil }

func (method) Search(ctx context.Context, request *search.Request) error {
	for from := 0; from < request.Queries.Rows; from += blockQueries {
		block := request.Queries.Slice(from, min(from+blockQueries, request.Queries.Rows))
		if err := searchBlock(ctx, request, block); err != nil {
			return err
		}
		request.Progress(block.Rows)
	}
	return nil
}

// searchBlock has the workers share the rows, since the queries are few.
func searchBlock(ctx context.Context, request *search.Request, block *points.View) error {
	rows := request.Reference.Rows
	parts := make([]scanner, max(1, min(parallel.Threads(ctx), rows*block.Stride>>14)))
	err := parallel.Each(ctx, len(parts), func(i int) error {
		return parts[i].scan(ctx, request, block, i*rows/len(parts), (i+1)*rows/len(parts))
	})
	if err != nil {
		return err
	}
	whole := parts[0].refiner
	for slot := range block.Rows {
		for _, part := range parts[1:] {
			if hits := part.refiner.Collector.Take(slot); len(hits) > 0 {
				whole.Collector.Add(slot, hits)
			}
		}
		whole.Store(&parts[0].queries[slot], block.Rows-slot-1)
	}
	return nil
}

// scanner measures a block of queries against a part of the rows.
type scanner struct {
	refiner *search.Refiner
	queries []search.Query
}

func (s *scanner) scan(ctx context.Context, request *search.Request, block *points.View, from, to int) error {
	s.refiner, s.queries = search.NewRefiner(request, block.Rows), make([]search.Query, block.Rows)
	err := s.refiner.Load(block, points.Consecutive[:block.Rows], func(slot int) *search.Query { return &s.queries[slot] })
	if err != nil {
		return err
	}
	step := s.float32Filter(request)
	if step == nil {
		step = func(from, to int) error { return s.refiner.RefineRange(s.queries, from, to) }
	}
	for chunk := s.refiner.Chunk(); from < to && err == nil; from += chunk {
		if err = ctx.Err(); err == nil {
			err = step(from, min(from+chunk, to))
		}
	}
	return err
}

// float32Filter returns a step that rules out float32 rows as they are stored, and refines only those
// that are left. It returns nil unless the distance is Euclidean, between unscaled rows.
func (s *scanner) float32Filter(request *search.Request) func(from, to int) error {
	src, metric, rough := &request.Reference.Source, request.Reference.Metric, request.Reference.Kernels.Rough
	if rough == nil || !metric.IsNorm || metric.Bounds[0].Norm != kernel.L2 || src.Float32 == nil || src.Shift != nil ||
		request.Refit != nil || src.Cols < 2*kernel.RoughCols || src.Cols > kernel.MaxCols {
		return nil
	}
	// Only a query's leading columns are compared: the others could only add to a distance.
	rounded, lost := make([][]float32, len(s.queries)), make([]float64, len(s.queries))
	for i, q := range s.queries {
		rounded[i] = make([]float32, src.Cols&^(kernel.RoughCols-1))
		for j, x := range q.Point[:len(rounded[i])] {
			rounded[i][j] = float32(max(-math.MaxFloat32, min(x, math.MaxFloat32)))
			lost[i] += math.Abs(x - float64(rounded[i][j]))
		}
	}
	squares, passed := make([]float32, points.MaxChunk), make([]int32, 0, points.MaxChunk)
	return func(from, to int) error {
		for i := range s.queries {
			q := &s.queries[i]
			rough(squares[:to-from], rounded[i], src.Float32[from*src.Cols:], src.Cols)
			limit, rows := float32Limit(q.Limit+lost[i], src.Cols), passed
			for at, square := range squares[:to-from] {
				if square <= limit {
					rows = append(rows, int32(from+at))
				}
			}
			if err := s.refiner.Refine(q, rows, rows); err != nil {
				return err
			}
		}
		return nil
	}
}

// float32Limit is the most that a float32 sum of cols squared differences comes to within radius.
func float32Limit(radius float64, cols int) float32 {
	const underflow = 1e-30
	limit := radius*radius*(1+float64(cols+8)*0x1p-23) + underflow
	if limit > math.MaxFloat32 {
		return float32(math.Inf(1))
	}
	return float32(limit)
}
