package main

//nolint:revive // dot imports let the generator read as assembly
import (
	"slices"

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

func (f tileFilter) mostLost() Mem { return f.spill.Offset(4 * tile) }

// spillMostLost stores the most that any probe lost.
func (f tileFilter) spillMostLost() {
	most := XMM()
	VMOVSS(f.probe(0, pairLost), most)
	for i := 1; i < len(f.codes); i++ {
		VMAXSS(f.probe(i, pairLost), most, most)
	}
	VMOVSS(most, f.mostLost())
}

// pairRoom returns the square of the larger radius plus what was lost, less the scores. rows points at their Radii.
func pairRoom(room, scores, radius, lost VecVirtual, rows Mem) VecVirtual {
	VMAXPS(rows, radius, room)
	VADDPS(lost, room, room)
	VFMSUB213PS(scores, room, room)
	return room
}

// plusRowsLost adds to lost what the rows lost. rows points at their Radii.
func plusRowsLost(lost VecVirtual, rows Mem) VecVirtual {
	VADDPS(rows.Offset(4*panelRows), lost, lost)
	return lost
}

// testPairs is the AVX2 filter's test of a panel's scores, for pairs.
func (f tileFilter) testPairs(scores [][2]VecVirtual) {
	rows, signs, mask := f.pairRows(f.number), vector("allBits", U32(0xffffffff)), GP32()
	for i, pair := range scores {
		for half, score := range pair {
			VPAND(f.room(i, score, at(rows, 32*half), YMM), signs, signs)
		}
	}
	VMOVMSKPS(signs, mask)
	CMPL(mask, U32(0xff))
	unless(JEQ, func() {
		for i, pair := range scores {
			f.keepHalves(i, U16(i), pair, rows)
		}
	})
}

// wideInsert moves the keys up to the one with the same low half, and none after it. Without one, all may move.
func wideInsert() {
	TEXT("insertAVX512", NOSPLIT, "func(sorted []uint64, key uint64, isNew bool) (last uint64)")
	sorted, size, key, before := base("sorted"), floatBytes("sorted"), ZMM(), wideZero()
	VPBROADCASTQ(Load(Param("key"), GP64()), key)
	// moving returns the mask, if any, of the lanes that may change.
	shift := func(moving func(others VecVirtual) []Op) {
		eachStep(size, 64, func(offset Register) {
			others, moved := wideLoad(indexed(sorted, offset)), ZMM()
			mask := moving(others)
			VALIGNQ(Imm(7), before, others, moved)
			VMOVDQA64(others, before)
			VPMAXUQ(key, moved, moved)
			VPMINUQ(slices.Concat([]Op{others, moved}, mask, []Op{others})...)
			VMOVDQU64(others, indexed(sorted, offset))
		})
		last := GP64()
		MOVQ(indexed(sorted, size).Offset(-8), last)
		Store(last, ReturnIndex(0))
		finish()
	}
	isNew := Load(Param("isNew"), GP8())
	TESTB(isNew, isNew)
	unless(JZ, func() { shift(func(VecVirtual) []Op { return nil }) })
	lowHalf, unseen := ZMM(), copied(U32(0xff))
	VPBROADCASTQ(constant("lowHalf", 8, U64(1<<32-1)), lowHalf)
	shift(func(others VecVirtual) []Op {
		differing, same, lanes, after := ZMM(), K(), GP64(), GP64()
		VPXORQ(others, key, differing)
		VPTESTNMQ(lowHalf, differing, same)
		KMOVW(same, after.As32())
		LEAQ(at(after, -1), lanes)
		XORQ(after, lanes) // those up to the first that is the same, or all 64
		ANDQ(unseen, lanes)
		KMOVW(lanes.As32(), same)
		DECQ(after)
		SARQ(Imm(8), after)
		ANDQ(after, unseen)
		return []Op{same}
	})
}
