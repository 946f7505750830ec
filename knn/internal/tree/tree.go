// Package tree is the exact search method: a k-d tree whose leaves are the lists of a byte filter.
// Where the boxes of its nodes rule out no leaf, it amounts to a blocked scan of the codes.
package tree

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/filter"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/search"
)

const (
	// scanQueries is how many scans cost as much as building a tree.
	scanQueries = 32
	// usualLeafRows for each dimension balances entering a leaf against filtering it.
	usualLeafRows = 80
	// samplesPerLeaf is how many sampled rows stand for the smallest full leaf when splits are chosen.
	samplesPerLeaf = 12
)

// Suits is false if there are too few queries to pay for a tree, or the rows are too wide for the filter.
func Suits(workload search.Workload) bool {
	reference := workload.Reference
	return reference.Rows > 0 && reference.Cols <= kernel.MaxCols && (workload.Queries > scanQueries || reference.Metric.Costly)
}

// Build returns a tree, if one suits the workload.
func Build(ctx context.Context, workload search.Workload) (search.Method, error) {
	if !Suits(workload) {
		return nil, nil
	}
	// A query that meets only a share of the rows pays for only that share of a projection.
	workload.Queries = max(1, int(float64(workload.Queries)*(1-workload.Excluded)))
	opts, err := filter.Choose(ctx, workload)
	if err != nil {
		return nil, err
	}
	return New(ctx, workload.Reference, opts, usualLeafRows)
}

// New returns a tree whose leaves have up to about leafRows rows for each dimension that they spread over.
// With Keys.Within, it has a root for each group.
func New(ctx context.Context, reference *points.View, opts filter.Options, leafRows int) (search.Method, error) {
	t := &tree{kernels: reference.Kernels, norm: opts.Bound.Norm}
	method, err := filter.New(ctx, reference, opts, func(rows *points.View) (filter.Partition, error) {
		sample, err := rows.Sample(ctx, max(1, rows.Rows*samplesPerLeaf/(leafRows*int(2*minLeafDimensions)/2)))
		if err != nil {
			return nil, err
		}
		t.stride = rows.Stride
		groups := points.Spread(rows.Rows, len(sample)/t.stride)
		for i, row := range groups {
			groups[i] = reference.GroupOf(row)
		}
		sampled, starts := points.SortByCode(groups, reference.Groups())
		t.grow(sample, sampled, starts, float64(len(sample)/t.stride*leafRows)/float64(rows.Rows), opts.Projection != nil && t.norm == kernel.L1)
		inf := slices.Repeat([]float64{math.Inf(1)}, t.stride)
		t.boxes = slices.Repeat(append(inf, slices.Repeat([]float64{math.Inf(-1)}, t.stride)...), len(t.nodes))
		return t, nil
	})
	if err != nil {
		return nil, err
	}
	t.boundNodes()
	if keys := reference.Keys; keys.Before != nil || keys.Apart != nil {
		t.summarize(method)
	}
	return method, nil
}

// tree is a filter.Partition.
type tree struct {
	kernels   *kernel.Set
	norm      kernel.Norm
	stride    int
	nodes     []node           // the roots first, in the order of their groups, and children after their parent
	firstLeaf []int32          // under each node
	boxes     []float64        // for each node, the low and the high corner
	leaves    []int32          // the node of each
	summaries []points.Summary // for each node; nil unless keys can rule one out
	shells    *shells          // nil unless the first nodes divide the rows by their distance from a centre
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

func (t *tree) Lists() int { return len(t.leaves) }

func (t *tree) Box(leaf int) (low, high []float64) { return t.box(t.leaves[leaf]) }

func (t *tree) String() string {
	if len(t.leaves) == 1 {
		return ""
	}
	return fmt.Sprintf(" in a tree of %d leaves", len(t.leaves))
}

// Assign takes all the points down from their roots a level at a time, without branches, so that their loads overlap.
func (t *tree) Assign(at []int32, points []float64) {
	if t.shells != nil {
		t.shells.assign(t.kernels, at, points)
	}
	nodes, stride := t.nodes, t.stride
	for moved := int32(1); moved != 0; {
		moved = 0
		first := 0
		for i, from := range at {
			n := &nodes[from]
			to := n.child + int32(fast.OneIf(points[first+int(n.col)] > n.split))
			at[i], moved, first = to, moved|(to^from), first+stride
		}
	}
	for i, leaf := range at {
		at[i] = t.firstLeaf[leaf]
	}
}

func (t *tree) summarize(index *filter.Index) {
	t.summaries = make([]points.Summary, len(t.nodes))
	for at, n := range slices.Backward(t.nodes) {
		if t.isLeaf(int32(at)) {
			t.summaries[at] = index.Summary(int(t.firstLeaf[at]))
		} else {
			t.summaries[at] = t.summaries[n.child].Join(t.summaries[n.child+1])
		}
	}
}

// boundNodes extends the box of every inner node around those of its children.
func (t *tree) boundNodes() {
	unused := make([]float64, t.stride)
	for at, n := range slices.Backward(t.nodes) {
		if !t.isLeaf(int32(at)) {
			low, high := t.box(int32(at))
			t.kernels.Extend(low, high, unused, t.boxes[2*int(n.child)*t.stride:][:4*t.stride])
		}
	}
}
