package main

//nolint:revive // dot imports let the generator read as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// dots moves each query code's sign to the row's, so that VPMADDUBSW stays under 2 x 127 x 127.
func dots() {
	compare("dotsAVX2", func(q VecVirtual) func(x VecVirtual) {
		size := YMM()
		VPABSB(q, size)
		return func(x VecVirtual) {
			VPSIGNB(q, x, x)
			VPMADDUBSW(x, size, x)
			VPMADDWD(constant("ones", 32, U32(0x00010001)), x, x)
		}
	})
}

func differences() {
	compare("differencesAVX2", func(q VecVirtual) func(x VecVirtual) {
		return func(x VecVirtual) { VPSADBW(q, x, x) }
	})
}

// compare takes four rows at a time, so that their cache misses overlap, and then single ones.
// For a vector of the query, terms returns what turns a vector of a row into int32 to add up.
func compare(name string, terms func(q VecVirtual) func(x VecVirtual)) {
	TEXT(name, NOSPLIT, "func(out []int32, query, codes []byte, ids []int32)")
	out, query, codes, ids, size, count := base("out"), base("query"), base("codes"), base("ids"), length("query"), length("ids")
	for _, width := range []int{4, 1} {
		countDown(count, width, func() {
			rows, sums := make([]Register, width), []VecVirtual{zeroVector(), zeroVector(), zeroVector(), zeroVector()}
			for i := range rows {
				rows[i] = element(codes, at(ids, 4*i), size)
			}
			eachVector(size, func(offset Register) {
				q := YMM()
				VMOVDQU(indexed(query, offset), q)
				term := terms(q)
				for i, row := range rows {
					x := YMM()
					VMOVDQU(indexed(row, offset), x)
					term(x)
					VPADDD(x, sums[i], sums[i])
				}
			})
			VPHADDD(sums[1], sums[0], sums[0])
			VPHADDD(sums[3], sums[2], sums[2])
			VPHADDD(sums[2], sums[0], sums[0])
			VEXTRACTI128(Imm(1), sums[0], sums[1].AsX())
			VPADDD(sums[1].AsX(), sums[0].AsX(), sums[0].AsX())
			if width == 1 {
				VMOVD(sums[0].AsX(), at(out, 0))
			} else {
				VMOVDQU(sums[0].AsX(), at(out, 0))
			}
			ADDQ(Imm(uint64(4*width)), out)
			ADDQ(Imm(uint64(4*width)), ids)
		})
	}
	finish()
}
