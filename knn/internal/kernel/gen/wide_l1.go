package main

//nolint:revive // dot imports let the generator read as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// wideL1Stretch is how many columns lie between two chances to leave a panel.
const wideL1Stretch = 48

func wideL1Panels(f tileFilter) {
	f.wideSums(func(q, row, sum VecVirtual) { VPSADBW(q, row, sum) })
}

func widePowerPanels(f tileFilter) {
	table := Load(Param("table"), GP64())
	low, high, zero := wideLoad(at(table, 0)), wideLoad(at(table, 64)), wideZero()
	last := wideSpread(constant("lastEntry", 4, U32(0x7f7f7f7f)))
	f.wideSums(func(q, row, sum VecVirtual) {
		below := ZMM()
		VPSUBUSB(q, row, sum)
		VPSUBUSB(row, q, below)
		VPORD(below, sum, sum)
		VPMINUB(last, sum, sum)
		VPERMI2B(high, low, sum)
		VPSADBW(zero, sum, sum)
	})
}

// wideSums adds up what eight gives for every eight codes of a row. It leaves a panel once all its rows are too far from all the probes.
func (f tileFilter) wideSums(eight func(q, row, sum VecVirtual)) {
	for i := range f.codes {
		start := GP64()
		if f.pairs {
			lessLost := XMM()
			VMOVSS(constant("minusOne", 4, F32(-1)), lessLost)
			VSUBSS(f.probe(i, pairLost), lessLost, lessLost)
			VMOVD(lessLost, start.As32())
		} else {
			VCVTTSS2SIQ(f.probe(i, probeLimit), start)
			NOTQ(start)
		}
		MOVL(start.As32(), f.spill.Offset(4*i))
	}
	size := l1.codeBytes()
	top, tooFar := here("panel"), label("tooFar")
	halves := f.wideL1Starts()
	next := copied(f.panel)
	eachStretch(size, wideL1Stretch, func(offset Register) {
		rows := [2]VecVirtual{wideLoad(at(next, 0)), wideLoad(at(next, 64))}
		for i, codes := range f.codes {
			q := ZMM()
			VPBROADCASTQ(indexed(codes, offset), q)
			for half, row := range rows {
				sum := ZMM()
				eight(q, row, sum)
				VPADDD(sum, halves[2*i+half], halves[2*i+half])
			}
		}
		SUBQ(I8(-8*panelRows), next)
	}, func() { jumpIfNoneNegative(halves, LabelRef(tooFar)) })
	for i, scores := range f.wideL1Scores(halves) {
		f.wideKeep(f.number, i, scores, f.pairRows(f.number))
	}
	Label(tooFar)
	IMUL3Q(Imm(panelRows), size, next)
	ADDQ(next, f.panel)
	INCQ(f.number)
	CMPQ(f.panel, f.end)
	JCS(top)
}

// wideL1Starts returns, for each probe, what the sums of the first and of the last eight rows start from, in the low halves
// of their lanes. That is one less than minus the limit, so that a sum is negative for as long as it is within it.
func (f tileFilter) wideL1Starts() (halves []VecVirtual) {
	var interleaved []Constant
	for row := range panelRows {
		interleaved = append(interleaved, U32(row/2+row%2*panelRows/2))
	}
	radii := ZMM()
	if f.pairs {
		VPERMD(at(f.pairRows(f.number), 0), wideLoad(constant("interleaved", 64, interleaved...)), radii)
	}
	for i := range f.codes {
		first, last := wideSpread(f.spill.Offset(4*i)), ZMM()
		if f.pairs {
			VMAXPS_BCST(f.probe(i, probeLimit), radii, last)
			VSUBPS(last, first, first)
			VCVTTPS2DQ(first, first)
			VPSRLQ(Imm(32), first, last)
		} else {
			VMOVDQA32(first, last)
		}
		halves = append(halves, first, last)
	}
	return halves
}

// jumpIfNoneNegative takes an even number of vectors, whose lanes have their sums in their low halves.
func jumpIfNoneNegative(sums []VecVirtual, to LabelRef) {
	const eitherOfThree = 0xfe
	signs, negative := ZMM(), K()
	VPORQ(sums[0], sums[1], signs)
	for i := 2; i < len(sums); i += 2 {
		VPTERNLOGQ(Imm(eitherOfThree), sums[i], sums[i+1], signs)
	}
	VPTESTMQ_BCST(constant("lowSign", 8, U64(1<<31)), signs, negative)
	KORTESTW(negative, negative)
	JZ(to)
}

func (f tileFilter) wideL1Scores(halves []VecVirtual) (scores []VecVirtual) {
	var evens []Constant
	for row := range panelRows {
		evens = append(evens, U32(2*row))
	}
	even := wideLoad(constant("evens", 64, evens...))
	for i, start := range f.wideL1Starts() {
		VPSUBD(start, halves[i], halves[i])
	}
	for i := range f.codes {
		score := halves[2*i]
		VPERMT2D(halves[2*i+1], even, score)
		VCVTDQ2PS(score, score)
		scores = append(scores, score)
	}
	return scores
}
