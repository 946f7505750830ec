package main

//nolint:revive // dot imports let the generator read as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// comparer is one way to compare codes. Sums begin as start. For a vector of the query, terms
// returns what adds a vector of a row to a sum of int32.
type comparer struct {
	start VecVirtual
	terms func(q VecVirtual) func(row Mem, sum VecVirtual)
}

// dots moves each query code's sign to the row's, so that VPMADDUBSW stays under 2 x 127 x 127.
func dots() {
	compare("dotsAVX2", 32, func(_, _ Register) comparer {
		return comparer{zeroVector(), func(q VecVirtual) func(Mem, VecVirtual) {
			size := YMM()
			VPABSB(q, size)
			return func(row Mem, sum VecVirtual) {
				x := YMM()
				VMOVDQU(row, x)
				VPSIGNB(q, x, x)
				VPMADDUBSW(x, size, x)
				VPMADDWD(constant("ones", 32, U32(0x00010001)), x, x)
				VPADDD(x, sum, sum)
			}
		}}
	})
}

func differences() {
	compare("differencesAVX2", 32, func(_, _ Register) comparer { return differ(zeroVector(), YMM) })
}

func differ(zero VecVirtual, newVector func() VecVirtual) comparer {
	return comparer{zero, func(q VecVirtual) func(Mem, VecVirtual) {
		return func(row Mem, sum VecVirtual) {
			x := newVector()
			VPSADBW(row, q, x)
			VPADDD(x, sum, sum)
		}
	}}
}

// compare takes four rows at a time, so that their cache misses overlap, and then single ones.
// Its vectors have so many bytes.
func compare(name string, bytes int, prepare func(query, size Register) comparer) {
	TEXT(name, NOSPLIT, "func(out []int32, query, codes []byte, ids []int32)")
	out, query, codes, ids, size, count := base("out"), base("query"), base("codes"), base("ids"), length("query"), length("ids")
	c, newVector := prepare(query, size), map[int]func() VecVirtual{32: YMM, 64: ZMM}[bytes]
	for _, width := range []int{4, 1} {
		countDown(count, width, func() {
			rows, wide := make([]Register, width), []VecVirtual{newVector(), newVector(), newVector(), newVector()}
			for i := range rows {
				rows[i] = element(codes, at(ids, 4*i), size)
			}
			for _, sum := range wide {
				VMOVAPS(c.start, sum)
			}
			eachStep(size, bytes, func(offset Register) {
				q := newVector()
				VMOVUPS(indexed(query, offset), q)
				add := c.terms(q)
				for i, row := range rows {
					add(indexed(row, offset), wide[i])
				}
			})
			var sums []Register
			for _, sum := range wide {
				if sums = append(sums, sum.AsY()); bytes == 64 {
					high := YMM()
					VEXTRACTI64X4(Imm(1), sum, high)
					VPADDD(high, sum.AsY(), sum.AsY())
				}
			}
			VPHADDD(sums[1], sums[0], sums[0])
			VPHADDD(sums[3], sums[2], sums[2])
			VPHADDD(sums[2], sums[0], sums[0])
			VEXTRACTI128(Imm(1), sums[0], wide[1].AsX())
			VPADDD(wide[1].AsX(), wide[0].AsX(), wide[0].AsX())
			if width == 1 {
				VMOVD(wide[0].AsX(), at(out, 0))
			} else {
				VMOVDQU(wide[0].AsX(), at(out, 0))
			}
			ADDQ(Imm(uint64(4*width)), out)
			ADDQ(Imm(uint64(4*width)), ids)
		})
	}
	finish()
}
