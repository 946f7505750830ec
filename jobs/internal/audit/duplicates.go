package audit

import (
	"context"

	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/pipeline/indices"
)

// tied is the factor within which the search takes two distances to be equal.
const tied = 1 + 1e-9

// Near reports whether rows at a distance are near-duplicates.
func Near(distance, radius float64) bool { return distance <= radius*tied }

// duplicateGroups returns, for each row, the position of the lowest-numbered row among those that are joined
// to it by steps of at most the radius, or -1 if there are none.
func (g *graph) duplicateGroups(ctx context.Context, nearest []float64, radius float64) ([]int, error) {
	component, err := g.components(ctx, nearest, radius)
	if err != nil {
		return nil, err
	}
	sizes, lowest := make([]int32, len(component)), make([]int, len(component))
	groups := indices.Take(component, g.pointOf)
	for row, c := range groups {
		if sizes[c]++; sizes[c] == 1 || g.numbers[row] < g.numbers[lowest[c]] {
			lowest[c] = row
		}
	}
	for row, c := range groups {
		if groups[row] = lowest[c]; sizes[c] == 1 {
			groups[row] = -1
		}
	}
	return groups, nil
}

// components names each point's component by one of its points. The lists cannot tell, as a component may be larger than
// k, but they show which points have a near neighbour. Those are usually few, and only they are searched again.
func (g *graph) components(ctx context.Context, nearest []float64, radius float64) ([]int, error) {
	component := indices.Range(g.points.Len())
	near := indices.Where(len(component), func(point int) bool { return Near(nearest[point], radius) })
	if len(near) == 0 {
		return component, nil
	}
	options := g.options
	options.Queries, options.Progress, options.Recall = len(near), nil, 1
	index, err := score.NewSearcher(g.subset(near), options).Index(ctx)
	if err != nil {
		return nil, err
	}
	lowest, err := index.Components(ctx, radius)
	for i, first := range lowest {
		component[near[i]] = near[first]
	}
	return component, err
}

// Leak is a test row that has a near-duplicate in the input. Both are given by position.
type Leak struct {
	Test, Neighbor int
	Distance       float64
}

// FindLeaks finds the test rows that have a near-duplicate. They must have been through the input's stages.
func (a *Audit) FindLeaks(ctx context.Context, test score.Points) error {
	defer a.Watch.Start("search")()
	a.Progress.Start("scoring", int64(test.Len()))
	defer a.Progress.Stop()
	result, err := a.graph.searcher.Search(ctx, test, score.NoGroup, 1)
	if err != nil {
		return err
	}
	a.Test = &test
	point, distance := make([]int64, 1), make([]float64, 1)
	for row := range test.Len() {
		if result.Neighbors(row, point, distance) == 1 && Near(distance[0], a.Radius) {
			a.Leaks = append(a.Leaks, Leak{row, a.graph.rowsOf(int(point[0]))[0], distance[0]})
		}
	}
	return nil
}
