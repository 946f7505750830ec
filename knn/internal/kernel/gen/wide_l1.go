package main

//nolint:revive // dot imports let the generator read as assembly
import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A stretch is how many columns lie between two chances to leave a panel. Rows are joined where few can be left early.
const wideL1Stretch, widePairStretch = 48, 128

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
// The sums of the other panels wait in the hits until all are done.
func (f tileFilter) wideSums(eight func(q, row, sum VecVirtual)) {
	f.spillStarts()
	size, stretch, evens := l1.codeBytes(), wideL1Stretch, wideEvens()
	if f.pairs {
		stretch = widePairStretch
	}
	top, tooFar := here("panel"), label("tooFar")
	var halves, sums []VecVirtual // of each probe; a half has eight rows, in the low halves of its lanes
	for i := range 2 * len(f.codes) {
		halves = append(halves, wideSpread(f.start(i/2)))
	}
	next, within := copied(f.panel), K()
	leaveIfNone := func() {
		KORTESTW(within, within)
		JZ(LabelRef(tooFar))
	}
	eachStretch(size, stretch, func(offset Register) {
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
	}, func(offset Register) {
		if !f.pairs {
			VPTESTMQ_BCST(constant("lowSign", 8, U64(1<<31)), eitherOf(halves), within)
			leaveIfNone()
			return
		}
		sums = joinHalves(halves, evens)
		VPTESTMD_BCST(constant("sign", 4, U32(1<<31)), eitherOf(append(slices.Clone(sums), f.pastRowRadii(sums))), within)
		CMPQ(offset, size)
		unless(JGE, leaveIfNone) // whether a whole panel has a pair is too hard to foresee
	})
	if !f.pairs {
		sums = joinHalves(halves, evens)
	}
	f.holdSums(sums, within)
	Label(tooFar)
	IMUL3Q(Imm(panelRows), size, next)
	ADDQ(next, f.panel)
	INCQ(f.number)
	CMPQ(f.panel, f.end)
	JCS(top)
	f.keepHeldSums()
}

// start is what a probe's sums start from. That is one less than minus its limit, so that a sum is negative while it is within it.
func (f tileFilter) start(probe int) Mem { return f.spill.Offset(4 * probe) }

// toRows is what makes a probe's sums the same for a limit of only what it lost, rounded up. The rows' radii add to that.
func (f tileFilter) toRows(probe int) Mem { return f.spill.Offset(4 * (tile + probe)) }

func (f tileFilter) spillStarts() {
	for i := range f.codes {
		limit, start, lost := XMM(), GP64(), GP64()
		if VMOVSS(f.probe(i, probeLimit), limit); f.pairs {
			VADDSS(f.probe(i, pairLost), limit, limit)
		}
		if VCVTTSS2SIQ(limit, start); f.pairs {
			VCVTTSS2SIQ(f.probe(i, pairLost), lost)
			NOTQ(lost)
			ADDQ(start, lost)
			MOVL(lost.As32(), f.toRows(i))
		}
		NOTQ(start)
		MOVL(start.As32(), f.start(i))
	}
}

// wideEvens returns the indexes of the low halves of two vectors' lanes.
func wideEvens() VecVirtual {
	var evens []Constant
	for row := range panelRows {
		evens = append(evens, U32(2*row))
	}
	return wideLoad(constant("evens", 64, evens...))
}

func joinHalves(halves []VecVirtual, evens VecVirtual) (sums []VecVirtual) {
	for i := 0; i < len(halves); i += 2 {
		sum := ZMM()
		VMOVDQA32(evens, sum)
		VPERMI2D(halves[i+1], halves[i], sum)
		sums = append(sums, sum)
	}
	return sums
}

// pastRowRadii returns a vector that is negative for each row that may have a probe within its own radius.
func (f tileFilter) pastRowRadii(sums []VecVirtual) VecVirtual {
	least, other := ZMM(), ZMM()
	VPADDD_BCST(f.toRows(0), sums[0], least)
	for i := 1; i < len(sums); i++ {
		VPADDD_BCST(f.toRows(i), sums[i], other)
		VPMINSD(other, least, least)
	}
	VCVTTPS2DQ(at(f.pairRows(f.number), 0), other)
	VPSUBD(other, least, least)
	return least
}

// eitherOf returns the bits that are set in any of two or more vectors.
func eitherOf(vectors []VecVirtual) VecVirtual {
	const eitherOfThree = 0xfe
	all := ZMM()
	VPORD(vectors[0], vectors[1], all)
	for i := 2; i < len(vectors); i += 2 {
		VPTERNLOGD(Imm(eitherOfThree), vectors[i], vectors[min(i+1, len(vectors)-1)], all)
	}
	return all
}

// holdSums stores a panel's sums in a hit for each probe, and moves past those unless no row is within.
func (f tileFilter) holdSums(sums []VecVirtual, within OpmaskVirtual) {
	for i, sum := range sums {
		VMOVDQU32(sum, at(f.hit, i*hitBytes))
	}
	next := copied(f.number)
	MOVL(next.As32(), at(f.hit, hitPanel))
	LEAQ(at(f.hit, len(sums)*hitBytes), next)
	KORTESTW(within, within)
	CMOVQNE(next, f.hit)
}

// keepHeldSums turns what holdSums left into hits, in place.
func (f tileFilter) keepHeldSums() {
	held, end := base("hits"), copied(f.hit)
	MOVQ(held, f.hit)
	CMPQ(held, end)
	unless(JEQ, func() {
		top, number := here("held"), GP64()
		MOVL(at(held, hitPanel), number.As32())
		MOVQ(number, f.number)
		rows := f.pairRows(f.number)
		for i := range f.codes {
			scores := wideLoad(at(held, i*hitBytes))
			VPSUBD_BCST(f.start(i), scores, scores)
			VCVTDQ2PS(scores, scores)
			f.wideKeep(f.number, i, scores, rows)
		}
		ADDQ(U32(len(f.codes)*hitBytes), held)
		CMPQ(held, end)
		JCS(top)
	})
}
