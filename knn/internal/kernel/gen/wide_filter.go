package main

//nolint:revive // dot imports let the generator read as assembly
import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// widePanels is how many panels the VNNI filters take at a time, so that each load serves several products.
const widePanels = 3

func wideDotPanels(f tileFilter) {
	f.spillOffsets()
	if MOVQ(U32(0), f.held.passed); f.pairs {
		f.spillLosses()
	}
	panelBytes := copied(f.stride)
	ADDQ(Imm(8), panelBytes)
	SHLQ(Imm(4), panelBytes)
	panel := func(ahead int) Mem {
		if ahead == 0 {
			return at(f.panel, 0)
		}
		return Mem{Base: f.panel, Index: panelBytes, Scale: uint8(ahead)}
	}
	for width := widePanels; width > 0; width-- {
		top, next := here("panels"), GP64()
		IMUL3Q(Imm(uint64(width)), panelBytes, next)
		ADDQ(f.panel, next)
		CMPQ(next, f.end)
		unless(JHI, func() {
			scores := f.wideDots(width, panel)
			f.keepHeld()
			f.wideScore(scores, panel)
			f.hold(scores)
			LEAQ(panel(width-1).Offset(8*panelRows), f.panel)
			ADDQ(Imm(uint64(width)), f.number)
			JMP(top)
		})
	}
	f.keepHeld()
}

// spillOffsets stores, for each probe, the sum to start from that takes the rows' offset back out.
func (f tileFilter) spillOffsets() {
	minusOffset, size := wideSpread(constant("minusFullOffset", 4, U32(0xff80ff80))), l2.codeBytes() // -128, twice
	for i, codes := range f.codes {
		sum, header := wideZero(), zeroed()
		top := here("header")
		VPDPWSSD(wideSpread(indexed(codes, header)), minusOffset, sum)
		ADDQ(U32(4+4*chunkSteps), header)
		CMPQ(header, size)
		JLT(top)
		VMOVD(sum.AsX(), f.spill.Offset(4*i))
	}
}

// wideDots returns the products by panel and then by probe.
func (f tileFilter) wideDots(width int, panel func(int) Mem) [][]VecVirtual {
	sums := make([][]VecVirtual, width)
	for i := range f.codes {
		start := wideSpread(f.spill.Offset(4 * i))
		sums[0] = append(sums[0], start)
		for p := 1; p < width; p++ {
			sums[p] = append(sums[p], ZMM())
			VMOVDQA32(start, sums[p][i])
		}
	}
	f.chunks(func(Register) {}, func(offset Register) {
		rows := make([]VecVirtual, width)
		for p := range rows {
			rows[p] = wideLoad(panel(p))
		}
		for i, codes := range f.codes {
			q := wideSpread(indexed(codes, offset))
			for p, row := range rows {
				VPDPBUSD(q, row, sums[p][i])
			}
		}
	}, func(_, _ Register) {})
	return sums
}

func (f tileFilter) wideScore(sums [][]VecVirtual, panel func(int) Mem) {
	var scales, biases []VecVirtual
	for p := range sums {
		scales, biases = append(scales, wideLoad(panel(p))), append(biases, wideLoad(panel(p).Offset(4*panelRows)))
	}
	for i := range f.codes {
		scale, addend := f.spread(i, probeScale, ZMM), f.spread(i, probeReach, ZMM)
		for p := range sums {
			sum, first, second := sums[p][i], scale, scales[p]
			if f.pairs {
				first, second = second, first
			}
			VCVTDQ2PS(sum, sum)
			VFMADD213PS(addend, first, sum)
			VFNMADD213PS(biases[p], second, sum)
		}
	}
}

// heldScores is the scores of the last panels, which wait on the stack while the next products are taken. A branch
// on them at once would come after all other work, and a wrong prediction would leave the CPU idle for about 70 cycles.
type heldScores struct {
	scores Mem // by panel and then by probe, from the next multiple of 64 on
	passed Mem // a bit for each panel, which is set if any of its rows passed
	first  Mem // the number of the first panel
	number Mem // of the one whose hits are being made
}

