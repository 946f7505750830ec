// Package kernel holds the inner loops of the search: a plain Go version of each that a search
// needs, faster versions in assembly, and the one place that picks between them.
//
// A point is a row of float64 values, padded with zeros to a stride that is a multiple of 4.
// Kernels trust their callers: they check no lengths, and touch nothing outside their arguments.
// Each Go kernel's comment is the contract of the others.
package kernel

//go:generate go run -C gen . -out ../kernels_amd64.s

import (
	"fmt"
	"os"
	"strings"
	"unsafe"
)

// Norm is a way to measure a difference.
type Norm int

// The norms. Kernels give L2 as a sum of squares, without the root.
const (
	L2 Norm = iota
	L1
	LMax
	norms
)

// Stride returns the length of a point that has cols values.
func Stride(cols int) int { return (cols + 3) &^ 3 }

// Set is the kernels for one kind of CPU.
type Set struct {
	Name string
	Grid Grid // the codes that Filter[L2] can take
	// Speed is about how many times as fast as on 256-bit vectors Filter and a matrix product are, for planning.
	Speed float64

	// These have the same bits as their Go versions, on which every answer depends.
	Gather    func(points []float64, src *Source, rows []int32) bool
	Distances [norms]func(out, query, points []float64)

	// Measure is Gather and then Distances, with the root taken for L2, for at least one row that
	// Gather accepts. It may scribble on out up to a multiple of 4. It is nil in a set where it would be no faster.
	Measure [norms]func(out, query []float64, src *Source, rows []int32)

	// These only feed bounds and orders, but have the same bits too, except that what rounding lost
	// may be added up in any order.
	Gaps     [norms]func(out, low, high, points []float64, ids []int32)
	Extend   func(low, high, sum, points []float64)
	Round    func(codes []byte, out []Rounding, center, points []float64, ids []int32, grid *Grid)
	RoundBox [norms]func(codes []byte, lost, low, high, points []float64, ids []int32, perStep float64) // L1 and LMax
	Compare  [norms]func(out []int32, query, codes []byte, ids []int32)                                 // L2 and L1
	Mark     func(hits []Hit, every int, limit float32) int
	List     func(lists *Lists, hits []Hit, every int)
	Cutoff   func(hits []Hit, every, k int) float32
	Insert   func(sorted []uint64, key uint64, isNew bool) (last uint64)
	Rank     func(ranks, keys *[RankKeys]int32, count int)

	// Filter may fuse products with sums.
	Filter [norms]func(hits []Hit, panels, codes []byte, probes []Probe, stride int) int
	// FilterPairs may too. It is nil in a set where it would be far slower than Filter.
	FilterPairs [norms]func(hits []Hit, panels, codes []byte, probes []PairProbe, stride int, rows []PairRows) int

	// FilterPowers is that for L1, with each difference looked up in a table before it is added. It is nil in a set
	// that has no quick way to do that.
	FilterPowers func(hits []Hit, panels, codes []byte, probes []Probe, stride int, table *PowerTable) int

	// Prefetch may start to load, for each id, the size bytes at id*size from first. It changes nothing.
	Prefetch func(first unsafe.Pointer, size int, ids []int32)

	// Rough sums, in float32 and in any order, the squared differences between query and the start
	// of each of len(out) rows of cols values. len(query) is a positive multiple of RoughCols.
	// It is nil in a set where it would be no faster than Distances.
	Rough func(out, query, rows []float32, cols int)

	// RoughPowers estimates, for each of len(out) points, the sum of the powers of its scaled differences from query.
	// An estimate is above MostRoughPowers only if that sum is above 1. scale is finite, and power from 1 to
	// HighestRoughPower. It is nil in a set that has no quick way to do that.
	RoughPowers func(out, query, points []float64, scale float64, power float32)

	// RoundInt16 writes the nearest integers to (point-center)*perStep, and returns the sum of their squares, which must be under 2^30.
	// MultiplyInt16 multiplies Int16Rows rows of such codes by a panel of Int16Cols others. The panel has codes 0 and 1 of each of
	// those, then codes 2 and 3, and so on. Both are nil in a set that has no quick way to do that.
	RoundInt16    func(codes []int16, center, point []float64, perStep float64) (squares int32)
	MultiplyInt16 func(out *Int16Products, rows, panel []int16)
}

// These are the shape of what MultiplyInt16 writes.
const (
	Int16Rows = 12
	Int16Cols = 16
)

// Int16Products is what MultiplyInt16 writes.
type Int16Products [Int16Rows][Int16Cols]int32

// These are the limits of RoughPowers.
const (
	MostRoughPowers   = 1.07
	HighestRoughPower = 64
)

// RoughCols is how many columns Rough takes at a time.
const RoughCols = 8

// plain returns the Go kernels, which other sets start from.
func plain() *Set {
	return &Set{
		Name:      "go",
		Grid:      FullGrid(0),
		Speed:     1,
		Gather:    gather,
		Distances: [norms]func(out, query, points []float64){squaredDistances, sumDistances, maxDistances},
		Gaps:      [norms]func(out, low, high, points []float64, ids []int32){L2.gaps, L1.gaps, LMax.gaps},
		Extend:    extend,
		Round:     round,
		RoundBox: [norms]func(codes []byte, lost, low, high, points []float64, ids []int32, perStep float64){
			L1: L1.roundBox, LMax: LMax.roundBox,
		},
		Filter: [norms]func(hits []Hit, panels, codes []byte, probes []Probe, stride int) int{
			filterDot, L1.filterBox, LMax.filterBox,
		},
		FilterPairs: [norms]func(hits []Hit, panels, codes []byte, probes []PairProbe, stride int, rows []PairRows) int{
			L2.filterPairs, L1.filterPairs, LMax.filterPairs,
		},
		Prefetch: func(unsafe.Pointer, int, []int32) {},
		Compare:  [norms]func(out []int32, query, codes []byte, ids []int32){L2: dots, L1: differences},
		Mark:     mark,
		List:     list,
		Cutoff:   cutoff,
		Insert:   insert,
		Rank:     rank,
	}
}

// Available returns the sets that this CPU can run, fastest first. The last is plain Go.
func Available() []*Set { return append(accelerated(), plain()) }

// Pick returns the set that KNNPIPE_KERNEL names or, by default, the fastest.
func Pick() (*Set, error) {
	want := os.Getenv("KNNPIPE_KERNEL")
	var names []string
	for _, set := range Available() {
		if want == "" || want == set.Name {
			return set, nil
		}
		names = append(names, set.Name)
	}
	return nil, fmt.Errorf("KNNPIPE_KERNEL is %q, but this CPU runs only %s", want, strings.Join(names, ", "))
}
