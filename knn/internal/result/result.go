// Package result holds what a search found: for each query, hits that are rows or groups of rows.
package result

import (
	"cmp"
	"math"
	"slices"
)

// Result holds, for each query, its k nearest rows and all rows tied with the k-th, which is
// enough to answer any smaller k exactly. It is safe for concurrent use.
type Result struct {
	k      int
	lists  []list // for each query
	blocks [][]Hit
	groups []*Group
	self   int64 // query i leaves out row self+i; NoRow if it leaves out none
}

// list is where in a Result's blocks a query's hits are, nearest first. It holds no pointer for the
// garbage collector to follow.
type list struct{ block, from, count uint32 }

// NoRow is the row number of no row.
const NoRow = -1

// Tie is the relative gap within which two distances, or two vote totals, are equal.
const Tie = 1e-9

// TiedWith returns the largest value that is equal to x.
func TiedWith(x float64) float64 { return x * (1 + Tie) }

// Hit is one row, or one group of rows, at its distance from a query.
type Hit struct {
	Distance float64
	ID       int64 // a row number or, if negative, the complement of a group's position
}

// Neighborhood is one query's part of a Result.
type Neighborhood struct {
	Hits   []Hit
	Groups []*Group
	Self   int64 // the row left out, or NoRow
}

func (r *Result) hits(query int) []Hit {
	l := r.lists[query]
	return r.blocks[l.block][l.from:][:l.count:l.count]
}

// Of returns a query's part of a result.
func Of(r *Result, query int) Neighborhood {
	n := Neighborhood{Hits: r.hits(query), Groups: r.groups, Self: NoRow}
	if r.self != NoRow {
		n.Self = r.self + int64(query)
	}
	return n
}

// Size returns how many rows a hit stands for.
func (n *Neighborhood) Size(h Hit) int {
	if h.ID < 0 {
		return n.groupSize(n.Groups[^h.ID])
	}
	if h.ID == n.Self {
		return 0
	}
	return 1
}

func (n *Neighborhood) groupSize(g *Group) int {
	if g.Holds(n.Self) {
		return g.Size() - 1
	}
	return g.Size()
}

// EachRow yields the row numbers of a hit, ascending, the one left out included.
func (n *Neighborhood) EachRow(h Hit, yield func(int64) bool) {
	if h.ID >= 0 {
		yield(h.ID)
	} else {
		n.Groups[^h.ID].All(yield)
	}
}

// Kth returns the distance of the k-th row from hit number from on; of the last, if there are fewer.
func (n *Neighborhood) Kth(from, k int) float64 {
	distance := math.Inf(1)
	for _, h := range n.Hits[from:] {
		if size := n.Size(h); size > 0 {
			distance = h.Distance
			if k -= size; k <= 0 {
				break
			}
		}
	}
	return distance
}

// Through returns the position of the first hit, from hit number from on, that is beyond limit.
func (n *Neighborhood) Through(from int, limit float64) int {
	for from < len(n.Hits) && n.Hits[from].Distance <= limit {
		from++
	}
	return from
}

// K returns the number of neighbours that were searched for.
func (r *Result) K() int { return r.k }

// Len returns the number of queries.
func (r *Result) Len() int { return len(r.lists) }

// Bytes returns about how much memory the result takes, beside what it shares with an index.
func (r *Result) Bytes() int64 {
	bytes := int64(len(r.lists)) * listBytes
	for _, block := range r.blocks {
		bytes += int64(len(block)) * hitBytes
	}
	for _, g := range r.groups {
		if g.bitmap != nil {
			bytes += 8 * int64(len(g.bitmap.bits))
		}
	}
	return bytes
}

// Count returns how many neighbours a query has, up to k and the k that was searched.
func (r *Result) Count(query, k int) int {
	k = min(k, r.k)
	if hits := int(r.lists[query].count); len(r.groups) == 0 && (r.self == NoRow || hits > k) {
		return min(hits, k)
	}
	n := Of(r, query)
	return min(n.rows(), k)
}

// CountWithTies is Count with every row that is tied with the k-th.
func (r *Result) CountWithTies(query, k int) int {
	n := r.withTies(query, k)
	return n.rows()
}

func (r *Result) withTies(query, k int) Neighborhood {
	n := Of(r, query)
	if k = min(k, r.k); k < len(n.Hits) || len(r.groups) > 0 {
		n.Hits = n.Hits[:n.Through(0, TiedWith(n.Kth(0, k)))]
	}
	return n
}

