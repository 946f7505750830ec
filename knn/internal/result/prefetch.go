package result

import "runtime"

// Prefetch may speed up reading the neighbours of a few hundred queries, from one up to another.
func (r *Result) Prefetch(from, to int) { r.prefetch(to-from, func(i int) int { return from + i }) }

// prefetch reads the first hits of so many queries. They lie in the order in which they were found, and
// the cache misses of so short a loop overlap.
func (r *Result) prefetch(queries int, query func(i int) int) {
	const perLine, lines = 64 / hitBytes, 4 // the CPU fetches any more by itself
	var sum int64
	for i := range queries {
		hits := r.hits(query(i))
		for line := 0; line < lines && len(hits) > 0; line++ {
			sum += hits[min(line*perLine, len(hits)-1)].ID
		}
	}
	runtime.KeepAlive(sum)
}
