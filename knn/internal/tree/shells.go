package tree

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// shells divides points by their largest difference from a centre. The rows of a list for L1 or LMax share one
// grid, and with heavy tails in many columns every box has some far value that makes its grid coarse for the rest.
// The grid of a shell is as fine as its own rows allow.
type shells struct {
	center []float64
	radii  []float64 // of all shells but the outermost, rising
	roots  []int32   // the node of each shell
}

// chooseShells returns nil unless the points have heavy tails in more dimensions than cuts could set apart.
func (s *splitter) chooseShells(points []int) *shells {
	const growth, leastShells, medianRows = 1.5, 5, 65
	t := s.tree
	if t.norm == kernel.L2 || s.summed || len(points) < medianRows {
		return nil
	}
	sh, spreads, column := &shells{center: make([]float64, t.stride)}, make([]float64, t.stride), make([]float64, medianRows)
	for col := range sh.center {
		for i := range column {
			column[i] = s.sample[points[i*len(points)/medianRows]+col]
		}
		slices.Sort(column)
		sh.center[col], spreads[col] = column[medianRows/2], column[medianRows*3/4]-column[medianRows/4]
	}
	if ratio := floats.Norm(spreads, 2) / floats.Max(spreads); !(ratio*ratio > prunedDimensions/2) {
		return nil
	}
	reaches := make([]float64, len(points))
	t.kernels.Distances[kernel.LMax](reaches, sh.center, s.sample)
	slices.Sort(reaches)
	for radius := reaches[len(reaches)/3]; radius > 0 && radius < reaches[len(reaches)*31/32] && len(sh.radii) < maxShells; radius *= growth {
		sh.radii = append(sh.radii, radius)
	}
	if len(sh.radii) < leastShells {
		return nil
	}
	return sh
}

const maxShells = 16

// divideShells grows the subtree under a node for the shells up to last. Its first child holds the inner ones.
func (s *splitter) divideShells(at int32, points []int, last int) {
	t := s.tree
	if last == 0 {
		t.shells.roots = append(t.shells.roots, at)
		s.divide(at, points, 0)
		return
	}
	inner, reach := 0, []float64{0}
	for i, point := range points {
		t.kernels.Distances[kernel.LMax](reach, t.shells.center, s.sample[point:][:t.stride])
		points[i], points[inner] = points[inner], point
		inner += fast.OneIf(reach[0] <= t.shells.radii[last-1])
	}
	child := s.newNodes(2)
	t.nodes[at], t.firstLeaf[at] = node{split: math.Inf(1), child: child}, int32(len(t.leaves))
	s.divideShells(child, points[:inner], last-1)
	t.shells.roots = append(t.shells.roots, child+1)
	s.divide(child+1, points[inner:], 0)
}

// assign writes the node of each point's shell.
func (sh *shells) assign(kernels *kernel.Set, at []int32, points []float64) {
	reaches := make([]float64, len(at))
	kernels.Distances[kernel.LMax](reaches, sh.center, points)
	for i, reach := range reaches {
		shell, _ := slices.BinarySearch(sh.radii, reach)
		at[i] = sh.roots[shell]
	}
}
