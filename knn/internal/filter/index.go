// Package filter searches by filter and refine. The rows are divided into lists of byte codes, as in
// an inverted file. The codes rule out most rows of a list, and the candidates that are left are
// measured exactly. A Partition decides which rows share a list, and which lists a query scans.
package filter

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/distance"
	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/projection"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Partition divides space among lists. It is safe for concurrent use.
type Partition interface {
	// Lists returns the number of lists.
	Lists() int
	// Assign writes the list of each of some consecutive points. Each list starts as the point's group under
	// Keys.Within, or else 0. An index with keys needs a partition that keeps the groups apart.
	Assign(lists []int32, points []float64)
	// Box returns the corners of a list's bounding box, which start empty and which New extends.
	Box(list int) (low, high []float64)
	// NewVisitor returns one goroutine's function that has s scan, once for each of some queries, every
	// list that may hold its neighbours, its own first. The queries are in the order of their own lists.
	NewVisitor(s *Scanner) func(queries []int32)
	// String is what the partition adds to the name of the method.
	String() string
}

// Options say what an index filters by.
type Options struct {
	Bound      distance.Bound
	Projection *projection.Projection // nil if the lists hold the points themselves
	// Scattered says that nearby queries visit different lists. Blocks are then larger, so that a list
	// still serves many queries at a time.
	Scattered bool
	// Center, if set, is a point amid the rows that lists for L2 may share. See quantize.Encoder.
	Center []float64
	// Power, if it is not 0, is that of a Minkowski distance, by which the lists filter. The Bound is then LMax.
	Power float64
}

// Index is a search.Method.
type Index struct {
	Options
	keyed
	partition Partition
	pairing   Pairing        // with no Width, a sample decides whether an exact self-join measures each pair once
	stride    int            // of the points in the lists
	whole     *quantize.Rows // the rows before their projection, if there is one
	lists     []list
	ids       []int32         // for each row of each list: a reference row or, if negative, the complement of a group's position
	homes     []int32         // the list of each reference row
	groups    []*result.Group // of duplicates
	grouped   int             // rows in those groups
}

type list struct {
	quantize.List
	first   int32 // where its ids start
	summary points.Summary
	runs    []int // if set, the rows from runs[g] to runs[g+1] all have the Keys.Apart g
}

// New returns a search method on the partition that fit makes for the rows, after any projection.
func New(ctx context.Context, reference *points.View, opts Options, fit func(*points.View) (Partition, error)) (*Index, error) {
	ix := &Index{Options: opts, keyed: newKeyed(reference)}
	rows, err := ix.project(ctx, reference, true)
	if err != nil {
		return nil, err
	}
	ix.stride, ix.whole = rows.View.Stride, rows.Whole
	if ix.partition, err = fit(rows.View); err != nil {
		return nil, err
	}
	if ix.homes, err = ix.assign(ctx, rows.View, reference); err != nil {
		return nil, err
	}
	var starts []int
	ix.ids, starts = points.SortByCode(ix.homes, ix.partition.Lists())
	return ix, ix.encode(ctx, reference, rows, starts)
}

// With returns an index on the same lists, which a partition with the same Assign visits in its own way.
func (ix *Index) With(partition Partition) *Index {
	other := *ix
	other.partition = partition
	return &other
}

// Rows returns the number of distinct rows in a list.
func (ix *Index) Rows(list int32) int { return ix.lists[list].Rows }

// gapsTo fills buffer with the distances of the points that ids name from a list's box. Only a filter for L1 needs them.
func (ix *Index) gapsTo(buffer *[]float64, kernels *kernel.Set, list int32, points []float64, ids []int32) []float64 {
	if ix.Bound.Norm != kernel.L1 {
		return nil
	}
	low, high := ix.partition.Box(int(list))
	kernels.Gaps[kernel.L1](fast.Resize(buffer, len(ids)), low, high, points, ids)
	return *buffer
}

