package main

//nolint:revive // dot imports let the generator read as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func roundInt16() {
	TEXT("roundInt16AVX2", NOSPLIT, "func(codes []int16, center, point []float64, perStep float64) (squares int32)")
	codes, center, point, count := base("codes"), base("center"), base("point"), length("center")
	perStep, squares := YMM(), zeroVector().AsX()
	VBROADCASTSD(Load(Param("perStep"), XMM()), perStep)
	for _, cols := range []int{8, 4} {
		countDown(count, cols, func() {
			halves := []Register{XMM(), XMM()}
			VPXOR(halves[1], halves[1], halves[1])
			for i, half := range halves[:cols/4] {
				x := YMM()
				VMOVUPD(at(point, 32*i), x)
				VSUBPD(at(center, 32*i), x, x)
				VMULPD(perStep, x, x)
				VCVTPD2DQY(x, half)
			}
			packed := XMM()
			if VPACKSSDW(halves[1], halves[0], packed); cols == 8 {
				VMOVDQU(packed, at(codes, 0))
			} else {
				VMOVQ(packed, at(codes, 0))
			}
			VPMADDWD(packed, packed, packed)
			VPADDD(packed, squares, squares)
			ADDQ(Imm(uint64(2*cols)), codes)
			ADDQ(Imm(uint64(8*cols)), center)
			ADDQ(Imm(uint64(8*cols)), point)
		})
	}
	VPHADDD(squares, squares, squares)
	VPHADDD(squares, squares, squares)
	total := GP32()
	VMOVD(squares, total)
	Store(total, Return("squares"))
	finish()
}

func multiplyInt16AVX2() {
	multiplyInt16("multiplyInt16AVX2", int16Rows/2, 32, zeroVector, func(pair, columns Op, sum VecVirtual) {
		products := YMM()
		VPMADDWD(columns, pair, products)
		VPADDD(products, sum, sum)
	})
}

func multiplyInt16VNNI() {
	multiplyInt16("multiplyInt16VNNI", int16Rows, 64, wideZero, func(pair, columns Op, sum VecVirtual) { VPDPWSSD(columns, pair, sum) })
}

// multiplyInt16 takes so many rows at a time as leave all their sums in registers, which have so many bytes.
func multiplyInt16(name string, height, bytes int, zero func() VecVirtual, add func(pair, columns Op, sum VecVirtual)) {
	TEXT(name, NOSPLIT, "func(out *byte, rows, panel []int16)")
	const stepBytes = 4 * int16Cols
	out, size, newVector := Load(Param("out"), GP64()), length("panel"), map[int]func() VecVirtual{32: YMM, 64: ZMM}[bytes]
	SHRQ(Imm(3), size) // the bytes of a row
	for first := 0; first < int16Rows; first += height {
		var thirds []Register // an address reaches two rows further
		for row := first; row < first+height; row += 3 {
			third := GP64()
			IMUL3Q(Imm(uint64(row)), size, third)
			ADDQ(base("rows"), third)
			thirds = append(thirds, third)
		}
		sums, panel := make([]VecVirtual, height*stepBytes/bytes), base("panel")
		for i := range sums {
			sums[i] = zero()
		}
		eachStep(size, 4, func(Register) {
			columns := make([]VecVirtual, stepBytes/bytes)
			for i := range columns {
				columns[i] = newVector()
				VMOVUPS(at(panel, i*bytes), columns[i])
			}
			for row := range height {
				pair, from := newVector(), at(thirds[row/3], 0)
				if row%3 > 0 {
					from.Index, from.Scale = size, uint8(row%3)
				}
				VPBROADCASTD(from, pair)
				for i := range columns {
					add(pair, columns[i], sums[row*len(columns)+i])
				}
			}
			for _, third := range thirds {
				ADDQ(Imm(4), third)
			}
			ADDQ(Imm(stepBytes), panel)
		})
		for i, sum := range sums {
			VMOVUPS(sum, at(out, first*stepBytes+i*bytes))
		}
	}
	finish()
}
