package main

//nolint:revive // dot imports let the generator read as assembly
import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// eachChunk emits a loop over a point of size bytes, in which vectors runs a body over one chunk.
func eachChunk(size Register, chunk func(vectors func(body func(offset Register)))) {
	offset := zeroed()
	top := here("chunk")
	chunk(func(body func(offset Register)) {
		end := chunkEnd(offset, size)
		vector := here("vector")
		body(offset)
		ADDQ(Imm(32), offset)
		CMPQ(offset, end)
		JLT(vector)
	})
	CMPQ(offset, size)
	JLT(top)
}

func chunkEnd(offset, size Register) Register {
	end := GP64()
	LEAQ(at(offset, 32*chunkSteps), end)
	CMPQ(size, end)
	CMOVQLT(size, end)
	return end
}

// eachRounding emits a loop over the points that ids name, and their places in out.
func eachRounding(points, size Register, body func(point, out Register)) {
	ids, out := base("ids"), base("out")
	countDown(length("ids"), 1, func() {
		body(element(points, at(ids, 0), size), out)
		ADDQ(Imm(4), ids)
		ADDQ(Imm(roundingBytes), out)
	})
}

// storeLaneSums takes the sums of a chunk's codes by column modulo 4.
func storeLaneSums(sums VecVirtual, header Register) {
	VCVTPD2DQY(sums, sums.AsX())
	VPHADDD(sums.AsX(), sums.AsX(), sums.AsX())
	VPACKSSDW(sums.AsX(), sums.AsX(), sums.AsX())
	VMOVD(sums.AsX(), at(header, 0))
}

// rounder turns vectors of four values into four bytes.
type rounder struct {
	codes          Register
	shifter, bytes VecVirtual
}

func newRounder() rounder {
	return rounder{
		codes:   base("codes"),
		shifter: vector("shifter", U64(math.Float64bits(0x1.8p52))),
		bytes:   vector("lowBytes", U32(0x80800800), U32(0x80808080), U32(0x80808080), U32(0x80808080)),
	}
}

// store writes the codes of exact, leaves in it what rounding lost, and returns the rounded values.
func (r rounder) store(exact VecVirtual) VecVirtual {
	// A sum with 1.5 x 2^52 has no room for a fraction, and holds the integer in its low bits.
	shifted, rounded, high := YMM(), YMM(), XMM()
	VADDPD(r.shifter, exact, shifted)
	VSUBPD(r.shifter, shifted, rounded)
	VSUBPD(rounded, exact, exact)
	VPSHUFB(r.bytes, shifted, shifted)
	VEXTRACTI128(Imm(1), shifted, high)
	VPUNPCKLWD(high, shifted.AsX(), high)
	VMOVD(high, at(r.codes, 0))
	ADDQ(Imm(4), r.codes)
	return rounded
}

// round finds every point's step before it rounds any, so that the long divisions overlap.
func round() {
	TEXT("roundAVX2", NOSPLIT, "func(codes, out []byte, center, points []float64, ids []int32, grid *byte)")
	center, points, size := base("center"), base("points"), floatBytes("center")
	eachPoint := func(body func(centered func(Register) VecVirtual, out Register)) {
		eachRounding(points, size, func(point, out Register) {
			body(func(offset Register) VecVirtual {
				x := YMM()
				VMOVUPD(indexed(point, offset), x)
				VSUBPD(indexed(center, offset), x, x)
				return x
			}, out)
		})
	}
	grid := Load(Param("grid"), GP64())
	eachPoint(func(centered func(Register) VecVirtual, out Register) { finestStep(size, grid, centered, out) })
	r := newRounder()
	eachPoint(func(centered func(Register) VecVirtual, out Register) { r.roundPoint(size, centered, out) })
	finish()
}

func finestStep(size, grid Register, centered func(Register) VecVirtual, out Register) {
	largest, longest := vector("smallestSpan", U64(math.Float64bits(smallestSpan))), zeroVector()
	eachChunk(size, func(vectors func(func(Register))) {
		squares := zeroVector()
		vectors(func(offset Register) {
			x := centered(offset)
			lMax.add(x, largest)
			l2.add(x, squares)
		})
		VHADDPD(squares, squares, squares)
		VMAXPD(squares, longest, longest)
	})
	step, other := lMax.total(largest), lMax.total(longest)
	VSQRTSD(other, other, other)
	VDIVSD(at(grid, gridLargest), step, step)
	VDIVSD(at(grid, gridLaneLength), other, other)
	VMAXSD(other, step, step)
	VMOVSD(step, at(out, 0))
}

func (r rounder) roundPoint(size Register, centered func(Register) VecVirtual, out Register) {
	perStep, squares, lost := vector("one", U64(math.Float64bits(1))), zeroVector(), zeroVector()
	VDIVSD(at(out, 0), perStep.AsX(), perStep.AsX())
	VBROADCASTSD(perStep.AsX(), perStep)
	eachChunk(size, func(vectors func(func(Register))) {
		header, sums := copied(r.codes), zeroVector()
		ADDQ(Imm(4), r.codes)
		vectors(func(offset Register) {
			x := centered(offset)
			VMULPD(perStep, x, x)
			rounded := r.store(x)
			VADDPD(rounded, sums, sums)
			l2.add(rounded, squares)
			l2.add(x, lost)
		})
		storeLaneSums(sums, header)
	})
	VMOVSD(l2.total(squares), at(out, 8))
	VMOVSD(l2.total(lost), at(out, 16))
}

const roundBoxSignature = "func(codes []byte, lost, low, high, points []float64, ids []int32, perStep float64)"

func roundBox(n norm) {
	TEXT(fmt.Sprintf("roundBox%sAVX2", n), NOSPLIT, roundBoxSignature)
	low, high, size := base("low"), base("high"), floatBytes("low")
	r, perStep := newRounder(), YMM()
	VBROADCASTSD(Load(Param("perStep"), XMM()), perStep)
	n.eachBoxPoint(r.codes, size, func(point Register) VecVirtual {
		lost := zeroVector()
		eachVector(size, func(offset Register) {
			x, lo := YMM(), YMM()
			VMOVUPD(indexed(low, offset), lo)
			VMAXPD(indexed(point, offset), lo, x)
			VMINPD(indexed(high, offset), x, x)
			VSUBPD(lo, x, x)
			VMULPD(perStep, x, x)
			r.store(x)
			n.add(x, lost)
		})
		return lost
	})
	finish()
}

// eachBoxPoint emits the loop of a roundBox, in which round returns four lanes of what a point lost.
func (n norm) eachBoxPoint(codes, size Register, round func(point Register) VecVirtual) {
	out, points, ids := base("lost"), base("points"), base("ids")
	countDown(length("ids"), 1, func() {
		lost := round(element(points, at(ids, 0), size))
		TESTQ(U32(32), size)
		unless(JZ, func() {
			MOVL(U32(0), at(codes, 0))
			ADDQ(Imm(4), codes)
		})
		VMOVSD(n.total(lost), at(out, 0))
		ADDQ(Imm(8), out)
		ADDQ(Imm(4), ids)
	})
}
