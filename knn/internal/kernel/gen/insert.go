package main

//nolint:revive // dot imports let the generator read as assembly
import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const insertSignature = "func(sorted []uint64, key uint64, isNew bool) (last uint64)"

// insert goes from the last keys to the first, so that it can load each key's predecessor before that is overwritten.
func insert() {
	TEXT("insertAVX2", NOSPLIT, insertSignature)
	sorted, size, key := base("sorted"), floatBytes("sorted"), YMM()
	VMOVQ(Load(Param("key"), GP64()), key.AsX())
	VPBROADCASTQ(key.AsX(), key)
	// No key above replaced moves, unless that is nil.
	shift := func(replaced VecVirtual) {
		move := func(place Mem, before VecVirtual) {
			others, moves, other := YMM(), YMM(), YMM()
			VMOVDQU(place, others)
			if VPCMPGTQ(key, others, moves); replaced != nil {
				VPCMPGTQ(replaced, others, other)
				VPANDN(moves, other, moves)
			}
			VPCMPGTQ(key, before, other)
			VBLENDVPD(other, before, key, before)
			VBLENDVPD(moves, before, others, others)
			VMOVDQU(others, place)
		}
		offset, before := GP64(), YMM()
		LEAQ(at(size, -32), offset)
		top := here("keys")
		VMOVDQU(indexed(sorted, offset).Offset(-8), before)
		move(indexed(sorted, offset), before)
		SUBQ(Imm(32), offset)
		JNZ(top)
		VPERMQ(Imm(0b10_01_00_00), at(sorted, 0), before)
		VPBLENDD(Imm(0b11), key, before, before)
		move(at(sorted, 0), before)
		returnLast(sorted, size)
	}
	ifNew(func() { shift(nil) })
	shift(withSameLowHalf(sorted, size, key))
}

// withSameLowHalf spreads the key that has the low half of another, or else the highest that there can be.
func withSameLowHalf(sorted, size Register, key VecVirtual) VecVirtual {
	highest, lacking, other := vector("highestKey", U64(1<<63-1)), zeroVector(), YMM()
	eachVector(size, func(offset Register) {
		others, same := YMM(), YMM()
		VMOVDQU(indexed(sorted, offset), others)
		VPCMPEQD(others, key, same)
		VPSHUFD(Imm(0b10_10_00_00), same, same)
		VPANDN(same, others, same)
		VPOR(same, lacking, lacking)
	})
	for _, order := range []uint64{0b01_00_11_10, 0b10_11_00_01} {
		VPERMQ(Imm(order), lacking, other)
		VPOR(other, lacking, lacking)
	}
	VPANDN(highest, lacking, highest)
	return highest
}

func ifNew(body func()) {
	isNew := Load(Param("isNew"), GP8())
	TESTB(isNew, isNew)
	unless(JZ, body)
}

func returnLast(sorted, size Register) {
	Store(copied(indexed(sorted, size).Offset(-8)), ReturnIndex(0))
	finish()
}

// wideInsert moves the keys up to the one with the same low half, and none after it. Without one, all may move.
func wideInsert() {
	TEXT("insertAVX512", NOSPLIT, insertSignature)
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
		returnLast(sorted, size)
	}
	ifNew(func() { shift(func(VecVirtual) []Op { return nil }) })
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
