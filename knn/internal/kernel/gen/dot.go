package main

//nolint:revive // dot imports let the generator read as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// dotFilter is a filter for L2 with a fixed number of probes.
type dotFilter struct {
	filter
	codes  []Register // of each probe
	stride Mem
	spill  Mem // room for two vectors for each probe
}

// dotKernel emits the walk over all panels for one instruction set.
type dotKernel interface{ panels(f dotFilter) }

// filterDot emits the walk once for each number of probes, so that all sums stay in registers.
func filterDot(name string, kernel dotKernel) {
	f := dotFilter{filter: newFilter(name), stride: AllocLocal(8), spill: AllocLocal(64 * tile)}
	codeBytes, headers := Load(Param("stride"), GP64()), GP64()
	MOVQ(codeBytes, f.stride)
	LEAQ(at(codeBytes, 4*chunkSteps-1), headers)
	SHRQ(Imm(7), headers)
	LEAQ(Mem{Base: codeBytes, Index: headers, Scale: 4}, codeBytes)
	count, done := length("probes"), label("done")
	for probes := tile; probes > 0; probes-- {
		CMPQ(count, Imm(uint64(probes)))
		unless(JNE, func() {
			f.codes = spaced(base("codes"), codeBytes, probes)
			kernel.panels(f)
			JMP(LabelRef(done))
		})
	}
	Label(done)
	f.finish()
}

func (f dotFilter) probe(i, field int) Mem { return at(f.probes, i*probeBytes+field) }

// chunks emits the loops over the columns of the current panel, and leaves f.panel at its weights.
// The parts get the offset in the probes' codes; left is the columns after the chunk.
func (f dotFilter) chunks(header, step func(offset Register), end func(offset, left Register)) {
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

func (k avx2Dot) panels(f dotFilter) {
	top := here("panel")
	sums := k.dots(f)
	k.score(f, sums)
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
			f.keepPair(pair, U16(i), f.probe(i, probeLimit))
		}
	})
	SUBQ(I8(-8*panelRows), f.panel)
	INCQ(f.number)
	CMPQ(f.panel, f.end)
	JCS(top)
}

func (avx2Dot) dots(f dotFilter) [][2]VecVirtual {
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

func (avx2Dot) score(f dotFilter, sums [][2]VecVirtual) {
	for i, pair := range sums {
		scale, reach := YMM(), YMM()
		VBROADCASTSS(f.probe(i, probeScale), scale)
		VBROADCASTSS(f.probe(i, probeReach), reach)
		for _, sum := range pair {
			VCVTDQ2PS(sum, sum)
			VFMADD213PS(reach, scale, sum)
		}
	}
	scales, biases := loadPair(at(f.panel, 0)), loadPair(at(f.panel, 4*panelRows))
	for _, pair := range sums {
		VFNMADD213PS(biases[0], scales[0], pair[0])
		VFNMADD213PS(biases[1], scales[1], pair[1])
	}
}

// vnniDot holds a panel's 16 rows in one vector. It takes three panels at a time, then one.
type vnniDot struct{}

func (k vnniDot) panels(f dotFilter) {
	panelBytes := copied(f.stride)
	ADDQ(Imm(8), panelBytes)
	SHLQ(Imm(4), panelBytes)
	for _, width := range []int{3, 1} {
		top, next := here("panels"), GP64()
		IMUL3Q(Imm(uint64(width)), panelBytes, next)
		ADDQ(f.panel, next)
		CMPQ(next, f.end)
		unless(JHI, func() {
			panel := func(ahead int) Mem {
				if ahead == 0 {
					return at(f.panel, 0)
				}
				return Mem{Base: f.panel, Index: panelBytes, Scale: uint8(ahead)}
			}
			k.keepHits(f, k.dots(f, width, panel), panel)
			LEAQ(panel(width-1).Offset(8*panelRows), f.panel)
			ADDQ(Imm(uint64(width)), f.number)
			JMP(top)
		})
	}
}

// dots returns the products by panel and then by probe.
func (vnniDot) dots(f dotFilter, width int, panel func(int) Mem) [][]VecVirtual {
	sums := make([][]VecVirtual, width)
	for p := range sums {
		for range f.codes {
			sum := ZMM()
			VPXORD(sum, sum, sum)
			sums[p] = append(sums[p], sum)
		}
	}
	eachProbe := func(offset Register, body func(p int, q, sum VecVirtual)) {
		for i, codes := range f.codes {
			q := ZMM()
			VPBROADCASTD(indexed(codes, offset), q)
			for p := range sums {
				body(p, q, sums[p][i])
			}
		}
	}
	f.chunks(func(offset Register) {
		minusOffset := ZMM()
		VPBROADCASTD(constant("minusFullOffset", 4, U32(0xff80ff80)), minusOffset) // -128, twice
		eachProbe(offset, func(_ int, q, sum VecVirtual) { VPDPWSSD(q, minusOffset, sum) })
	}, func(offset Register) {
		rows := make([]VecVirtual, width)
		for p := range rows {
			rows[p] = ZMM()
			VMOVDQU32(panel(p), rows[p])
		}
		eachProbe(offset, func(p int, q, sum VecVirtual) { VPDPBUSD(q, rows[p], sum) })
	}, func(_, _ Register) {})
	return sums
}

func (vnniDot) keepHits(f dotFilter, sums [][]VecVirtual, panel func(int) Mem) {
	for p, scores := range sums {
		scales, biases, passed := ZMM(), ZMM(), K()
		VMOVUPS(panel(p), scales)
		VMOVUPS(panel(p).Offset(4*panelRows), biases)
		KXORW(passed, passed, passed)
		within := func(i int) Register {
			mask := K()
			VCMPPS_BCST(Imm(lessOrEqual), f.probe(i, probeLimit), scores[i], mask)
			return mask
		}
		for i, score := range scores {
			scale := ZMM()
			VBROADCASTSS(f.probe(i, probeScale), scale)
			VCVTDQ2PS(score, score)
			VFMADD213PS_BCST(f.probe(i, probeReach), scale, score)
			VFNMADD213PS(biases, scales, score)
			KORW(within(i), passed, passed)
		}
		KORTESTW(passed, passed)
		unless(JZ, func() {
			for i, score := range scores {
				mask := GP64()
				VMOVUPS(score, at(f.hit, 0))
				KMOVW(within(i), mask.As32())
				f.keep(p, U16(i), mask)
			}
		})
	}
}
