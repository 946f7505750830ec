package score

import (
	"fmt"
	"iter"
	"slices"

	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// Lists is the neighbour lists of a result's queries, one after another.
type Lists struct {
	reference Reference
	result    *knn.Result
	k         int
	ties      bool
	// starts has the place of each query's list, and then the end of the last.
	starts []int
}

// Lists returns the k nearest rows of each query that was found or, with ties, also those tied with the k-th.
func (r Reference) Lists(found Found, k int, ties bool) Lists {
	l := Lists{r, found.Result, k, ties, bulk.Make[int](found.To - found.From + 1)}
	full := !ties && !r.Restricted()
	parallel.Ranges(len(l.starts)-1, 1<<12, func(lo, hi int) {
		for query := lo; query < hi; query++ {
			switch {
			case full:
				l.starts[query+1] = k
			case ties:
				l.starts[query+1] = l.result.CountWithTies(query, k)
			default:
				l.starts[query+1] = l.result.Count(query, k)
			}
		}
	})
	for query := range len(l.starts) - 1 {
		l.starts[query+1] += l.starts[query]
	}
	return l
}

// Empty counts the queries that have no neighbour.
func (l Lists) Empty() (queries int) {
	for query, end := range l.starts[1:] {
		if end == l.starts[query] {
			queries++
		}
	}
	return queries
}

// piece is a run of the lists. For each of its rows, positions has one in the reference, and queries, unless it is
// empty, one among all the queries.
type piece struct {
	rows      []int64
	queries   []int32
	ranks     []int32
	positions []int64
	distances []float64
}

// read returns the lists of queries lo to hi.
func (l Lists) read(queries *pipeline.Table, lo, hi int) (p piece) {
	n := l.starts[hi] - l.starts[lo]
	makers := []func(){ // new memory takes about as long to clear as to fill
		func() { p.rows = make([]int64, n) }, func() { p.positions = make([]int64, n) }, func() { p.distances = make([]float64, n) },
		func() { p.ranks, p.queries = make([]int32, n), make([]int32, n*min(1, len(queries.Columns))) },
	}
	parallel.Ranges(len(makers), 1+(1<<14)/max(1, n), func(from, to int) {
		for _, makeOne := range makers[from:to] {
			makeOne()
		}
	})
	parallel.Ranges(hi-lo, 1+(hi-lo)<<13/max(1, n), func(from, to int) {
		l.result.Prefetch(lo+from, lo+to)
		for query := lo + from; query < lo+to; query++ {
			own := p.slice(l.starts[query]-l.starts[lo], l.starts[query+1]-l.starts[lo])
			if l.ties {
				l.result.NeighborsWithTies(query, l.k, own.positions, own.distances)
			} else {
				l.result.Neighbors(query, own.positions, own.distances)
			}
			for i := range own.ranks {
				own.rows[i], own.ranks[i] = queries.Rows[query], int32(i+1)
			}
			for i := range own.queries {
				own.queries[i] = int32(query)
			}
		}
	})
	return p
}

func (p piece) slice(lo, hi int) piece {
	return piece{p.rows[lo:hi], p.queries[min(lo, len(p.queries)):min(hi, len(p.queries))], p.ranks[lo:hi], p.positions[lo:hi], p.distances[lo:hi]}
}

// Tables yields one or more tables of at most so many rows. They have a row for each query and neighbour, with the
// queries' columns and those that the neighbours show.
func (l Lists) Tables(queries *pipeline.Table, mostRows int) iter.Seq2[*pipeline.Table, error] {
	return func(yield func(*pipeline.Table, error) bool) {
		for lo, hi := 0, -1; hi < queries.Len(); lo = hi {
			past, _ := slices.BinarySearch(l.starts, l.starts[lo]+mostRows+1)
			hi = min(queries.Len(), max(lo+1, past-1))
			p := l.read(queries, lo, hi)
			for from, to := 0, -1; to < len(p.ranks); from = to { // one list may be longer than a table
				if to = min(len(p.ranks), from+mostRows); !yield(l.table(queries, p.slice(from, to)), nil) {
					return
				}
			}
		}
	}
}

func (l Lists) table(queries *pipeline.Table, p piece) *pipeline.Table {
	n, neighborRows := len(p.ranks), p.positions
	if !l.reference.unfiltered {
		neighborRows = make([]int64, n)
		for i, position := range p.positions {
			neighborRows[i] = l.reference.Rows[position]
		}
	}
	made := []pipeline.Column{
		pipeline.NewColumn("rank", p.ranks), pipeline.NewColumn("neighbor_row", neighborRows), pipeline.NewColumn("distance", p.distances),
	}
	theirs := taken(l.reference.shown(), "neighbor_", n, func(i int) int { return int(p.positions[i]) })
	own := taken(queries.Columns, "", n, func(i int) int { return int(p.queries[i]) })
	return Output(p.rows, own, append(made, theirs...))
}

// Ranked holds the k nearest rows of each query, with the position -1 where it has fewer.
type Ranked struct {
	k         int
	positions []int64
	distances []float64
}

// NewRanked makes room for the neighbours of so many queries.
func NewRanked(queries, k int) Ranked {
	return Ranked{k, slices.Repeat([]int64{-1}, queries*k), make([]float64, queries*k)}
}

// Fill stores the neighbours that were found.
func (r Ranked) Fill(found Found) {
	parallel.Ranges(found.To-found.From, 1+(1<<14)/r.k, func(lo, hi int) {
		for query := lo; query < hi; query++ {
			at := (found.From + query) * r.k
			found.Result.Neighbors(query, r.positions[at:][:r.k], r.distances[at:][:r.k])
		}
	})
}

// Columns returns, for each rank, columns with each query's neighbour of that rank.
func (r Ranked) Columns(reference Reference) []pipeline.Column {
	var columns []pipeline.Column
	queries := len(r.positions) / r.k
	for rank := range r.k {
		position := func(query int) int { return int(r.positions[query*r.k+rank]) }
		rows, distances, valid := make([]int64, queries), make([]float64, queries), make([]bool, queries)
		for query := range queries {
			if valid[query] = position(query) >= 0; valid[query] {
				rows[query], distances[query] = reference.Rows[position(query)], r.distances[query*r.k+rank]
			}
		}
		prefix := fmt.Sprintf("neighbor_%d_", rank+1)
		columns = append(columns, pipeline.NewNullableColumn(prefix+"row", rows, valid), pipeline.NewNullableColumn(prefix+"distance", distances, valid))
		columns = append(columns, taken(reference.shown(), prefix, queries, position)...)
	}
	return columns
}

// taken returns n rows of the columns, from the given positions and under prefixed names.
func taken(columns []pipeline.Column, prefix string, n int, position func(i int) int) []pipeline.Column {
	if len(columns) == 0 {
		return nil
	}
	columns, positions := slices.Clone(columns), make([]int, n)
	for i := range positions {
		positions[i] = position(i)
	}
	parallel.Ranges(len(columns), 1, func(i, _ int) { columns[i] = columns[i].Take(positions).Renamed(prefix + columns[i].Name) })
	return columns
}
