// Command gen writes the amd64 versions of the Go kernels, whose comments are their contracts.
// Run it with go generate ./knn/...
package main

//nolint:revive // dot imports let the generator read as assembly
import (
	"fmt"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These mirror package kernel, whose tests compare every kernel with its Go version.
const (
	maxValue     = 1e150
	smallestSpan = 1e-140
	panelRows    = 16
	tile         = 6
	mostRows     = 4096
	rankKeys     = 32
	chunkSteps   = 32 // of four columns
	int16Rows    = 12
	int16Cols    = 16

	probeScale, probeReach, probeLimit, probeBytes                      = 0, 4, 8, 12
	pairLost, pairBytes, pairRowsBytes                                  = 12, 16, 128 // a PairProbe starts as a Probe does
	hitPanel, hitProbe, hitMask, hitBytes                               = 64, 68, 70, 72
	sourceFloat32, sourceFloat64, sourceShift, sourceSpread, sourceCols = 0, 24, 48, 72, 96
	gridLargest, gridLaneLength                                         = 0, 8
	roundingBytes                                                       = 24
)

func main() {
	gather()
	for _, n := range []norm{l2, l1, lMax} {
		distances(n)
		measureRows(n)
		gaps(n)
	}
	rough()
	roughPowers()
	extend()
	round()
	wideRound()
	mark()
	list()
	cutoff("cutoffAVX2", lowestOfPiles)
	cutoff("cutoffAVX512", wideLowestOfPiles)
	wideMark()
	insert()
	wideInsert()
	prefetch()
	rank()
	dots()
	differences()
	roundInt16()
	multiplyInt16AVX2()
	multiplyInt16VNNI()
	for _, pairs := range []bool{false, true} {
		filterTile(newFilter("DotAVX2", l2, pairs), avx2Dot{}.panels)
		filterTile(newFilter("DotVNNI", l2, pairs), wideDotPanels)
		filterTile(newFilter("L1AVX512", l1, pairs), wideL1Panels)
		filterBox(newFilter("L1AVX2", l1, pairs))
		filterBox(newFilter("LMaxAVX2", lMax, pairs))
	}
	filterTile(newFilter("PowersVBMI", l1, false, "table *byte"), widePowerPanels)
	wideCompares()
	for _, n := range []norm{l1, lMax} {
		roundBox(n)
		wideRoundBox(n)
	}
	Generate()
}

var labels int

// label returns a name that no other label has.
func label(name string) string {
	labels++
	return fmt.Sprint(name, labels)
}

// here places a new label.
func here(name string) LabelRef {
	name = label(name)
	Label(name)
	return LabelRef(name)
}

// unless emits body, to be skipped when jump is taken.
func unless(jump func(Op), body func()) {
	end := label("skip")
	jump(LabelRef(end))
	body()
	Label(end)
}

// countDown emits a loop that takes step from counter, and runs body, for as long as it can.
func countDown(counter Register, step int, body func()) {
	top := here("loop")
	CMPQ(counter, Imm(uint64(step)))
	unless(JLT, func() {
		body()
		SUBQ(Imm(uint64(step)), counter)
		JMP(top)
	})
}

// eachVector emits a loop over the byte offsets of the vectors in a point of size bytes.
func eachVector(size Register, body func(offset Register)) { eachStep(size, 32, body) }

// eachStep emits a loop over the multiples of step under size, which is positive.
func eachStep(size Register, step int, body func(offset Register)) {
	offset := zeroed()
	top := here("vector")
	body(offset)
	ADDQ(Imm(uint64(step)), offset)
	CMPQ(offset, size)
	JLT(top)
}

func base(slice string) Register   { return Load(Param(slice).Base(), GP64()) }
func length(slice string) Register { return Load(Param(slice).Len(), GP64()) }

// floatBytes returns the size of a slice of float64.
func floatBytes(slice string) Register {
	size := length(slice)
	SHLQ(Imm(3), size)
	return size
}

func zeroed() GPVirtual {
	r := GP64()
	XORL(r.As32(), r.As32())
	return r
}

func copied(from Op) GPVirtual {
	r := GP64()
	MOVQ(from, r)
	return r
}

// atMost returns the lesser of a register and a constant.
func atMost(r Register, limit int) GPVirtual {
	least := copied(U32(limit))
	CMPQ(r, least)
	CMOVQLT(r, least)
	return least
}

// element returns the address of the element, of size bytes, whose int32 index is at id.
func element(array Op, id Mem, size Register) Register {
	address := GP64()
	MOVLQSX(id, address)
	IMULQ(size, address)
	ADDQ(array, address)
	return address
}

func at(base Register, offset int) Mem  { return Mem{Base: base, Disp: offset} }
func indexed(base, offset Register) Mem { return Mem{Base: base, Index: offset, Scale: 1} }

func zeroVector() VecVirtual {
	v := YMM()
	VPXOR(v, v, v)
	return v
}

type definition struct {
	address Mem
	size    int
	values  []Constant
}

var constants = map[string]definition{}

// constant returns read-only data that repeats values for size bytes. A name stands for one such run of data.
func constant(name string, size int, values ...Constant) Mem {
	if known, ok := constants[name]; ok {
		if known.size != size || !slices.Equal(known.values, values) {
			panic("two constants are named " + name)
		}
		return known.address
	}
	constants[name] = definition{GLOBL(name, RODATA|NOPTR), size, values}
	for i, offset := 0, 0; offset < size; i++ {
		value := values[i%len(values)]
		DATA(offset, value)
		offset += value.Bytes()
	}
	return constants[name].address
}

// vector loads a constant that repeats values.
func vector(name string, values ...Constant) VecVirtual {
	v := YMM()
	VMOVDQU(constant(name, 32, values...), v)
	return v
}

func finish() {
	VZEROUPPER()
	RET()
}
