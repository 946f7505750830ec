package knn

import (
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// tree divides the reference rows into leaves, each with a box around it and byte codes of its
// own. Where boxes rule out most leaves it is a k-d tree, and where they rule out none, a blocked scan.
type tree struct {
	kernels    *kernel.Set
	projection *projection // from the reference's points to the tree's, or nil if they are the same
	sketch     *sketch     // of the reference rows, if there is a projection
	stride     int
	norm       kernel.Norm
	stretch    float64 // the norm between the tree's points is at most this times their distance

	nodes     []node    // the root first, and children after their parent
	firstLeaf []int32   // under each node
	boxes     []float64 // for each node, the low and the high corner
	leaves    []leaf
	ids       []int32 // for each slot of a panel: a reference row or, if negative, the complement of a group of them
	groups    []*group
}

// node is small, since every row passes a score of them on the way to its leaf.
type node struct {
	split float64 // a point above this in column col belongs to the second child; +Inf in a leaf
	col   int32
	child int32 // the first, which the second follows; a leaf is its own
}

func (t *tree) isLeaf(at int32) bool { return t.nodes[at].child == at }

func (t *tree) box(at int32) (low, high []float64) {
	box := t.boxes[2*int(at)*t.stride:]
	return box[:t.stride], box[t.stride : 2*t.stride]
}

// samplesPerLeaf is how many sampled rows stand for the smallest full leaf when splits are chosen.
const samplesPerLeaf = 12

// newTree builds leaves of up to about leafRows rows for each dimension that they spread over.
func newTree(c crew, reference *view, norm kernel.Norm, p *projection, leafRows int) (*tree, error) {
	t := &tree{kernels: reference.kernels, projection: p, norm: norm, stretch: reference.distance.stretch(norm, reference.Cols())}
	points, err := t.place(c, reference, true)
	if err != nil {
		return nil, err
	}
	t.stride, t.sketch = points.stride(), points.sketch
	sample, err := points.sample(max(1, points.rows*samplesPerLeaf/(leafRows*int(2*minLeafDimensions)/2)))
	if err != nil {
		return nil, err
	}
	newSplitter(t, sample, float64(len(sample)/t.stride*leafRows)/float64(points.rows)).grow()
	rows, starts, err := t.sortByLeaf(c, points.view)
	if err != nil {
		return nil, err
	}
	return t, t.fill(c, points, &reference.Matrix, rows, starts)
}

// placed is rows as the tree sees them.
type placed struct {
	*view
	// These are nil without a projection, whose pass over the stored rows spares them another.
	sketch *sketch
	hashes []uint64 // of reference rows only
}

func (t *tree) place(c crew, rows *view, hashed bool) (placed, error) {
	if t.projection == nil {
		return placed{view: rows}, nil
	}
	return t.projection.apply(c, rows, hashed)
}

// sortByLeaf returns the rows of v in the order of their leaves, and ascending within one.
// Those of leaf i are rows[starts[i]:starts[i+1]].
func (t *tree) sortByLeaf(c crew, v *view) (rows []int32, starts []int, err error) {
	leaves := make([]int32, v.rows)
	err = v.eachChunk(c, func() func(int, []float64) {
		return func(first int, points []float64) { t.route(leaves[first:][:len(points)/t.stride], points) }
	})
	if err != nil {
		return nil, nil, err
	}
	starts = make([]int, len(t.leaves)+2)
	for _, leaf := range leaves {
		starts[leaf+2]++
	}
	for i := range starts[1:] {
		starts[i+1] += starts[i]
	}
	rows = make([]int32, v.rows)
	for row, leaf := range leaves {
		rows[starts[leaf+1]] = int32(row)
		starts[leaf+1]++
	}
	return rows, starts[:len(t.leaves)+1], nil
}

// route finds each point's leaf. All the points go down a level together, without branches,
// so that their loads overlap.
func (t *tree) route(at []int32, points []float64) {
	nodes, stride := t.nodes, t.stride
	clear(at)
	for moved := int32(1); moved != 0; {
		moved = 0
		first := 0
		for i, from := range at {
			n := &nodes[from]
			to := n.child + int32(oneIf(points[first+int(n.col)] > n.split))
			at[i], moved, first = to, moved|(to^from), first+stride
		}
	}
	for i, leaf := range at {
		at[i] = t.firstLeaf[leaf]
	}
}

// fill packs the leaves, and then puts a box around every node.
func (t *tree) fill(c crew, points placed, stored *Matrix, rows []int32, starts []int) error {
	t.ids = rows
	for i := range t.leaves {
		t.leaves[i].first, t.leaves[i].end = int32(starts[i]), int32(starts[i+1])
	}
	t.boxes = make([]float64, 2*len(t.nodes)*t.stride)
	groups := make([][]*group, len(t.leaves))
	err := c.each(len(t.nodes), func() func(int) error {
		p := newPacker(t, points, stored)
		return func(at int) (err error) {
			if i := t.firstLeaf[at]; t.isLeaf(int32(at)) {
				groups[i], err = p.pack(int32(at))
			}
			return err
		}
	})
	for i, own := range groups {
		if l := &t.leaves[i]; len(own) > 0 {
			for at, id := range t.ids[l.first:l.end] {
				t.ids[int(l.first)+at] = id - int32(len(t.groups))&(id>>31)
			}
			t.groups = append(t.groups, own...)
		}
	}
	unused := make([]float64, t.stride)
	for at, n := range slices.Backward(t.nodes) {
		if !t.isLeaf(int32(at)) {
			low, high := t.emptyBox(int32(at))
			for _, child := range [2]int32{n.child, n.child + 1} {
				corners, _ := t.box(child)
				t.kernels.Extend(low, high, unused, corners[:2*t.stride])
			}
		}
	}
	return err
}

func (t *tree) emptyBox(at int32) (low, high []float64) {
	low, high = t.box(at)
	for j := range low {
		low[j], high[j] = math.Inf(1), math.Inf(-1)
	}
	return low, high
}
