package kernel

import "golang.org/x/sys/cpu"

func accelerated() []*Set {
	if cpu.ARM64.HasASIMDDP {
		return []*Set{neon("dotprod", true), neon("neon", false)}
	}
	return []*Set{neon("neon", false)}
}

// neon returns the kernels for any arm64 CPU or, with sdot, for one that multiplies bytes by SDOT.
func neon(name string, sdot bool) *Set {
	set := plain()
	clear(set.FilterPairs[:])
	set.Name = name
	set.Gather = gatherNEON
	set.Distances[L2], set.Distances[L1], set.Distances[LMax] = distancesL2NEON, distancesL1NEON, distancesLMaxNEON
	set.Gaps[L2], set.Gaps[L1], set.Gaps[LMax] = gapsL2NEON, gapsL1NEON, gapsLMaxNEON
	set.Extend = extendNEON
	set.Round = roundNEON
	set.RoundBox[L1], set.RoundBox[LMax] = roundBoxL1NEON, roundBoxLMaxNEON
	set.Filter[L1], set.Filter[LMax] = filterL1NEON, filterLMaxNEON
	set.Filter[L2] = func(hits []Hit, panels, codes []byte, probes []Probe, stride int) int {
		return filterDotNEON(hits, panels, codes, probes, stride, sdot)
	}
	set.Compare[L1] = differencesNEON
	set.Compare[L2] = func(out []int32, query, codes []byte, ids []int32) { dotsNEON(out, query, codes, ids, sdot) }
	set.Mark = markNEON
	return set
}

func gatherNEON(points []float64, src *Source, rows []int32) bool

func distancesL2NEON(out, query, points []float64)
func distancesL1NEON(out, query, points []float64)
func distancesLMaxNEON(out, query, points []float64)

func gapsL2NEON(out, low, high, points []float64, ids []int32)
func gapsL1NEON(out, low, high, points []float64, ids []int32)
func gapsLMaxNEON(out, low, high, points []float64, ids []int32)

func extendNEON(low, high, sum, points []float64)

func roundNEON(codes []byte, out []Rounding, center, points []float64, ids []int32, grid *Grid)
func roundBoxL1NEON(codes []byte, lost, low, high, points []float64, ids []int32, perStep float64)
func roundBoxLMaxNEON(codes []byte, lost, low, high, points []float64, ids []int32, perStep float64)

func dotsNEON(out []int32, query, codes []byte, ids []int32, sdot bool)
func differencesNEON(out []int32, query, codes []byte, ids []int32)
func markNEON(hits []Hit, every int, limit float32) int

func filterDotNEON(hits []Hit, panels, codes []byte, probes []Probe, stride int, sdot bool) int
func filterL1NEON(hits []Hit, panels, codes []byte, probes []Probe, stride int) int
func filterLMaxNEON(hits []Hit, panels, codes []byte, probes []Probe, stride int) int
