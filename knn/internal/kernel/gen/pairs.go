package main

//nolint:revive // dot imports let the generator read as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// pairRows returns the address of a panel's PairRows, or nil in a filter that has none.
func (f filter) pairRows(panel Mem) Register {
	if !f.pairs {
		return nil
	}
	rows := GP64()
	IMUL3Q(U32(pairRowsBytes), panel, rows)
	ADDQ(base("rows"), rows)
	return rows
}

// spillLosses stores the most that any probe lost, and each probe's radius plus what it lost.
func (f tileFilter) spillLosses() {
	most := XMM()
	VMOVSS(f.probe(0, pairLost), most)
	for i := 1; i < len(f.codes); i++ {
		VMAXSS(f.probe(i, pairLost), most, most)
	}
	VMOVSS(most, f.mostLost)
	for i := range f.codes {
		reach := XMM()
		VMOVSS(f.probe(i, probeLimit), reach)
		VADDSS(f.probe(i, pairLost), reach, reach)
		VMOVSS(reach, f.reaches.Offset(4*i))
	}
}

// rowsRoom returns the square of the most that some rows can reach, less their least scores. rows points at their Radii.
func (f tileFilter) rowsRoom(least VecVirtual, rows Mem, room VecVirtual) VecVirtual {
	VBROADCASTSS(f.mostLost, room)
	VADDPS(rows, plusRowsLost(room, rows), room)
	VFMSUB213PS(least, room, room)
	return room
}

// plusRowsLost adds to lost what the rows lost. rows points at their Radii.
func plusRowsLost(lost VecVirtual, rows Mem) VecVirtual {
	VADDPS(rows.Offset(4*panelRows), lost, lost)
	return lost
}

// testPairs is the AVX2 filter's test of a panel's scores, for pairs. It first tries only the least score of each probe and of
// each row. Those are found as integers, which more of a CPU's units compare: that misorders only negative scores, which all pass.
func (f tileFilter) testPairs(scores [][2]VecVirtual) {
	rows, signs, mask := f.pairRows(f.number), vector("allBits", U32(0xffffffff)), GP32()
	lost := YMM()
	VMOVUPS(at(rows, 4*panelRows), lost)
	VPMAXSD(at(rows, 4*panelRows+32), lost, lost)
	for i, pair := range scores {
		least, reach := YMM(), YMM()
		VPMINSD(pair[0], pair[1], least)
		VBROADCASTSS(f.reaches.Offset(4*i), reach)
		VADDPS(lost, reach, reach)
		VFMSUB213PS(least, reach, reach)
		VPAND(reach, signs, signs)
	}
	for half := range 2 {
		least := YMM()
		VPMINSD(scores[0][half], scores[len(scores)-1][half], least)
		for i := 1; i < len(scores)-1; i++ {
			VPMINSD(scores[i][half], least, least)
		}
		VPAND(f.rowsRoom(least, at(rows, 32*half), YMM()), signs, signs)
	}
	VMOVMSKPS(signs, mask)
	CMPL(mask, U32(0xff))
	unless(JEQ, func() {
		for i, pair := range scores {
			f.keepHalves(i, U16(i), pair, rows)
		}
	})
}
