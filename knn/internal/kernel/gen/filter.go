package main

//nolint:revive // dot imports let the generator read as assembly
import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const lessOrEqual = 2 // a predicate of VCMPPS

// filter is the state that every filter keeps while it walks the panels.
type filter struct {
	hit, panel, probes Register
	number, end        Mem  // of the current panel, and of all panels
	pairs              bool // the rows have radii too
}

func newFilter(name string) filter {
	TEXT(name, 0, "func(hits, panels, codes, probes []byte, stride int) int")
	return beginFilter(false)
}

func newPairFilter(name string) filter {
	TEXT(name, 0, "func(hits, panels, codes, probes []byte, stride int, rows []byte) int")
	return beginFilter(true)
}

func beginFilter(pairs bool) filter {
	f := filter{pairs: pairs, hit: base("hits"), panel: base("panels"), probes: base("probes"), number: AllocLocal(8), end: AllocLocal(8)}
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

// keepPair is keep for scores in two vectors.
func (f filter) keepPair(scores [2]VecVirtual, probe Op, limitAt Mem) {
	limit := YMM()
	VBROADCASTSS(limitAt, limit)
	f.keepMasked(scores, probe, maskOf(scores, limit))
}

func (f filter) keepMasked(scores [2]VecVirtual, probe Op, mask GPVirtual) {
	VMOVUPS(scores[0], at(f.hit, 0))
	VMOVUPS(scores[1], at(f.hit, 32))
	f.keep(f.number, probe, mask)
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

// filterBox takes one probe at a time, so that it can leave a panel once all its rows are too far.
func filterBox(n norm) {
	f := newFilter(fmt.Sprintf("filter%sAVX2", n))
	codeBytes := n.codeBytes()
	panel := here("panel")
	codes, probes, probe := base("codes"), copied(f.probes), zeroed()
	nextProbe, tooFar := here("probe"), label("tooFar")
	rows := n.scoreRows(f.panel, codes, codeBytes, n.boxLimit(at(probes, probeLimit)), LabelRef(tooFar))
	f.keepPair([2]VecVirtual{n.packScores(rows[0], rows[1]), n.packScores(rows[2], rows[3])}, probe.As16(), at(probes, probeLimit))
	Label(tooFar)
	ADDQ(codeBytes, codes)
	ADDQ(Imm(probeBytes), probes)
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

// boxLimit spreads a probe's limit as scoreRows compares it: in each row for L1, each byte for LMax.
func (n norm) boxLimit(from Mem) VecVirtual {
	whole, limit := GP64(), YMM()
	VCVTTSS2SIQ(from, whole)
	if n == lMax {
		VMOVQ(atMost(whole, 255), limit.AsX())
		VPBROADCASTB(limit.AsX(), limit)
	} else {
		VMOVQ(whole, limit.AsX())
		VPBROADCASTQ(limit.AsX(), limit)
	}
	return limit
}

// scoreRows compares a probe with a panel, four rows to a vector. Every 64 columns, and at the
// end, it jumps to tooFar if no row is still within the limit.
func (n norm) scoreRows(panel, codes, codeBytes Register, limit VecVirtual, tooFar LabelRef) []VecVirtual {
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
	}, func() { n.jumpIfTooFar(rows, limit, tooFar) })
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

func (n norm) jumpIfTooFar(rows []VecVirtual, limit VecVirtual, tooFar LabelRef) {
	all, mask := YMM(), GP32()
	if n == l1 {
		VPMINSD(rows[0], rows[1], all)
		VPMINSD(rows[2], all, all)
		VPMINSD(rows[3], all, all)
		VPCMPGTQ(limit, all, all)
		VMOVMSKPD(all, mask)
		CMPL(mask, Imm(15))
		JEQ(tooFar)
		return
	}
	VPXOR(all, all, all)
	for _, row := range rows {
		within := YMM()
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
