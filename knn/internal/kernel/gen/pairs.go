package main

//nolint:revive // dot imports let the generator read as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// pairRows returns the address of a panel's PairRows, or nil in a filter that has none.
func (f tileFilter) pairRows(panel Mem) Register {
	if !f.pairs {
		return nil
	}
	rows := GP64()
	IMUL3Q(U32(pairRowsBytes), panel, rows)
	ADDQ(base("rows"), rows)
	return rows
}

// testPairs is the AVX2 filter's test of a panel's scores, for pairs.
func (f tileFilter) testPairs(scores [][2]VecVirtual) {
	rows, signs, mask := f.pairRows(f.number), vector("allBits", U32(0xffffffff)), GP32()
	for i, pair := range scores {
		room := f.roomWithin(i, YMM)
		for half, score := range pair {
			VPAND(room(score, rows, 32*half), signs, signs)
		}
	}
	VMOVMSKPS(signs, mask)
	CMPL(mask, U32(0xff))
	unless(JEQ, func() {
		for i, pair := range scores {
			room := f.roomWithin(i, YMM)
			within := signBits(func(half int) VecVirtual { return room(pair[half], rows, 32*half) })
			XORL(U32(0xffff), within.As32())
			f.keepMasked(pair, U16(i), within)
		}
	})
}

// wideInsert moves the keys up to the one with the same low half, and none after it.
func wideInsert() {
	TEXT("insertAVX512", NOSPLIT, "func(sorted []uint64, key uint64) (last uint64)")
	sorted, size, key, before, moving := base("sorted"), floatBytes("sorted"), ZMM(), wideZero(), copied(U32(0xff))
	VPBROADCASTQ(Load(Param("key"), GP64()), key)
	lowHalf, last := ZMM(), GP64()
	VPBROADCASTQ(constant("lowHalf", 8, U64(1<<32-1)), lowHalf)
	eachStep(size, 64, func(offset Register) {
		others, moved, same, lanes, after := wideLoad(indexed(sorted, offset)), ZMM(), K(), GP64(), GP64()
		VPXORQ(others, key, moved)
		VPTESTNMQ(lowHalf, moved, same)
		KMOVW(same, after.As32())
		LEAQ(at(after, -1), lanes)
		XORQ(after, lanes) // those up to the first that is the same, or all 64
		ANDQ(moving, lanes)
		KMOVW(lanes.As32(), same)
		DECQ(after)
		SARQ(Imm(8), after)
		ANDQ(after, moving)
		VALIGNQ(Imm(7), before, others, moved)
		VMOVDQA64(others, before)
		VPMAXUQ(key, moved, moved)
		VPMINUQ(others, moved, same, others)
		VMOVDQU64(others, indexed(sorted, offset))
	})
	MOVQ(indexed(sorted, size).Offset(-8), last)
	Store(last, ReturnIndex(0))
	finish()
}
