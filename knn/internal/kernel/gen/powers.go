package main

//nolint:revive // dot imports let the generator read as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// roughPowers reads the bits of a float as its logarithm, which is never too high, and back, which is at most 6.2% too high.
// It takes two points at a time, and of each difference only the upper half of the bits.
func roughPowers() {
	TEXT("roughPowersAVX2", NOSPLIT, "func(out, query, points []float64, scale float64, power float32)")
	out, count, query, next, size := base("out"), length("out"), base("query"), base("points"), floatBytes("query")
	scale, slope := YMM(), YMM()
	VBROADCASTSD(Load(Param("scale"), XMM()), scale)
	VBROADCASTSS(Load(Param("power"), XMM()), slope)
	VMULPS(constant("eightFloats", 32, F32(8)), slope, slope) // a float32 has three more bits of mantissa than that half
	one := vector("bitsOfOne", F32(127<<23))
	for _, width := range []int{2, 1} {
		countDown(count, width, func() {
			points, sums := spaced(next, size, width), zeroVector()
			eachVector(size, func(offset Register) {
				q, x, differences := YMM(), YMM(), []VecVirtual{YMM(), YMM()}[:width]
				VMOVUPD(indexed(query, offset), q)
				for i, difference := range differences {
					VSUBPD(indexed(points[i], offset), q, difference)
					VMULPD(scale, difference, difference)
				}
				VSHUFPS(Imm(0b11_01_11_01), differences[width-1], differences[0], x)
				VPAND(constant("noSigns", 32, U32(1<<31-1)), x, x)
				VPSUBD(constant("upperHalfOfOne", 32, U32(1023<<20)), x, x)
				VCVTDQ2PS(x, x)
				VFMADD213PS(one, slope, x)
				VMAXPS(constant("bitsOfTiny", 32, F32(27<<23)), x, x)
				VMINPS(constant("bitsOfHuge", 32, F32(187<<23)), x, x)
				VCVTTPS2DQ(x, x)
				VADDPS(x, sums, sums)
			})
			totals := XMM()
			VEXTRACTF128(Imm(1), sums, totals)
			VADDPS(sums.AsX(), totals, totals)
			VHADDPS(totals, totals, totals)
			if VCVTPS2PD(totals, totals); width == 1 {
				VMOVSD(totals, at(out, 0))
			} else {
				VMOVUPD(totals, at(out, 0))
			}
			ADDQ(Imm(uint64(8*width)), out)
			LEAQ(indexed(points[width-1], size), next)
		})
	}
	finish()
}
