package knn

import (
	"gonum.org/v1/gonum/floats"
)

// splitter chooses a tree's splits from a sample. It cuts the column of most variance at its mean,
// which, unlike the median, tends to fall between clusters and to set outliers apart.
type splitter struct {
	tree          *tree
	sample        []float64
	leafSize      int
	sums, squares []float64
}

const (
	// maxDepth bounds the work on values that are spread exponentially.
	maxDepth = 96
	// varianceRows is how many rows usually choose a column.
	varianceRows = 64
)

func newSplitter(t *tree, sample []float64, leafSize int) *splitter {
	return &splitter{t, sample, max(leafSize, 1), make([]float64, t.stride), make([]float64, t.stride)}
}

func (s *splitter) grow() {
	offsets := make([]int, len(s.sample)/s.tree.stride)
	for i := range offsets {
		offsets[i] = i * s.tree.stride
	}
	s.add(offsets, 0)
}

// add appends the subtree for the sample's points at the given offsets, and returns its root.
func (s *splitter) add(points []int, depth int) int32 {
	t := s.tree
	at := int32(len(t.nodes))
	t.nodes = append(t.nodes, node{firstLeaf: int32(len(t.leaves)), child: [2]int32{at, at}})
	if len(points) > s.leafSize && depth < maxDepth {
		// If a few points offer no split, all of them may.
		for _, every := range []int{1 + len(points)/varianceRows, 1} {
			col := s.widestColumn(points, every)
			if split, below := s.partition(points, col); below > 0 && below < len(points) {
				children := [2]int32{s.add(points[:below], depth+1), s.add(points[below:], depth+1)}
				n := &t.nodes[at]
				n.col, n.split, n.child = int32(col), split, children
				return at
			}
		}
	}
	t.leaves = append(t.leaves, leaf{})
	return at
}

// widestColumn judges by every so many of the points.
func (s *splitter) widestColumn(points []int, every int) int {
	sums, squares := s.sums, s.squares[:len(s.sums)]
	clear(sums)
	clear(squares)
	first, count := s.sample[points[0]:][:len(sums)], 0.0
	for i := 0; i < len(points); i += every {
		for j, x := range s.sample[points[i]:][:len(sums)] {
			x -= first[j] // so that an offset does not cancel the variance
			sums[j] += x
			squares[j] += x * x
		}
		count++
	}
	for j, sum := range sums {
		squares[j] -= sum * (sum / count)
	}
	return floats.MaxIdx(squares)
}

// partition moves to the front the points that are not above the column's mean.
func (s *splitter) partition(points []int, col int) (split float64, below int) {
	values := s.sample[col:]
	first, sum := values[points[0]], 0.0
	for _, point := range points {
		sum += values[point] - first
	}
	split = first + sum/float64(len(points))
	for i, point := range points {
		points[i], points[below] = points[below], point
		below += oneIf(values[point] <= split)
	}
	return split, below
}