func (n *Neighborhood) rows() (count int) {
	for _, h := range n.Hits {
		count += n.Size(h)
	}
	return count
}

// Nearest returns the distance from a query to its nearest row, or +Inf if there is none.
func (r *Result) Nearest(query int) float64 {
	n := Of(r, query)
	return n.Kth(0, 1)
}

// Neighbors fills rows and distances with a query's nearest rows, by distance and, among equal
// ones, by row number. It returns how many it filled: the Count for a k of
// len(rows). distances must be as long as rows.
func (r *Result) Neighbors(query int, rows []int64, distances []float64) int {
	n := Of(r, query)
	return n.list(rows[:min(len(rows), r.k)], distances)
}

// NeighborsWithTies is Neighbors for the k nearest rows and all rows tied with the k-th. It fills
// the least of len(rows) and CountWithTies.
func (r *Result) NeighborsWithTies(query, k int, rows []int64, distances []float64) int {
	n := r.withTies(query, k)
	return n.list(rows, distances)
}

func (n *Neighborhood) list(rows []int64, distances []float64) int {
	want, filled := len(rows), 0
	for at := 0; at < len(n.Hits) && filled < want; at++ {
		h := n.Hits[at]
		if h.ID < 0 || at+1 < len(n.Hits) && n.Hits[at+1].Distance <= TiedWith(h.Distance) {
			n.Hits = n.Hits[at:]
			return filled + n.listWithTies(rows[filled:want], distances[filled:])
		}
		if h.ID != n.Self {
			rows[filled], distances[filled] = h.ID, h.Distance
			filled++
		}
	}
	return filled
}

// listWithTies is Neighbors for hits among which there may be groups and ties.
func (n *Neighborhood) listWithTies(rows []int64, distances []float64) int {
	want, filled := len(rows), 0
	var scratch [24]Hit
	tied := scratch[:0]
	for at := 0; at < len(n.Hits) && filled < want; {
		h := n.Hits[at]
		if n.Size(h) == 0 {
			at++
			continue
		}
		end := n.Through(at+1, TiedWith(h.Distance))
		if end == at+1 && h.ID >= 0 {
			rows[filled], distances[filled] = h.ID, h.Distance
			filled++
		} else {
			tied = n.lowestRows(tied[:0], n.Hits[at:end], want-filled)
			for _, h := range tied {
				rows[filled], distances[filled] = h.ID, h.Distance
				filled++
			}
		}
		at = end
	}
	return filled
}

// lowestRows returns in dst the count lowest row numbers among hits, ascending, one to a hit.
func (n *Neighborhood) lowestRows(dst, hits []Hit, count int) []Hit {
	ceiling := int64(math.MaxInt64)
	for _, h := range hits {
		if h.ID < 0 {
			full := len(dst) + count
			for row := range n.Groups[^h.ID].All {
				if row >= ceiling || len(dst) == full {
					break
				}
				if row != n.Self {
					dst = append(dst, Hit{h.Distance, row})
				}
			}
		} else if h.ID < ceiling && h.ID != n.Self {
			dst = append(dst, h)
		}
		if len(dst) > 2*count+16 {
			sortByID(dst)
			dst, ceiling = dst[:count], dst[count-1].ID
		}
	}
	sortByID(dst)
	return dst[:min(count, len(dst))]
}

// sortByID spares the usual few ties the library's calls of a function.
func sortByID(hits []Hit) {
	if len(hits) > 16 {
		slices.SortFunc(hits, func(a, b Hit) int { return cmp.Compare(a.ID, b.ID) })
		return
	}
	for i, h := range hits {
		for ; i > 0 && h.ID < hits[i-1].ID; i-- {
			hits[i] = hits[i-1]
		}
		hits[i] = h
	}
}

// Without leaves reference row firstRow+i out of query i's neighbours, which turns a search for
// k+1 in which the queries were those rows into a result for k. r itself is unchanged.
func (r *Result) Without(firstRow int) *Result { return LeaveOut(r, firstRow, r.k-1) }

// LeaveOut is Without for a result that holds k other rows for each query.
func LeaveOut(r *Result, firstRow, k int) *Result {
	if r.self != NoRow {
		panic("knn: the result already leaves a row out")
	}
	return &Result{k: k, lists: r.lists, blocks: r.blocks, groups: r.groups, self: int64(firstRow)}
}
