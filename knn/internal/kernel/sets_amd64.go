package kernel

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

func accelerated() []*Set {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VNNI {
		return []*Set{avx512(), avx2()}
	}
	return []*Set{avx2()}
}

func avx2() *Set {
	set := plain()
	set.Name = "avx2"
	// VPMADDUBSW saturates past 2 x 180 x 90, and a lane's sum is kept in 16 bits, which hold
	// 181 x 181. Rounding adds at most 4 to the length of a lane's 64 codes.
	set.Grid = Grid{Largest: 90, LaneLength: 177, Offset: 90}
	set.Gather = gatherAVX2
	set.Distances[L2], set.Distances[L1], set.Distances[LMax] = distancesL2AVX2, distancesL1AVX2, distancesLMaxAVX2
	set.Measure[L2], set.Measure[L1], set.Measure[LMax] = measureL2AVX2, measureL1AVX2, measureLMaxAVX2
	set.Gaps[L2], set.Gaps[L1], set.Gaps[LMax] = gapsL2AVX2, gapsL1AVX2, gapsLMaxAVX2
	set.Extend = extendAVX2
	set.Round = roundAVX2
	set.RoundBox[L1], set.RoundBox[LMax] = roundBoxL1AVX2, roundBoxLMaxAVX2
	set.Filter[L2], set.Filter[L1], set.Filter[LMax] = filterDotAVX2, filterL1AVX2, filterLMaxAVX2
	set.Compare[L2], set.Compare[L1] = dotsAVX2, differencesAVX2
	set.Mark, set.List, set.Cutoff, set.Rank = markAVX2, listAVX2, cutoffAVX2, rankAVX2
	set.FilterPairs[L2], set.FilterPairs[L1], set.FilterPairs[LMax] = filterPairsDotAVX2, filterPairsL1AVX2, filterPairsLMaxAVX2
	set.Insert = insertAVX2
	set.RoundInt16, set.MultiplyInt16 = roundInt16AVX2, multiplyInt16AVX2
	set.Prefetch, set.Rough, set.RoughPowers = prefetch, roughAVX2, roughPowersAVX2
	return set
}

func avx512() *Set {
	set := avx2()
	set.Name = "avx512"
	set.Grid = FullGrid(128)
	set.Filter[L2], set.Filter[L1] = filterDotVNNI, filterL1AVX512
	set.Compare[L2], set.Compare[L1] = dotsVNNI, differencesAVX512
	set.Round, set.RoundBox[L1], set.RoundBox[LMax] = roundAVX512, roundBoxL1AVX512, roundBoxLMaxAVX512
	set.FilterPairs[L2], set.FilterPairs[L1] = filterPairsDotVNNI, filterPairsL1AVX512
	set.Mark, set.Cutoff = markAVX512, cutoffAVX512
	set.Insert, set.MultiplyInt16 = insertAVX512, multiplyInt16VNNI
	if cpu.X86.HasAVX512VBMI {
		set.FilterPowers = filterPowersVBMI
	}
	set.Speed = 2
	return set
}

func gatherAVX2(points []float64, src *Source, rows []int32) bool

func distancesL2AVX2(out, query, points []float64)
func distancesL1AVX2(out, query, points []float64)
func distancesLMaxAVX2(out, query, points []float64)

func measureL2AVX2(out, query []float64, src *Source, rows []int32)
func measureL1AVX2(out, query []float64, src *Source, rows []int32)
func measureLMaxAVX2(out, query []float64, src *Source, rows []int32)

func gapsL2AVX2(out, low, high, points []float64, ids []int32)
func gapsL1AVX2(out, low, high, points []float64, ids []int32)
func gapsLMaxAVX2(out, low, high, points []float64, ids []int32)

func roughAVX2(out, query, rows []float32, cols int)
func roughPowersAVX2(out, query, points []float64, scale float64, power float32)

func extendAVX2(low, high, sum, points []float64)

func roundAVX2(codes []byte, out []Rounding, center, points []float64, ids []int32, grid *Grid)
func roundBoxL1AVX2(codes []byte, lost, low, high, points []float64, ids []int32, perStep float64)
func roundBoxLMaxAVX2(codes []byte, lost, low, high, points []float64, ids []int32, perStep float64)

func roundInt16AVX2(codes []int16, center, point []float64, perStep float64) (squares int32)
func multiplyInt16AVX2(out *Int16Products, rows, panel []int16)
func multiplyInt16VNNI(out *Int16Products, rows, panel []int16)

func dotsAVX2(out []int32, query, codes []byte, ids []int32)
func differencesAVX2(out []int32, query, codes []byte, ids []int32)
func markAVX2(hits []Hit, every int, limit float32) int
func listAVX2(lists *Lists, hits []Hit, every int)
func cutoffAVX2(hits []Hit, every, k int) float32
func rankAVX2(ranks, keys *[RankKeys]int32, count int)

func filterDotAVX2(hits []Hit, panels, codes []byte, probes []Probe, stride int) int
func filterL1AVX2(hits []Hit, panels, codes []byte, probes []Probe, stride int) int
func filterLMaxAVX2(hits []Hit, panels, codes []byte, probes []Probe, stride int) int

func filterPairsDotAVX2(hits []Hit, panels, codes []byte, probes []PairProbe, stride int, rows []PairRows) int
func filterPairsL1AVX2(hits []Hit, panels, codes []byte, probes []PairProbe, stride int, rows []PairRows) int
func filterPairsLMaxAVX2(hits []Hit, panels, codes []byte, probes []PairProbe, stride int, rows []PairRows) int
func filterPairsDotVNNI(hits []Hit, panels, codes []byte, probes []PairProbe, stride int, rows []PairRows) int
func filterPairsL1AVX512(hits []Hit, panels, codes []byte, probes []PairProbe, stride int, rows []PairRows) int

//go:noescape
func prefetch(first unsafe.Pointer, size int, ids []int32)

func insertAVX2(sorted []uint64, key uint64, isNew bool) (last uint64)
func insertAVX512(sorted []uint64, key uint64, isNew bool) (last uint64)
func markAVX512(hits []Hit, every int, limit float32) int
func cutoffAVX512(hits []Hit, every, k int) float32
func filterDotVNNI(hits []Hit, panels, codes []byte, probes []Probe, stride int) int
func filterL1AVX512(hits []Hit, panels, codes []byte, probes []Probe, stride int) int
func dotsVNNI(out []int32, query, codes []byte, ids []int32)
func differencesAVX512(out []int32, query, codes []byte, ids []int32)

func roundAVX512(codes []byte, out []Rounding, center, points []float64, ids []int32, grid *Grid)
func roundBoxL1AVX512(codes []byte, lost, low, high, points []float64, ids []int32, perStep float64)
func roundBoxLMaxAVX512(codes []byte, lost, low, high, points []float64, ids []int32, perStep float64)

func filterPowersVBMI(hits []Hit, panels, codes []byte, probes []Probe, stride int, table *PowerTable) int
