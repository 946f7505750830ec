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
	score := func(tooFar LabelRef) []VecVirtual {
		rows, limits := []VecVirtual{zeroVector(), zeroVector(), zeroVector(), zeroVector()}, one.boxLimits(radii)
		n.scoreRows(rows, f.panel, codes, codeBytes, func() { n.jumpIfTooFar(rows, limits, tooFar) })
		return rows
	}
	if f.pairs && n == l1 {
		whole := wholeRadii(radii)
		score = func(tooFar LabelRef) []VecVirtual { return one.scorePairsL1(whole, codes, codeBytes, tooFar) }
	}
	nextProbe, tooFar := here("probe"), label("tooFar")
	rows := score(LabelRef(tooFar))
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
// For pairs by LMax it gives a vector for every four rows.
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
		VCVTTPS2DQ(whole, whole)
		VPMINSD(constant("largestByte", 32, U32(255)), whole, whole)
		upper := YMM()
		VEXTRACTI128(Imm(1), whole, upper.AsX())
		for _, limit := range []VecVirtual{whole, upper} {
			VPMOVSXDQ(limit.AsX(), limit)
			VPSHUFB(constant("lowestBytes", 32, U64(0), U64(0x0808080808080808)), limit, limit)
			limits = append(limits, limit)
		}
	}
	return limits
}

// wholeRadii returns a panel's radii, rounded down and negated, four rows to a vector.
func wholeRadii(radii Register) (whole []VecVirtual) {
	for i := range panelRows / 4 {
		v := YMM()
		VPMOVZXDQ(at(radii, 16*i), v)
		whole = append(whole, negatedWhole(v))
	}
	return whole
}

func negatedWhole(v VecVirtual) VecVirtual {
	VMULPS(constant("minusOnes", 32, F32(-1)), v, v)
	VCVTTPS2DQ(v, v)
	return v
}

// scorePairsL1 starts each row's sum at minus the larger radius of its pair, so that all rows have one limit, as in a usual filter.
func (f filter) scorePairsL1(whole []VecVirtual, codes, codeBytes Register, tooFar LabelRef) []VecVirtual {
	radius, limit := negatedWhole(f.spread(0, probeLimit, YMM)), f.spread(0, pairLost, YMM)
	VADDPS(constant("floatOnes", 32, F32(1)), limit, limit) // two parts are rounded down
	VCVTTPS2DQ(limit, limit)
	rows := make([]VecVirtual, len(whole))
	for i := range rows {
		rows[i] = YMM()
		VPMINSD(whole[i], radius, rows[i])
	}
	l1.scoreRows(rows, f.panel, codes, codeBytes, func() { l1.jumpIfTooFar(rows, []VecVirtual{limit}, tooFar) })
	for i, row := range rows {
		start := YMM()
		VPMINSD(whole[i], radius, start)
		VPSUBD(start, row, row)
	}
	return rows
}

// scoreRows compares a probe with a panel, four rows to a vector. It emits check every 64 columns, and at the end.
func (n norm) scoreRows(rows []VecVirtual, panel, codes, codeBytes Register, check func()) {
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
	}, func(Register) { check() })
}

// eachStretch emits a loop over a probe's codes, eight to a step, which runs check after every so
// many and at the end.
func eachStretch(codeBytes Register, stretch int, step, check func(offset Register)) {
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
	check(offset)
	CMPQ(offset, codeBytes)
	JLT(outer)
}

func (n norm) jumpIfTooFar(rows, limits []VecVirtual, tooFar LabelRef) {
	all, mask := YMM(), GP32()
	if n == l1 {
		VPMINSD(rows[0], rows[1], all)
		VPMINSD(rows[2], all, all)
		VPMINSD(rows[3], all, all)
		VPCMPGTD(limits[0], all, all)
		VMOVMSKPS(all, mask)
		ORL(U32(0b1010_1010), mask) // a sum is in the lower half of its row
		CMPL(mask, U32(0xff))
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
