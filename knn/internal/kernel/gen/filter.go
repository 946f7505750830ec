package main

//nolint:revive // dot imports let the generator read as assembly
import (
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const lessOrEqual = 2 // a predicate of VCMPPS

// filter is the state that every filter keeps while it walks the panels.
type filter struct {
	hit, panel, probes Register
	number, end        Mem // of the current panel, and of all panels
	norm               norm
	pairs              bool // the rows have radii too
}

// newFilter takes any parameters that follow the usual ones.
func newFilter(name string, n norm, pairs bool, more ...string) filter {
	parameters := []string{"hits, panels, codes, probes []byte, stride int"}
	if pairs {
		name, parameters = "Pairs"+name, append(parameters, "rows []byte")
	}
	TEXT("filter"+name, 0, "func("+strings.Join(append(parameters, more...), ", ")+") int")
	f := filter{norm: n, pairs: pairs, hit: base("hits"), panel: base("panels"), probes: base("probes"), number: AllocLocal(8), end: AllocLocal(8)}
	end := length("panels")
	ADDQ(f.panel, end)
	MOVQ(end, f.end)
	MOVQ(U32(0), f.number)
	return f
}

// codeBytes returns the size of one probe's codes.
func (n norm) codeBytes() Register {
	size := Load(Param("stride"), GP64())
	if n == l2 {
		headers := GP64()
		LEAQ(at(size, 4*chunkSteps-1), headers)
		SHRQ(Imm(7), headers)
		LEAQ(Mem{Base: size, Index: headers, Scale: 4}, size)
	} else {
		ADDQ(Imm(7), size)
		ANDQ(I8(-8), size)
	}
	return size
}

// keep completes a hit whose scores are stored, and moves past it unless its mask is empty.
func (f filter) keep(panel Mem, probe Op, mask GPVirtual) {
	next := copied(panel)
	MOVL(next.As32(), at(f.hit, hitPanel))
	MOVW(probe, at(f.hit, hitProbe))
	MOVW(mask.As16(), at(f.hit, hitMask))
	LEAQ(at(f.hit, hitBytes), next)
	TESTL(mask.As32(), mask.As32())
	CMOVQNE(next, f.hit)
}

// keepHalves tests the scores of the probe at i, which are in two vectors, and keeps them under its number.
func (f filter) keepHalves(i int, number Op, scores [2]VecVirtual, rows Register) {
	within := signBits(func(half int) VecVirtual { return f.room(i, scores[half], at(rows, 32*half), YMM) })
	XORL(U32(0xffff), within.As32())
	VMOVUPS(scores[0], at(f.hit, 0))
	VMOVUPS(scores[1], at(f.hit, 32))
	f.keep(f.number, number, within)
}

func maskOf(scores [2]VecVirtual, limit VecVirtual) GPVirtual {
	return signBits(func(half int) VecVirtual {
		within := YMM()
		VCMPPS(Imm(lessOrEqual), limit, scores[half], within)
		return within
	})
}

// signBits returns the 16 signs of two vectors.
func signBits(vector func(half int) VecVirtual) GPVirtual {
	masks := [2]GPVirtual{GP64(), GP64()}
	for half, mask := range masks {
		VMOVMSKPS(vector(half), mask.As32())
	}
	SHLL(Imm(8), masks[1].As32())
	ORL(masks[1].As32(), masks[0].As32())
	return masks[0]
}

// everyHit returns the first of hits 0, every, 2*every..., the bytes between them, and their end.
func everyHit() (hit, step, end Register) {
	hit, step, end = base("hits"), Load(Param("every"), GP64()), length("hits")
	IMUL3Q(Imm(hitBytes), step, step)
	IMUL3Q(Imm(hitBytes), end, end)
	ADDQ(hit, end)
	return hit, step, end
}

func mark() {
	markBy("markAVX2", YMM, func(hit Mem, limit VecVirtual) GPVirtual {
		return maskOf(loadPair(hit), limit)
	})
}

func markBy(name string, vector func() VecVirtual, within func(hit Mem, limit VecVirtual) GPVirtual) {
	TEXT(name, NOSPLIT, "func(hits []byte, every int, limit float32) int")
	hit, step, end := everyHit()
	rows, limit := zeroed(), vector()
	VBROADCASTSS(Load(Param("limit"), XMM()), limit)
	top := here("hit")
	mask := within(at(hit, 0), limit)
	MOVW(mask.As16(), at(hit, hitMask))
	POPCNTQ(mask, mask)
	ADDQ(mask, rows)
	ADDQ(step, hit)
	CMPQ(hit, end)
	JCS(top)
	Store(rows, ReturnIndex(0))
	finish()
}

// list packs each half of a hit by a table, so that no branch depends on a mask.
func list() {
	TEXT("listAVX2", NOSPLIT, "func(lists *byte, hits []byte, every int)")
	lists, table, eight := Load(Param("lists"), GP64()), GP64(), vector("eight", U32(8))
	LEAQ(setBits(), table)
	hit, step, end := everyHit()
	top, probe, count, rows, first := here("hit"), GP64(), GP64(), GP64(), YMM()
	MOVWQZX(at(hit, hitProbe), probe)
	countAt := Mem{Base: lists, Index: probe, Scale: 4, Disp: tile * mostRows * 8}
	MOVLQSX(countAt, count)
	IMUL3Q(U32(mostRows*8), probe, rows)
	ADDQ(lists, rows)
	VPBROADCASTD(at(hit, hitPanel), first)
	VPSLLD(Imm(4), first, first)
	masks := [2]GPVirtual{GP64(), GP64()}
	for half, mask := range masks {
		MOVBQZX(at(hit, hitMask+half), mask)
	}
	for half, mask := range masks {
		lanes, scores, pairs := YMM(), YMM(), YMM()
		VPMOVZXBD(Mem{Base: table, Index: mask, Scale: 8}, lanes)
		VPERMD(at(hit, 32*half), lanes, scores)
		VPADDD(first, lanes, lanes)
		VPUNPCKLDQ(scores, lanes, pairs)
		VMOVDQU(pairs, Mem{Base: rows, Index: count, Scale: 8})
		VPUNPCKHDQ(scores, lanes, pairs)
		VMOVDQU(pairs, Mem{Base: rows, Index: count, Scale: 8, Disp: 32})
		POPCNTQ(mask, mask)
		ADDQ(mask, count)
		if half == 0 {
			VPADDD(eight, first, first)
		}
	}
	MOVL(count.As32(), countAt)
	ADDQ(step, hit)
	CMPQ(hit, end)
	JCS(top)
	finish()
}

// setBits returns a table of the positions of each byte's set bits, a byte each, in the lanes
// from which unpacking puts them in order.
func setBits() Mem {
	var entries []Constant
	for mask := range 256 {
		var entry uint64
		lanes := []int{0, 1, 4, 5, 2, 3, 6, 7}
		for bit := range 8 {
			if mask>>bit&1 == 1 {
				entry, lanes = entry|uint64(bit)<<(8*lanes[0]), lanes[1:]
			}
		}
		entries = append(entries, U64(entry))
	}
	return constant("setBits", 8*len(entries), entries...)
}

// finish returns the number of hits.
func (f filter) finish() {
	SUBQ(base("hits"), f.hit)
	IMUL3Q(U32(0x38e38e39), f.hit, f.hit) // divides a multiple of 72, as 2^33/9 rounded up
	SHRQ(Imm(36), f.hit)
	Store(f.hit, ReturnIndex(0))
	finish()
}