func newHeldScores() heldScores {
	return heldScores{scores: AllocLocal(64 * (widePanels*tile + 1)), passed: AllocLocal(8), first: AllocLocal(8), number: AllocLocal(8)}
}

func (h heldScores) aligned() Register {
	first := GP64()
	LEAQ(h.scores.Offset(63), first)
	ANDQ(I8(-64), first)
	return first
}

// hold takes scores by panel and then by probe. It tests by subtraction, which unlike a comparison does not compete with the
// products. For pairs it allows for the most that any of them lost, which saves multiplications; keepHeld tests exactly.
func (f tileFilter) hold(scores [][]VecVirtual) {
	const allOfThree = 0x80
	held, rows := f.held.aligned(), f.pairRows(f.number)
	rooms, lost := make([][]VecVirtual, len(scores)), ZMM()
	addRoom := func(panel int, room VecVirtual) {
		if rooms[panel] = append(rooms[panel], room); len(rooms[panel]) == 3 {
			VPTERNLOGD(Imm(allOfThree), rooms[panel][2], rooms[panel][1], rooms[panel][0])
			rooms[panel] = rooms[panel][:1]
		}
	}
	if f.pairs {
		VMOVUPS(at(rows, 4*panelRows), lost)
		for p := 1; p < len(scores); p++ {
			VPMAXSD(at(rows, p*pairRowsBytes+4*panelRows), lost, lost)
		}
	}
	for i := range f.codes {
		limit := ZMM()
		if f.pairs {
			VADDPS_BCST(f.reaches.Offset(4*i), lost, limit)
			VMULPS(limit, limit, limit)
		} else {
			VBROADCASTSS(f.probe(i, probeLimit), limit)
		}
		for p := range scores {
			room := ZMM()
			VMOVUPS(scores[p][i], at(held, 64*(p*tile+i)))
			VSUBPS(scores[p][i], limit, room)
			if addRoom(p, room); f.pairs && i > 0 {
				VPMINSD(scores[p][i], scores[p][0], scores[p][0])
			}
		}
	}
	for p := 0; p < len(scores) && f.pairs; p++ {
		addRoom(p, f.rowsRoom(scores[p][0], at(rows, p*pairRowsBytes), ZMM()))
	}
	passed := zeroed()
	for _, signs := range slices.Backward(rooms) {
		if len(signs) == 2 {
			VPANDD(signs[1], signs[0], signs[0])
		}
		lanes := GP64()
		KMOVW(notNegative(signs[0]), lanes.As32())
		NEGL(lanes.As32()) // carries unless it is 0
		ADCQ(passed, passed)
	}
	MOVQ(passed, f.held.passed)
	MOVQ(copied(f.number), f.held.first)
}

func notNegative(v VecVirtual) OpmaskVirtual {
	lanes := K()
	VPTESTNMD_BCST(constant("sign", 4, U32(1<<31)), v, lanes)
	return lanes
}

// keepHeld makes hits of the held scores that passed.
func (f tileFilter) keepHeld() {
	CMPQ(f.held.passed, Imm(0))
	unless(JEQ, func() {
		top, panel := here("held"), GP64()
		MOVQ(copied(f.held.first), f.held.number)
		TZCNTQ(f.held.passed, panel)
		ADDQ(panel, f.held.number)
		IMUL3Q(U32(64*tile), panel, panel)
		held := f.held.aligned()
		ADDQ(panel, held)
		rows := f.pairRows(f.held.number)
		for i := range f.codes {
			f.wideKeep(f.held.number, i, wideLoad(at(held, 64*i)), rows)
		}
		rest := copied(f.held.passed)
		DECQ(rest)
		ANDQ(rest, f.held.passed)
		JNZ(top)
	})
}

func (f tileFilter) wideKeep(panel Mem, probe int, scores VecVirtual, rows Register) {
	VMOVUPS(scores, at(f.hit, 0))
	mask := GP64()
	KMOVW(notNegative(f.room(probe, scores, at(rows, 0), ZMM)), mask.As32())
	f.keep(panel, U16(probe), mask)
}
