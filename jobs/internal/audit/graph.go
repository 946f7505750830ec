package audit

import (
	"context"
	"math"

	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// graph is the nearest neighbours of each point, where a point stands for all the rows that are equal. So
// copies cost no search, and cannot fill each other's lists.
type graph struct {
	k int
	// numbers holds each row's number, and pointOf its point.
	numbers []int64
	pointOf []int
	// members lists the rows' positions, point by point, and starts says where each point's begin.
	members, starts []int

	points   score.Reference
	options  knn.Options
	searcher *score.Searcher
	result   *knn.Result
}

func newGraph(ctx context.Context, rows score.Points, c Config) (*graph, error) {
	g := &graph{k: c.K, numbers: rows.Rows, points: score.NewReference(rows), options: c.Search}
	g.points.Named = c.Named
	all := score.NewSearcher(g.points, c.Search)
	keys, err := all.Keys()
	if err != nil {
		return nil, err
	}
	if g.points.Coding, err = all.Coding(); err != nil {
		return nil, err
	}
	if firsts := g.collapse(keys.Within); len(firsts) < rows.Len() {
		g.points = g.subset(firsts)
	}
	points := g.points.Len()
	g.options.Queries = points
	g.searcher = score.NewSearcher(g.points, g.options)
	c.Progress.Start("scoring", int64(points))
	defer c.Progress.Stop()
	g.result, err = g.searcher.SearchSelf(ctx, 0, points, max(g.k, scaleNeighbors))
	return g, err
}

// collapse gives each row its point, and returns the first row of each. Rows that may not be neighbours are never one point.
func (g *graph) collapse(within []int32) (firsts []int) {
	var codes [][]int32
	if within != nil {
		codes = append(codes, within)
	}
	firstEqual := g.points.Matrix.FirstEqual(codes...)
	g.pointOf, g.starts = bulk.Make[int](len(g.numbers)), []int{0}
	for row := range g.pointOf {
		if first := firstEqual(row); first == row || within != nil && within[row] < 0 {
			g.pointOf[row], firsts, g.starts = len(firsts), append(firsts, row), append(g.starts, 0)
		} else {
			g.pointOf[row] = g.pointOf[first]
		}
		g.starts[g.pointOf[row]]++
	}
	for point := range firsts {
		g.starts[point+1] += g.starts[point]
	}
	// Each start is now its point's end, and moves back as the rows are filled in.
	g.members = bulk.Make[int](len(g.pointOf))
	for row := len(g.pointOf) - 1; row >= 0; row-- {
		start := &g.starts[g.pointOf[row]]
		*start--
		g.members[*start] = row
	}
	return firsts
}

// subset returns some of the points, to be measured as all of them are.
func (g *graph) subset(positions []int) score.Reference {
	taken := g.points.Without(pipeline.Label).Take(positions)
	subset := score.NewReference(score.Points{Dataset: taken, Matrix: taken.Matrix()})
	subset.Coding = g.points.Coding
	return subset
}

// rowsOf returns the positions of the rows that a point stands for, in rising order.
func (g *graph) rowsOf(point int) []int { return g.members[g.starts[point]:g.starts[point+1]] }

// neighborhood is a point's k nearest points, and all that are tied with the k-th. Which of those comes first
// in the input must not matter.
type neighborhood struct {
	points    []int64
	distances []float64
}

func (n *neighborhood) read(r *knn.Result, point, k int) {
	// Counting takes about as long as listing, so it is left until a list has filled all the room.
	count := r.NeighborsWithTies(point, k, n.points[:cap(n.points)], n.distances[:cap(n.points)])
	if count == cap(n.points) {
		room := 2*r.CountWithTies(point, k) + 1
		n.points, n.distances = make([]int64, room), make([]float64, room)
		count = r.NeighborsWithTies(point, k, n.points, n.distances)
	}
	n.points, n.distances = n.points[:count], n.distances[:count]
}

const pointsAtOnce = 1024

// each calls, in parallel, a function that newWorker made with each point and its neighbourhood.
func (g *graph) each(newWorker func() func(point int, n neighborhood)) {
	parallel.Ranges(g.points.Len(), pointsAtOnce, func(lo, hi int) {
		var n neighborhood
		work := newWorker()
		for point := lo; point < hi; point++ {
			n.read(g.result, point, g.k)
			work(point, n)
		}
	})
}

// measure returns a number for each point. One with no other point for a neighbour gets ifCopied if it has
// several rows, and else NaN.
func (g *graph) measure(ifCopied float64, value func(point int, n neighborhood) float64) []float64 {
	values := bulk.Make[float64](g.points.Len())
	g.each(func() func(int, neighborhood) {
		return func(point int, n neighborhood) {
			switch {
			case len(n.points) > 0:
				values[point] = value(point, n)
			case len(g.rowsOf(point)) > 1:
				values[point] = ifCopied
			default:
				values[point] = math.NaN()
			}
		}
	})
	return values
}

func (g *graph) perRow(ofPoints []float64) []float64 { return indices.Take(ofPoints, g.pointOf) }

// nearest returns the distance from each point's rows to the nearest other row.
func (g *graph) nearest(toOtherPoint []float64) []float64 {
	distances := bulk.Make[float64](g.points.Len())
	for point, distance := range toOtherPoint {
		if len(g.rowsOf(point)) > 1 {
			distance = 0
		} else if math.IsInf(distance, 1) {
			distance = math.NaN()
		}
		distances[point] = distance
	}
	return distances
}

// kth returns the distance from each point to its k-th nearest, which is +Inf if it has no neighbour.
func (g *graph) kth(k int) []float64 {
	distances := bulk.Make[float64](g.points.Len())
	parallel.Ranges(len(distances), pointsAtOnce, func(lo, hi int) {
		for point := lo; point < hi; point++ {
			distances[point] = g.result.Kth(point, k)
		}
	})
	return distances
}

// Neighbors returns the positions of a row's nearest other rows, and their distances. With different set, equal rows
// are listed once, and the row's own copies not at all.
func (a *Audit) Neighbors(position, most int, different bool) (positions []int, distances []float64) {
	g, own := a.graph, a.graph.pointOf[position]
	add := func(rows []int, distance float64) {
		for _, row := range rows[:min(len(rows), most+1)] {
			if row != position && len(positions) < most {
				positions, distances = append(positions, row), append(distances, distance)
			}
		}
	}
	if !different {
		add(g.rowsOf(own), 0)
	}
	var n neighborhood
	n.read(g.result, own, g.k)
	for i, point := range n.points {
		rows := g.rowsOf(int(point))
		if different {
			rows = rows[:1]
		}
		add(rows, n.distances[i])
	}
	return positions, distances
}

// IsCopy reports whether a row equals an earlier one.
func (a *Audit) IsCopy(position int) bool {
	return a.graph.rowsOf(a.graph.pointOf[position])[0] != position
}
