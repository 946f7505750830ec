package main

//nolint:revive // dot imports let the generator read as assembly
import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// gatherer emits the loads of rows whose values have the given number of bytes.
type gatherer struct {
	bytes                int
	points, values, rows Register
	shift, spread        Register
	rowBytes, whole      Register // whole counts the columns that fill vectors
	tail, limit, bad     VecVirtual
	magnitude            VecVirtual
}

func gather(bits int) {
	TEXT(fmt.Sprintf("gatherFloat%dAVX2", bits), NOSPLIT,
		fmt.Sprintf("func(points []float64, values *float%d, cols int, rows []int32, shift, spread []float64) bool", bits))
	g := gatherer{bytes: bits / 8, points: base("points"), values: Load(Param("values"), GP64()), rows: base("rows")}
	g.limit, g.bad, g.magnitude = vector("maxValue", U64(math.Float64bits(maxValue))), zeroVector(), YMM()
	VMOVDQU(noSign(), g.magnitude)
	g.whole, g.rowBytes = Load(Param("cols"), GP64()), GP64()
	IMUL3Q(Imm(uint64(g.bytes)), g.whole, g.rowBytes)
	g.maskTail()
	ANDQ(I8(-4), g.whole)
	g.prefetchEnds()

	g.shift, g.spread = base("shift"), base("spread")
	count := length("rows")
	TESTQ(g.shift, g.shift)
	unless(JZ, func() { countDown(count, 1, func() { g.row(count, true) }) })
	countDown(count, 1, func() { g.row(count, false) })

	ok := GP8()
	VPTEST(g.bad, g.bad)
	SETEQ(ok)
	Store(ok, ReturnIndex(0))
	finish()
}

// maskTail selects the bytes of a row's last, partial vector.
func (g *gatherer) maskTail() {
	size := copied(g.rowBytes)
	ANDQ(Imm(uint64(4*g.bytes-1)), size)
	g.tail = YMM()
	VMOVQ(size, g.tail.AsX())
	VPBROADCASTD(g.tail.AsX(), g.tail)
	VPCMPGTD(constant("offsets", 32, U32(0), U32(4), U32(8), U32(12), U32(16), U32(20), U32(24), U32(28)), g.tail, g.tail)
}

// prefetchEnds lets the cache misses of all the rows overlap.
func (g *gatherer) prefetchEnds() {
	count, id := length("rows"), copied(g.rows)
	countDown(count, 1, func() {
		row := element(g.values, at(id, 0), g.rowBytes)
		PREFETCHT0(at(row, 0))
		PREFETCHT0(indexed(row, g.rowBytes).Offset(-1))
		ADDQ(Imm(4), id)
	})
}

// laterID returns the id that is ahead places after next, or else the last of the count that are left.
func laterID(next, count Register, ahead int) Mem {
	return Mem{Base: next, Index: atMost(count, ahead+1), Scale: 4, Disp: -4}
}

// row loads one row, and meanwhile prefetches the next but one of the count that are left.
func (g *gatherer) row(count Register, scaled bool) {
	later := element(g.values, laterID(g.rows, count, 2), g.rowBytes)
	row, col, x := element(g.values, at(g.rows, 0), g.rowBytes), zeroed(), YMM()
	value := func(array Register, bytes int) Mem { return Mem{Base: array, Index: col, Scale: uint8(bytes)} }
	store := func() {
		if scaled {
			VSUBPD(value(g.shift, 8), x, x)
			VDIVPD(value(g.spread, 8), x, x)
		}
		VMOVUPD(x, value(g.points, 8))
		VANDPD(g.magnitude, x, x)
		VPCMPGTQ(g.limit, x, x) // as integers, infinity and NaN are above every finite value
		VPOR(x, g.bad, g.bad)
		ADDQ(Imm(4), col)
	}
	TESTQ(g.whole, g.whole)
	unless(JZ, func() {
		top := here("vector")
		PREFETCHT0(value(later, g.bytes))
		if g.bytes == 4 {
			VCVTPS2PD(value(row, 4), x)
		} else {
			VMOVUPD(value(row, 8), x)
		}
		store()
		CMPQ(col, g.whole)
		JLT(top)
	})
	TESTQ(U32(4*g.bytes-1), g.rowBytes)
	unless(JZ, func() {
		if g.bytes == 4 {
			VMASKMOVPS(value(row, 4), g.tail.AsX(), x.AsX())
			VCVTPS2PD(x.AsX(), x)
		} else {
			VMASKMOVPD(value(row, 8), g.tail, x)
		}
		store()
	})
	LEAQ(value(g.points, 8), g.points)
	ADDQ(Imm(4), g.rows)
}
