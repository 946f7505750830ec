package knn

import "sync"

// Merge joins the results of the same queries against different slices of the reference rows
// (see Options.FirstRow) into the result of one search for k. Each part must have been searched
// for at least k. The result keeps no Matrix or Index alive.
func Merge(k int, parts ...*Result) *Result {
	if len(parts) == 0 {
		return newResult(k, 0)
	}
	merged := newResult(k, parts[0].Len())
	for _, part := range parts {
		if part.Len() != merged.Len() || part.k < k {
			panic("knn: Merge needs results for the same queries and at least k neighbours")
		}
		merged.self = max(merged.self, part.self)
	}
	var (
		store       = recorder{result: merged, mu: new(sync.Mutex)}
		all, theirs []hit
		ids         = map[*group]int64{}
	)
	for query := range merged.Len() {
		all = all[:0]
		for _, part := range parts {
			theirs = append(theirs[:0], part.hits(query)...)
			merged.adoptGroups(theirs, part.groups, ids)
			all = mergeHits(all, theirs)
		}
		n := merged.of(query)
		n.hits = all
		all = all[:n.through(0, tiedWith(n.kth(0, k)))]
		store.record(query, all, merged.Len()-query-1)
	}
	return merged
}

// adoptGroups renumbers the hits that refer to another result's groups.
func (r *Result) adoptGroups(hits []hit, groups []*group, ids map[*group]int64) {
	for i, h := range hits {
		if h.id >= 0 {
			continue
		}
		g := groups[^h.id]
		id, known := ids[g]
		if !known {
			id = ^int64(len(r.groups))
			ids[g], r.groups = id, append(r.groups, g)
		}
		hits[i].id = id
	}
}

// mergeHits merges more into sorted, in place. Both are ordered by distance.
func mergeHits(sorted, more []hit) []hit {
	i, j := len(sorted)-1, len(more)-1
	sorted = append(sorted, more...)
	for i >= 0 && j >= 0 { // without a branch on the order, which cannot be predicted
		pair := [2]hit{more[j], sorted[i]}
		farther := oneIf(pair[1].distance > pair[0].distance)
		sorted[i+j+1] = pair[farther&1]
		i, j = i-farther, j-1+farther
	}
	copy(sorted, more[:j+1])
	return sorted
}
