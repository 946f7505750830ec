package filter

import (
	"context"
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// This file is how the filter honours keys. With Within, the partition gives each group lists of its
// own. With Before, a list is in the order of time, and a query scans only its start. Apart is left to
// the refiner, except that a partition may skip the lists whose rows all have the query's key, and a tile
// of queries with one key skips the run of such rows in a list.

// keyed is what an index holds for the reference rows' keys.
type keyed struct {
	keys      points.Keys
	withins   int       // one more than the last group
	times     []float64 // with Before, the earliest time of each of the index's ids
	timelines map[int32]*timeline
}

func newKeyed(reference *points.View) keyed {
	k := keyed{keys: reference.Keys, withins: reference.Groups()}
	if k.keys.Before != nil {
		k.times = bulk.Make[float64](reference.Rows)
	}
	return k
}

// Summary returns what the keys of a list's rows have in common.
func (ix *Index) Summary(list int) points.Summary { return ix.lists[list].summary }

// assignChunk writes the lists of a chunk of points, which are the rows of keys from first on. A row
// that can match nothing gets points.NoGroup.
func (ix *Index) assignChunk(lists []int32, chunk []float64, keys *points.View, first int) {
	clear(lists) // a new page that is read before it is written faults twice, and interrupts the other cores
	if !points.Restrict(&keys.Keys) {
		ix.partition.Assign(lists, chunk)
		return
	}
	var unmatched [points.MaxChunk]bool
	for i := range lists {
		group := keys.GroupOf(int32(first + i))
		if unmatched[i] = group == points.NoGroup || int(group) >= ix.withins; !unmatched[i] {
			lists[i] = group
		}
	}
	ix.partition.Assign(lists, chunk)
	for i := range lists {
		if unmatched[i] {
			lists[i] = points.NoGroup
		}
	}
}

// arrangeByKeys sums up the keys of a list's distinct rows and, with Before, puts them in the order of time.
func (ix *Index) arrangeByKeys(l *list, sorter *points.TimeSorter, distinct, ids []int32, groups []*result.Group) {
	if ix.times != nil {
		times := ix.times[l.first:][:len(ids)]
		for i, row := range distinct {
			times[i] = ix.keys.Before[row]
		}
		for i, id := range ids {
			if id >= 0 {
				continue
			}
			for _, row := range groups[^id].Rows {
				times[i] = min(times[i], ix.keys.Before[row])
			}
		}
		sorter.Sort(times, distinct, ids)
	} else if ix.keys.Apart != nil {
		l.runs = sortIntoRuns(ix.keys.Apart, distinct, ids)
	}
	l.summary = points.SummaryOf(ix.keys.Apart, distinct)
	if ix.times != nil && len(ids) > 0 {
		l.summary.Earliest = ix.times[l.first]
	}
}

// sortIntoRuns puts a long list's rows in the order of their keys, if those are few, as folds are, and returns where each
// key's run starts. The rows that give a query its first radius need every key, so they are sorted by themselves and stay first.
func sortIntoRuns(apart, distinct, ids []int32) (runs []int) {
	const mostKeys = 32
	if len(distinct) < 2*seedRows || slices.ContainsFunc(distinct, func(row int32) bool { return uint32(apart[row]) >= mostKeys }) {
		return nil
	}
	keys := make([]int32, len(distinct))
	for i, row := range distinct {
		keys[i] = apart[row] + mostKeys*int32(fast.OneIf(i >= seedRows))
	}
	order, runs := points.SortByCode(keys, 2*mostKeys)
	for _, values := range [][]int32{distinct, ids} {
		for i, at := range order {
			keys[i] = values[at]
		}
		copy(values, keys)
	}
	return runs[mostKeys:]
}

// sameKeyRun returns whole panels of a list's rows that have the Keys.Apart of all of some queries.
func (l *list) sameKeyRun(queries []int32, keyOf func(query int32) int32) (from, to int) {
	if l.runs == nil {
		return 0, 0
	}
	key := keyOf(queries[0])
	if uint(key) >= uint(len(l.runs)-1) || slices.ContainsFunc(queries, func(query int32) bool { return keyOf(query) != key }) {
		return 0, 0
	}
	from = fast.RoundUp(l.runs[key], kernel.PanelRows)
	return from, max(from, l.runs[key+1]/kernel.PanelRows*kernel.PanelRows)
}

// orderByTime sorts the queries of each list by time, so that those of a tile scan about as many rows.
func (ix *Index) orderByTime(ctx context.Context, b *batch) error {
	if ix.times == nil {
		return nil
	}
	return parallel.Workers(ctx, len(ix.lists), func() func(int) error {
		var sorter points.TimeSorter
		return func(list int) error {
			if queries := b.order[b.starts[list]:b.starts[list+1]]; len(queries) > kernel.Tile && ix.lists[list].Rows > seedRows {
				sorter.SortBy(queries, func(row int32) float64 { return b.queries.Keys.Before[row] })
			}
			return nil
		}
	})
}

// Group returns a query's group, which is 0 without Within.
func (s *Scanner) Group(query int32) int32 { return s.queries[query].Key.Within }

// RuleOut makes the gap NaN, which is within no reach, for each query that admits none of some rows.
func (s *Scanner) RuleOut(rows points.Summary, queries []int32, gaps []float64) {
	for at, i := range queries {
		if !s.queries[i].Key.MayAdmit(rows) {
			gaps[at] = math.NaN()
		}
	}
}

// InTimeOrder sorts queries by time, if they have one, so that those of a tile scan about as many rows.
func (s *Scanner) InTimeOrder(queries []int32, sorter *points.TimeSorter) {
	if s.ix.times != nil && len(queries) > kernel.Tile {
		sorter.SortBy(queries, func(i int32) float64 { return s.queries[i].Key.Before })
	}
}

// setEnds returns how many of the list's rows some query may take. In their own list, it finds that for each.
func (s *Scanner) setEnds(queries []int32) int {
	if s.ix.times != nil && s.list == &s.ix.lists[s.Home(queries[0])] {
		for _, i := range queries {
			s.queries[i].end = points.CountBefore(s.ix.times[s.list.first:][:s.list.Rows], s.queries[i].Key.Before)
		}
	}
	if s.list.Rows <= s.filter.SpanRows { // each tile finds its own
		return s.list.Rows
	}
	return s.endOf(queries)
}

// endOf returns how many of the list's rows some query of a tile may take, or a few more.
func (s *Scanner) endOf(tile []int32) int {
	if s.ix.times == nil {
		return s.list.Rows
	}
	latest := math.Inf(-1)
	for _, i := range tile {
		latest = fast.Max(latest, s.queries[i].Key.Before)
	}
	// Rounding up to a step takes a few loads that do not wait for each other, unlike those of a bisection.
	const steps = 12
	times, step, taken := s.ix.times[s.list.first:][:s.list.Rows], fast.RoundUp(1+s.list.Rows/steps, kernel.PanelRows), 0
	for at := 0; at < len(times); at += step {
		taken += fast.OneIf(times[at] < latest)
	}
	return min(taken*step, len(times))
}

// inTime keeps those of the rows of a span, which starts at from, that are before a query.
func (s *Scanner) inTime(q *query, rows []kernel.Scored, from int) []kernel.Scored {
	if s.ix.times == nil {
		return rows
	}
	times := s.ix.times[int(s.list.first)+from:]
	for len(rows) > 0 && times[rows[len(rows)-1].Row] >= q.Key.Before {
		rows = rows[:len(rows)-1]
	}
	return rows
}
