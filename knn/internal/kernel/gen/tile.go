package main

//nolint:revive // dot imports let the generator read as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// tileFilter is a filter with a fixed number of probes.
type tileFilter struct {
	filter
	codes  []Register // of each probe
	stride Mem
	spill  Mem // room for two vectors for each probe
	held   heldScores

	mostLost, reaches Mem // for pairs
}

// filterTile emits the walk over all panels once for each number of probes, so that all sums stay in registers.
func filterTile(begun filter, panels func(f tileFilter)) {
	f := tileFilter{filter: begun, stride: AllocLocal(8), spill: AllocLocal(64 * tile), held: newHeldScores(), mostLost: AllocLocal(8), reaches: AllocLocal(4 * tile)}
	MOVQ(Load(Param("stride"), GP64()), f.stride)
	codeBytes, count, done := f.norm.codeBytes(), length("probes"), label("done")
	for probes := tile; probes > 0; probes-- {
		CMPQ(count, Imm(uint64(probes)))
		unless(JNE, func() {
			f.codes = spaced(base("codes"), codeBytes, probes)
			panels(f)
			JMP(LabelRef(done))
		})
	}
	Label(done)
	f.finish()
}

func (f filter) probe(i, field int) Mem {
	if f.pairs {
		return at(f.probes, i*pairBytes+field)
	}
	return at(f.probes, i*probeBytes+field)
}

func (f filter) spread(probe, field int, vector func() VecVirtual) VecVirtual {
	v := vector()
	VBROADCASTSS(f.probe(probe, field), v)
	return v
}

// room returns a probe's limits less its scores, so that a score within its limit leaves the sign clear.
// For pairs, rows points at their Radii.
func (f filter) room(probe int, scores VecVirtual, rows Mem, vector func() VecVirtual) VecVirtual {
	limit := f.spread(probe, probeLimit, vector)
	if f.pairs {
		lost := f.spread(probe, pairLost, vector)
		if VMAXPS(rows, limit, limit); f.norm == l2 {
			VADDPS(plusRowsLost(lost, rows), limit, limit)
			VFMSUB213PS(scores, limit, limit)
			return limit
		}
		VADDPS(lost, limit, limit)
	}
	VSUBPS(scores, limit, limit)
	return limit
}
