package knn

import (
	"cmp"
	"math"
	"slices"
	"sync"
)

// Result holds, for each query, its k nearest rows and all rows tied with the k-th, which is
// enough to answer any smaller k exactly. It is safe for concurrent use.
type Result struct {
	k      int
	lists  []list // for each query
	blocks [][]hit
	groups []*group
	self   int64 // query i leaves out row self+i; noRow if it leaves out none
}

// list is where in a Result's blocks a query's hits are, nearest first. It holds no pointer for the
// collector to follow.
type list struct{ block, from, count uint32 }

const noRow = -1

// hit is one row, or one group of rows, at its distance from a query.
type hit struct {
	distance float64
	id       int64 // a row number or, if negative, the complement of a group's position
}

// neighborhood is one query's part of a Result.
type neighborhood struct {
	hits   []hit
	groups []*group
	self   int64 // the row left out, or noRow
}

func newResult(k, queries int) *Result {
	return &Result{k: k, lists: make([]list, queries), blocks: [][]hit{nil}, self: noRow}
}

func (r *Result) hits(query int) []hit {
	l := r.lists[query]
	return r.blocks[l.block][l.from:][:l.count:l.count]
}

func (r *Result) of(query int) neighborhood {
	n := neighborhood{hits: r.hits(query), groups: r.groups, self: noRow}
	if r.self != noRow {
		n.self = r.self + int64(query)
	}
	return n
}

// size returns how many rows a hit stands for.
func (n *neighborhood) size(h hit) int {
	if h.id < 0 {
		return n.groupSize(n.groups[^h.id])
	}
	if h.id == n.self {
		return 0
	}
	return 1
}

func (n *neighborhood) groupSize(g *group) int {
	if g.holds(n.self) {
		return g.size() - 1
	}
	return g.size()
}

// eachRow yields the row numbers of a hit, ascending, the one left out included.
func (n *neighborhood) eachRow(h hit, yield func(int64) bool) {
	if h.id >= 0 {
		yield(h.id)
	} else {
		n.groups[^h.id].all(yield)
	}
}

// kth returns the distance of the k-th row from hit number from on; of the last, if there are fewer.
func (n *neighborhood) kth(from, k int) float64 {
	distance := math.Inf(1)
	for _, h := range n.hits[from:] {
		if size := n.size(h); size > 0 {
			distance = h.distance
			if k -= size; k <= 0 {
				break
			}
		}
	}
	return distance
}

// through returns the position of the first hit, from hit number from on, that is beyond limit.
func (n *neighborhood) through(from int, limit float64) int {
	for from < len(n.hits) && n.hits[from].distance <= limit {
		from++
	}
	return from
}

// Len returns the number of queries.
func (r *Result) Len() int { return len(r.lists) }

// Nearest returns the distance from a query to its nearest row, or +Inf if there is none.
func (r *Result) Nearest(query int) float64 {
	n := r.of(query)
	return n.kth(0, 1)
}

// Neighbors fills rows and distances with a query's nearest rows, by distance and, among equal
// ones, by row number. It returns how many it filled: the least of len(rows), the k that was
// searched and the number of reference rows. distances must be as long as rows.
func (r *Result) Neighbors(query int, rows []int64, distances []float64) int {
	n := r.of(query)
	want, filled := min(len(rows), r.k), 0
	for at := 0; at < len(n.hits) && filled < want; at++ {
		h := n.hits[at]
		if h.id < 0 || at+1 < len(n.hits) && n.hits[at+1].distance <= tiedWith(h.distance) {
			n.hits = n.hits[at:]
			return filled + n.listWithTies(rows[filled:want], distances[filled:])
		}
		if h.id != n.self {
			rows[filled], distances[filled] = h.id, h.distance
			filled++
		}
	}
	return filled
}

// listWithTies is Neighbors for hits among which there may be groups and ties.
func (n *neighborhood) listWithTies(rows []int64, distances []float64) int {
	want, filled := len(rows), 0
	var scratch [24]hit
	tied := scratch[:0]
	for at := 0; at < len(n.hits) && filled < want; {
		h := n.hits[at]
		if n.size(h) == 0 {
			at++
			continue
		}
		end := n.through(at+1, tiedWith(h.distance))
		if end == at+1 && h.id >= 0 {
			rows[filled], distances[filled] = h.id, h.distance
			filled++
		} else {
			tied = n.lowestRows(tied[:0], n.hits[at:end], want-filled)
			for _, h := range tied {
				rows[filled], distances[filled] = h.id, h.distance
				filled++
			}
		}
		at = end
	}
	return filled
}

// lowestRows returns in dst the count lowest row numbers among hits, ascending, one to a hit.
func (n *neighborhood) lowestRows(dst, hits []hit, count int) []hit {
	ceiling := int64(math.MaxInt64)
	for _, h := range hits {
		if h.id < 0 {
			full := len(dst) + count
			for row := range n.groups[^h.id].all {
				if row >= ceiling || len(dst) == full {
					break
				}
				if row != n.self {
					dst = append(dst, hit{h.distance, row})
				}
			}
		} else if h.id < ceiling && h.id != n.self {
			dst = append(dst, h)
		}
		if len(dst) > 2*count+16 {
			sortByID(dst)
			dst, ceiling = dst[:count], dst[count-1].id
		}
	}
	sortByID(dst)
	return dst[:min(count, len(dst))]
}

// sortByID spares the usual few ties the library's calls of a function.
func sortByID(hits []hit) {
	if len(hits) > 16 {
		slices.SortFunc(hits, func(a, b hit) int { return cmp.Compare(a.id, b.id) })
		return
	}
	for i, h := range hits {
		for ; i > 0 && h.id < hits[i-1].id; i-- {
			hits[i] = hits[i-1]
		}
		hits[i] = h
	}
}

// Without leaves reference row firstRow+i out of query i's neighbours, which turns a search for
// k+1 in which the queries were those rows into a result for k. r itself is unchanged.
func (r *Result) Without(firstRow int) *Result {
	if r.self != noRow {
		panic("knn: the result already leaves a row out")
	}
	return &Result{k: r.k - 1, lists: r.lists, blocks: r.blocks, groups: r.groups, self: int64(firstRow)}
}

// recorder is one goroutine's way to store hits in a Result that is being made.
type recorder struct {
	result *Result
	mu     *sync.Mutex // guards its blocks
	number uint32
	block  []hit
}

// record copies a query's hits; more is how many lists like it are still to come.
func (r *recorder) record(query int, hits []hit, more int) {
	if len(hits) > cap(r.block)-len(r.block) {
		r.block = make([]hit, 0, len(hits)+min(len(hits)*more, 1<<14))
		r.mu.Lock()
		r.number, r.result.blocks = uint32(len(r.result.blocks)), append(r.result.blocks, r.block[:cap(r.block)])
		r.mu.Unlock()
	}
	r.result.lists[query] = list{r.number, uint32(len(r.block)), uint32(len(hits))}
	r.block = append(r.block, hits...)
}
