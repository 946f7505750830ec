package main

//nolint:revive // dot imports let the generator read as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// chunks emits the loops over the columns of the current panel, and leaves f.panel at its weights.
// The parts get the offset in the probes' codes; left is the columns after the chunk.
func (f tileFilter) chunks(header, step func(offset Register), end func(offset, left Register)) {
	offset, left := zeroed(), copied(f.stride)
	chunk := here("chunk")
	header(offset)
	ADDQ(Imm(4), offset)
	last := atMost(left, 4*chunkSteps)
	SUBQ(last, left)
	ADDQ(offset, last)
	top := here("step")
	step(offset)
	ADDQ(Imm(4*panelRows), f.panel)
	ADDQ(Imm(4), offset)
	CMPQ(offset, last)
	JLT(top)
	end(offset, left)
	TESTQ(left, left)
	JNZ(chunk)
}

// avx2Dot adds a whole chunk's products in 16 bits. A lane may wrap on the way, but the grid
// makes its final sum fit. That needs half the multiplications of widening at every step.
type avx2Dot struct{}

func (k avx2Dot) panels(f tileFilter) {
	if f.pairs {
		f.spillLosses()
	}
	top := here("panel")
	sums := k.dots(f)
	if k.score(f, sums); f.pairs {
		f.testPairs(sums)
	} else {
		k.test(f, sums)
	}
	SUBQ(I8(-8*panelRows), f.panel)
	INCQ(f.number)
	CMPQ(f.panel, f.end)
	JCS(top)
}

func (avx2Dot) test(f tileFilter, sums [][2]VecVirtual) {
	// A score within its limit leaves the sign of the difference clear.
	signs, mask := YMM(), GP32()
	for i, pair := range sums {
		least, limit := YMM(), YMM()
		VMINPS(pair[0], pair[1], least)
		VBROADCASTSS(f.probe(i, probeLimit), limit)
		if i == 0 {
			VSUBPS(least, limit, signs)
		} else {
			VSUBPS(least, limit, least)
			VPAND(least, signs, signs)
		}
	}
	VMOVMSKPS(signs, mask)
	CMPL(mask, U32(0xff))
	unless(JEQ, func() {
		for i, pair := range sums {
			f.keepHalves(i, U16(i), pair, nil)
		}
	})
}

func (avx2Dot) dots(f tileFilter) [][2]VecVirtual {
	sums := make([][2]VecVirtual, len(f.codes))
	for i := range sums {
		sums[i] = [2]VecVirtual{YMM(), YMM()}
	}
	eachSum := func(body func(sum VecVirtual, spill Mem)) {
		for i, pair := range sums {
			body(pair[0], f.spill.Offset(64*i))
			body(pair[1], f.spill.Offset(64*i+32))
		}
	}
	f.chunks(func(offset Register) {
		minusOffset := vector("minusOffset", U32(0xffa6ffa6)) // -90, twice
		for i, pair := range sums {
			VPBROADCASTD(indexed(f.codes[i], offset), pair[0])
			VPMULLW(minusOffset, pair[0], pair[0])
			VMOVDQA(pair[0], pair[1])
		}
	}, func(offset Register) {
		rows := loadPair(at(f.panel, 0))
		for i, pair := range sums {
			q, product := YMM(), YMM()
			VPBROADCASTD(indexed(f.codes[i], offset), q)
			VPMADDUBSW(q, rows[0], product)
			VPMADDUBSW(q, rows[1], q)
			VPADDW(product, pair[0], pair[0])
			VPADDW(q, pair[1], pair[1])
		}
	}, func(offset, left Register) {
		ones := vector("ones", U32(0x00010001))
		eachSum(func(sum VecVirtual, _ Mem) { VPMADDWD(ones, sum, sum) })
		CMPQ(offset, U32(4+4*chunkSteps))
		unless(JLE, func() { eachSum(func(sum VecVirtual, spill Mem) { VPADDD(spill, sum, sum) }) })
		TESTQ(left, left)
		unless(JZ, func() { eachSum(func(sum VecVirtual, spill Mem) { VMOVDQU(sum, spill) }) })
	})
	return sums
}

// score takes all sums through one step before the next, so that few instructions wait for each other.
func (avx2Dot) score(f tileFilter, sums [][2]VecVirtual) {
	for _, pair := range sums {
		VCVTDQ2PS(pair[0], pair[0])
		VCVTDQ2PS(pair[1], pair[1])
	}
	ofRows := loadPair(at(f.panel, 0))
	scales := func(probe int, rows bool) [2]VecVirtual {
		if rows {
			return ofRows
		}
		scale := f.spread(probe, probeScale, YMM)
		return [2]VecVirtual{scale, scale}
	}
	for i, pair := range sums {
		addend := f.spread(i, probeReach, YMM)
		for half, scale := range scales(i, f.pairs) {
			VFMADD213PS(addend, scale, pair[half])
		}
	}
	for i, pair := range sums {
		for half, scale := range scales(i, !f.pairs) {
			VFNMADD213PS(at(f.panel, 4*panelRows+32*half), scale, pair[half])
		}
	}
}
