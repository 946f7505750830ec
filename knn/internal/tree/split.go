package tree

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// splitter chooses a tree's splits from a sample. It cuts the column of most variance at its mean,
// which, unlike the median, tends to fall between clusters and to set outliers apart.
type splitter struct {
	tree          *tree
	sample        []float64
	leafSize      float64 // the most points in a leaf, for each dimension that they spread over
	summed        bool
	leastExcess   float64 // see column
	sums, squares []float64
}

const (
	// maxDepth bounds the work on values that are spread exponentially.
	maxDepth = 96
	// varianceRows is how many rows usually choose a column.
	varianceRows = 64
	// Leaves are sized for a number of dimensions in this range.
	minLeafDimensions, maxLeafDimensions = 2.5, 256
	// Past prunedDimensions, boxes rule out next to nothing, so leaves grow faster.
	prunedDimensions = 10
	// A leaf grows past sharedDimensions only while sharedLeaves are left for threads to build.
	sharedDimensions, sharedLeaves = 48, 6
	// Sums of columns are still correlated, so they spread over fewer dimensions than they seem to.
	summedDimensions = 12
)

// grow makes the tree's nodes. Root i takes the sample's points rows[starts[i]:starts[i+1]].
// summed says that the sample's columns are sums of others.
func (t *tree) grow(sample []float64, rows []int32, starts []int, leafSize float64, summed bool) {
	s := &splitter{t, sample, leafSize, summed, t.leastExcess(sample), make([]float64, t.stride), make([]float64, t.stride)}
	offsets := make([]int, len(rows))
	for i, row := range rows {
		offsets[i] = int(row) * t.stride
	}
	if s.newNodes(len(starts) - 1); len(starts) == 2 && len(offsets)*t.stride == len(sample) {
		if t.shells = s.chooseShells(offsets); t.shells != nil {
			s.divideShells(0, offsets, len(t.shells.radii))
			return
		}
	}
	for root, end := range starts[1:] {
		s.divide(int32(root), offsets[starts[root]:end], 0)
	}
}

// leastExcess is how far, as a ratio of at least 1, the whole sample is past the dimensions in which boxes
// pay. The few points of a small node understate that. The faster the filter, the sooner it is so.
func (t *tree) leastExcess(sample []float64) float64 {
	const mostCols, paying = 64, 10 // wider rows get large leaves anyway
	if t.norm != kernel.L2 || t.stride > mostCols || t.stride < paying/2 {
		return 1
	}
	return max(1, intrinsicDimensions(t.kernels, sample, t.stride)*math.Sqrt(t.kernels.Speed)/paying)
}

func (s *splitter) newNodes(count int) (first int32) {
	t := s.tree
	t.nodes, t.firstLeaf = append(t.nodes, make([]node, count)...), append(t.firstLeaf, make([]int32, count)...)
	return int32(len(t.nodes) - count)
}

// divide grows the subtree under a node, for the sample's points at the given offsets.
func (s *splitter) divide(at int32, points []int, depth int) {
	t := s.tree
	t.firstLeaf[at] = int32(len(t.leaves))
	if col, ok := s.column(points); ok && depth < maxDepth {
		if split, below := s.partition(points, col); below > 0 && below < len(points) {
			child := s.newNodes(2)
			t.nodes[at] = node{split, int32(col), child}
			s.divide(child, points[:below], depth+1)
			s.divide(child+1, points[below:], depth+1)
			return
		}
	}
	t.nodes[at], t.leaves = node{split: math.Inf(1), child: at}, append(t.leaves, at)
}

// column returns the column to split, unless the points are few enough for a leaf. The more
// dimensions they spread over, the fewer boxes a query can skip, and the larger a leaf should be.
func (s *splitter) column(points []int) (col int, ok bool) {
	if float64(len(points)) <= max(1, s.leafSize*minLeafDimensions) {
		return 0, false
	}
	variances := s.variances(points, 1+len(points)/varianceRows)
	if floats.Max(variances) <= 0 { // a few points offer no split, but all of them may
		variances = s.variances(points, 1)
	}
	col = floats.MaxIdx(variances)
	dimensions := floats.Sum(variances) / variances[col]
	if dimensions > prunedDimensions/2 {
		dimensions = fast.Max(dimensions, s.typicalDimensions(points))
	}
	excess := max(s.leastExcess, dimensions/prunedDimensions)
	dimensions *= excess * excess
	share := float64(len(s.sample)/s.tree.stride) / sharedLeaves
	most := min(s.leafSize*maxLeafDimensions, max(share, s.leafSize*sharedDimensions))
	if s.summed {
		most = s.leafSize * summedDimensions
	}
	return col, float64(len(points)) > min(s.leafSize*dimensions, most)
}

// variances judges by every so many of the points, and does not divide by their number.
func (s *splitter) variances(points []int, every int) []float64 {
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
	return squares
}

// typicalDimensions judges by differences without squaring them, since with heavy tails a few
// values make some column's variance stand out by chance.
func (s *splitter) typicalDimensions(points []int) float64 {
	sums, every := s.sums, 1+len(points)/varianceRows
	clear(sums)
	for i := every; i < len(points); i += every {
		before := s.sample[points[i-every]:][:len(sums)]
		for j, x := range s.sample[points[i]:][:len(sums)] {
			sums[j] += math.Abs(x - before[j])
		}
	}
	ratio := floats.Norm(sums, 2) / floats.Max(sums) // NaN if these points are all the same
	return ratio * ratio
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
		below += fast.OneIf(values[point] <= split)
	}
	return split, below
}
