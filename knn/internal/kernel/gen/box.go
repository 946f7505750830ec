package main

//nolint:revive // dot imports let the generator read as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// filterBox takes one probe at a time, so that it can leave a panel once all its rows are too far.
func filterBox(f filter) {
	n, codeBytes := f.norm, f.norm.codeBytes()
	panel := here("panel")
	one, codes, probe := f, base("codes"), zeroed()
	one.probes = copied(f.probes)
	radii := f.pairRows(f.number)
	nextProbe, tooFar := here("probe"), label("tooFar")
	rows := n.scoreRows(f.panel, codes, codeBytes, one.boxLimits(radii), LabelRef(tooFar))
	scores := [2]VecVirtual{n.packScores(rows[0], rows[1]), n.packScores(rows[2], rows[3])}
	one.keepHalves(0, probe.As16(), scores, radii)
	Label(tooFar)
	ADDQ(codeBytes, codes)
	ADDQ(Imm(uint64(f.probe(1, 0).Disp)), one.probes)
	INCQ(probe)
	CMPQ(probe, length("probes"))
	JLT(nextProbe)
	panelBytes := GP64()
	IMUL3Q(Imm(panelRows), codeBytes, panelBytes)
	ADDQ(panelBytes, f.panel)
	INCQ(f.number)
	CMPQ(f.panel, f.end)
	JCS(panel)
	f.finish()
}

// boxLimits spreads the first probe's limit as scoreRows compares it: in each row for L1, each byte for LMax.
// For pairs it gives a vector for every four rows.
func (f filter) boxLimits(radii Register) (limits []VecVirtual) {
	if f.pairs {
		return f.pairBoxLimits(radii)
	}
	whole, limit := GP64(), YMM()
	VCVTTSS2SIQ(f.probe(0, probeLimit), whole)
	if f.norm == lMax {
		VMOVQ(atMost(whole, 255), limit.AsX())
		VPBROADCASTB(limit.AsX(), limit)
	} else {
		VMOVQ(whole, limit.AsX())
		VPBROADCASTQ(limit.AsX(), limit)
	}
	return []VecVirtual{limit}
}

func (f filter) pairBoxLimits(radii Register) (limits []VecVirtual) {
	radius, lost := f.spread(0, probeLimit, YMM), f.spread(0, pairLost, YMM)
	for half := range 2 {
		whole := YMM()
		VMAXPS(at(radii, 32*half), radius, whole)
		VADDPS(lost, whole, whole)
		if VCVTTPS2DQ(whole, whole); f.norm == lMax {
			VPMINSD(constant("largestByte", 32, U32(255)), whole, whole)
		}
		upper := YMM()
		VEXTRACTI128(Imm(1), whole, upper.AsX())
		for _, limit := range []VecVirtual{whole, upper} {
			if VPMOVSXDQ(limit.AsX(), limit); f.norm == lMax {
				VPSHUFB(constant("lowestBytes", 32, U64(0), U64(0x0808080808080808)), limit, limit)
			}
			limits = append(limits, limit)
		}
	}
	return limits
}

// scoreRows compares a probe with a panel, four rows to a vector. Every 64 columns, and at the
// end, it jumps to tooFar if no row is still within the limit.
func (n norm) scoreRows(panel, codes, codeBytes Register, limits []VecVirtual, tooFar LabelRef) []VecVirtual {
	rows := []VecVirtual{zeroVector(), zeroVector(), zeroVector(), zeroVector()}
	next := copied(panel)
	eachStretch(codeBytes, 64, func(offset Register) {
		q := YMM()
		VPBROADCASTQ(indexed(codes, offset), q)
		for i, row := range rows {
			x, below := YMM(), YMM()
			if n == l1 {
				VPSADBW(at(next, 32*i), q, x)
				VPADDD(x, row, row)
				continue
			}
			VMOVDQU(at(next, 32*i), x)
			VPMINUB(x, q, below)
			VPMAXUB(x, q, x)
			VPSUBB(below, x, x)
			VPMAXUB(x, row, row)
		}
		SUBQ(I8(-8*panelRows), next)
	}, func() { n.jumpIfTooFar(rows, limits, tooFar) })
	return rows
}

// eachStretch emits a loop over a probe's codes, eight to a step, which runs check after every so
// many and at the end.
func eachStretch(codeBytes Register, stretch int, step func(offset Register), check func()) {
	offset, end := zeroed(), GP64()
	outer := here("stretch")
	LEAQ(at(offset, stretch), end)
	CMPQ(codeBytes, end)
	CMOVQLT(codeBytes, end)
	inner := here("step")
	step(offset)
	ADDQ(Imm(8), offset)
	CMPQ(offset, end)
	JLT(inner)
	check()
	CMPQ(offset, codeBytes)
	JLT(outer)
}

func (n norm) jumpIfTooFar(rows, limits []VecVirtual, tooFar LabelRef) {
	all, mask := YMM(), GP32()
	if n == l1 {
		if len(limits) == 1 {
			VPMINSD(rows[0], rows[1], all)
			VPMINSD(rows[2], all, all)
			VPMINSD(rows[3], all, all)
			rows = []VecVirtual{all}
		}
		VPCMPGTQ(limits[0], rows[0], all)
		for i := 1; i < len(rows); i++ {
			beyond := YMM()
			VPCMPGTQ(limits[i], rows[i], beyond)
			VPAND(beyond, all, all)
		}
		VMOVMSKPD(all, mask)
		CMPL(mask, Imm(15))
		JEQ(tooFar)
		return
	}
	VPXOR(all, all, all)
	for i, row := range rows {
		within, limit := YMM(), limits[i%len(limits)]
		VPMAXUB(row, limit, within)
		VPCMPEQQ(within, limit, within)
		VPOR(within, all, all)
	}
	VMOVMSKPD(all, mask)
	TESTL(mask, mask)
	JZ(tooFar)
}

// packScores turns two vectors of four rows into one of eight float32 scores.
func (n norm) packScores(first, second VecVirtual) VecVirtual {
	if n == lMax {
		for _, rows := range []VecVirtual{first, second} {
			shifted := YMM()
			for _, bits := range []uint64{32, 16, 8} {
				VPSLLQ(Imm(bits), rows, shifted)
				VPMAXUB(shifted, rows, rows)
			}
			VPSRLQ(Imm(56), rows, rows)
		}
	}
	VSHUFPS(Imm(0b10_00_10_00), second, first, first)
	VPERMQ(Imm(0b11_01_10_00), first, first)
	VCVTDQ2PS(first, first)
	return first
}
