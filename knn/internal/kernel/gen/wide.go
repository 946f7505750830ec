package main

//nolint:revive // dot imports let the generator read as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The wide kernels are those for AVX-512, where one vector holds a value of each of a panel's 16 rows.

func wideZero() VecVirtual {
	v := ZMM()
	VPXORD(v, v, v)
	return v
}

func wideLoad(from Mem) VecVirtual {
	v := ZMM()
	VMOVDQU32(from, v)
	return v
}

func wideSpread(from Mem) VecVirtual {
	v := ZMM()
	VPBROADCASTD(from, v)
	return v
}

func wideCompares() {
	// Flipping its sign bit adds 128 to a row's code, which the query's sum takes back out.
	compare("dotsVNNI", 64, func(query, size Register) comparer {
		signs, excess, start := wideSpread(constant("signs", 4, U32(0x80808080))), wideZero(), wideZero()
		eachStep(size, 64, func(offset Register) { VPDPBUSD(indexed(query, offset), signs, excess) })
		VPSUBD(excess, start, start)
		return comparer{start, func(q VecVirtual) func(Mem, VecVirtual) {
			return func(row Mem, sum VecVirtual) {
				x := ZMM()
				VPXORD(row, signs, x)
				VPDPBUSD(q, x, sum)
			}
		}}
	})
	compare("differencesAVX512", 64, func(_, _ Register) comparer { return differ(wideZero(), ZMM) })
}

// wideMultiply gives each row a vector, and reaches the later half of the rows by a second offset.
func wideMultiply() {
	const half = productRows / 2
	TEXT("multiplyAVX512", NOSPLIT, "func(out, rows, panel []float64)")
	panel, rowBytes, later := base("panel"), length("panel"), GP64() // 8 columns, and 8 bytes to a value
	IMUL3Q(Imm(half), rowBytes, later)
	rows := spaced(base("rows"), rowBytes, half)
	var sums [productRows]VecVirtual
	for i := range sums {
		sums[i] = wideZero()
	}
	eachStep(rowBytes, 8, func(offset Register) {
		x := wideLoad(at(panel, 0))
		for i, row := range rows {
			VFMADD231PD_BCST(indexed(row, offset), x, sums[i])
			VFMADD231PD_BCST(indexed(row, later), x, sums[half+i])
		}
		ADDQ(Imm(64), panel)
		ADDQ(Imm(8), later)
	})
	out := base("out")
	for i, sum := range sums {
		VMOVUPD(sum, at(out, 64*i))
	}
	finish()
}