// Duplicates returns the groups of identical rows.
func (ix *Index) Duplicates() []*result.Group { return ix.groups }

func (ix *Index) String() string {
	name := "byte filter"
	if ix.Projection != nil {
		name += " on " + ix.Projection.Name
	}
	return name + ix.partition.String()
}

func (ix *Index) project(ctx context.Context, rows *points.View, hashed bool) (projection.Rows, error) {
	if ix.Projection == nil {
		return projection.Rows{View: rows}, nil
	}
	return ix.Projection.Apply(ctx, rows, hashed)
}

// assign returns the list of each row of v, which has the rows of keys after any projection.
func (ix *Index) assign(ctx context.Context, v, keys *points.View) ([]int32, error) {
	lists := make([]int32, v.Rows)
	return lists, v.EachChunk(ctx, func(first int, chunk []float64) {
		ix.assignChunk(lists[first:][:len(chunk)/v.Stride], chunk, keys, first)
	})
}

// encode makes the lists from the rows in ix.ids, and leaves their ids there instead.
func (ix *Index) encode(ctx context.Context, reference *points.View, rows projection.Rows, starts []int) error {
	ix.lists = make([]list, ix.partition.Lists())
	groups := make([][]*result.Group, len(ix.lists))
	err := parallel.Workers(ctx, len(ix.lists), func() func(int) error {
		b := &listBuilder{ix: ix, view: rows.View, loader: rows.View.NewLoader(), mean: make([]float64, ix.stride)}
		b.encoder, b.duplicates = quantize.NewEncoder(b.view, b.loader, ix.Bound.Norm), duplicateFinder{stored: reference, hashes: rows.Hashes}
		b.encoder.Power = ix.Power
		b.encoder.Shared = ix.Center
		return func(i int) (err error) {
			ix.lists[i].first = int32(starts[i])
			low, high := ix.partition.Box(i)
			groups[i], err = b.build(&ix.lists[i], ix.ids[starts[i]:starts[i+1]], low, high)
			return err
		}
	})
	for i, own := range groups {
		if len(own) == 0 {
			continue
		}
		ids := ix.ids[starts[i]:][:ix.lists[i].Rows]
		for at, id := range ids { // groups now count from the index's first
			ids[at] = id - int32(len(ix.groups))&(id>>31)
		}
		for _, g := range own {
			ix.groups, ix.grouped = append(ix.groups, g), ix.grouped+len(g.Rows)
		}
	}
	ix.addTimelines()
	return err
}

// listBuilder is one goroutine's scratch space for making lists.
type listBuilder struct {
	ix         *Index
	view       *points.View
	loader     *points.Loader
	encoder    *quantize.Encoder
	mean       []float64
	duplicates duplicateFinder
	order      centralOrder
	sorter     points.TimeSorter
}

// build fills a list and its box from rows, and returns the groups of identical rows among them.
// It overwrites the start of rows with the list's ids, in which groups count from the list's first.
func (b *listBuilder) build(l *list, rows []int32, low, high []float64) ([]*result.Group, error) {
	clear(b.mean)
	b.duplicates.start(len(rows))
	if err := b.order.start(b.loader, b.view.Stride, rows, b.ix.times == nil); err != nil {
		return nil, err
	}
	err := b.loader.Chunks(rows, func(at int, chunk []float64) {
		b.view.Kernels.Extend(low, high, b.mean, chunk)
		b.order.add(b.view.Kernels, chunk, b.duplicates.add(rows[at:at+len(chunk)/b.view.Stride]))
	})
	if err != nil {
		return nil, err
	}
	floats.Scale(1/float64(len(rows)), b.mean)
	distinct, ids, groups := b.duplicates.collapse(rows)
	b.order.arrange(distinct, ids)
	b.ix.arrangeByKeys(l, &b.sorter, distinct, ids, groups)
	copy(rows, ids)
	return groups, b.encoder.Encode(&l.List, distinct, b.mean, low, high)
}
