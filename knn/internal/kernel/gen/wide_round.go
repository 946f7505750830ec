package main

//nolint:revive // dot imports let the generator read as assembly
import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// columns emits loops over points, eight columns at a time.
type columns struct {
	size Register // of a point
	half Register // the mask of the first four lanes
}

// vectorAt is eight columns of a point or, under a mask, its last four.
type vectorAt struct {
	offset, mask Register
}

func newColumns(slice string) columns {
	c := columns{size: floatBytes(slice), half: K()}
	KMOVW(copied(U32(0xf)).As32(), c.half)
	return c
}

// until runs body on the columns from offset to end, and leaves offset there.
func (c columns) until(offset, end Register, body func(vectorAt)) {
	last := GP64()
	LEAQ(at(end, -32), last)
	top := here("vector")
	CMPQ(offset, last)
	unless(JGE, func() {
		body(vectorAt{offset: offset})
		ADDQ(Imm(64), offset)
		JMP(top)
	})
	unless(JNE, func() {
		body(vectorAt{offset, c.half})
		ADDQ(Imm(32), offset)
	})
}

// load gives zeros for the lanes that are past the point's end.
func (v vectorAt) load(point Register) VecVirtual {
	x := ZMM()
	if v.mask == nil {
		VMOVUPD(indexed(point, v.offset), x)
	} else {
		VMOVUPD_Z(indexed(point, v.offset), v.mask, x)
	}
	return x
}

func (v vectorAt) difference(point, origin Register) VecVirtual {
	x := v.load(point)
	VSUBPD(v.load(origin), x, x)
	return x
}

// store writes the codes of exact, leaves in it what rounding lost, and returns the rounded values.
func (v vectorAt) store(exact, shifter VecVirtual, codes Register) VecVirtual {
	shifted, rounded, bytes := ZMM(), ZMM(), XMM()
	VADDPD(shifter, exact, shifted)
	VSUBPD(shifter, shifted, rounded)
	VSUBPD(rounded, exact, exact)
	if VPMOVQB(shifted, bytes); v.mask == nil {
		VMOVQ(bytes, at(codes, 0))
		ADDQ(Imm(8), codes)
	} else {
		VMOVD(bytes, at(codes, 0))
		ADDQ(Imm(4), codes)
	}
	return rounded
}

func wideFloat(name string, value float64) VecVirtual {
	v := ZMM()
	VBROADCASTSD(constant(name, 32, U64(math.Float64bits(value))), v)
	return v
}

// narrowed joins eight lanes into four.
func (n norm) narrowed(wide VecVirtual) VecVirtual {
	lanes := YMM()
	VEXTRACTF64X4(Imm(1), wide, lanes)
	n.join(wide.AsY(), lanes)
	return lanes
}

// wideRound is round for a grid whose lanes may have any length.
func wideRound() {
	TEXT("roundAVX512", NOSPLIT, "func(codes, out []byte, center, points []float64, ids []int32, grid *byte)")
	c, center, points, magnitude := newColumns("center"), base("center"), base("points"), ZMM()
	VBROADCASTSD(noSign(), magnitude)
	grid := Load(Param("grid"), GP64())
	eachRounding(points, c.size, func(point, out Register) {
		largest := wideFloat("smallestSpan", smallestSpan)
		c.until(zeroed(), c.size, func(v vectorAt) {
			x := v.difference(point, center)
			VPANDQ(magnitude, x, x)
			VMAXPD(x, largest, largest)
		})
		step := lMax.total(lMax.narrowed(largest))
		VDIVSD(at(grid, gridLargest), step, step)
		VMOVSD(step, at(out, 0))
	})
	codes, shifter := base("codes"), wideFloat("shifter", 0x1.8p52)
	eachRounding(points, c.size, func(point, out Register) {
		perStep, squares, lost, offset := wideFloat("one", 1), wideZero(), wideZero(), zeroed()
		VDIVSD(at(out, 0), perStep.AsX(), perStep.AsX())
		VBROADCASTSD(perStep.AsX(), perStep)
		top, header, sums := here("chunk"), copied(codes), wideZero()
		ADDQ(Imm(4), codes)
		c.until(offset, chunkEnd(offset, c.size), func(v vectorAt) {
			x := v.difference(point, center)
			VMULPD(perStep, x, x)
			rounded := v.store(x, shifter, codes)
			VADDPD(rounded, sums, sums)
			VFMADD231PD(rounded, rounded, squares)
			VFMADD231PD(x, x, lost)
		})
		storeLaneSums(l1.narrowed(sums), header)
		CMPQ(offset, c.size)
		JLT(top)
		VMOVSD(l2.total(l2.narrowed(squares)), at(out, 8))
		VMOVSD(l2.total(l2.narrowed(lost)), at(out, 16))
	})
	finish()
}

func wideRoundBox(n norm) {
	TEXT("roundBox"+string(n)+"AVX512", NOSPLIT, roundBoxSignature)
	c, codes, low, high := newColumns("low"), base("codes"), base("low"), base("high")
	shifter, perStep, magnitude := wideFloat("shifter", 0x1.8p52), ZMM(), ZMM()
	VBROADCASTSD(Load(Param("perStep"), XMM()), perStep)
	VBROADCASTSD(noSign(), magnitude)
	n.eachBoxPoint(codes, c.size, func(point Register) VecVirtual {
		lost := wideZero()
		c.until(zeroed(), c.size, func(v vectorAt) {
			x, lo := v.load(point), v.load(low)
			VMAXPD(x, lo, x)
			VMINPD(v.load(high), x, x)
			VSUBPD(lo, x, x)
			VMULPD(perStep, x, x)
			v.store(x, shifter, codes)
			VPANDQ(magnitude, x, x)
			n.join(x, lost)
		})
		return n.narrowed(lost)
	})
	finish()
}
