package kernel

// PairProbe is what FilterPairs needs of a query, beside its codes. Shift is what makes a score a squared length.
// No radius or loss is negative.
type PairProbe struct{ Scale, Shift, Radius, Lost float32 }

// PairRows is what FilterPairs needs of one panel's rows.
type PairRows struct{ Radii, Lost [PanelRows]float32 }

// filterPairs is a filter in which the rows have radii too. It scores a row as bias - probe.Scale*(scale*dot + probe.Shift).
// A row passes if that is within the square of the larger of its radius and the probe's, plus what both of them lost.
func filterPairs(hits []Hit, panels, codes []byte, probes []PairProbe, stride int, rows []PairRows) int {
	count, panelBytes, codeBytes := 0, L2.PanelBytes(stride), L2.CodeBytes(stride)
	for p := range len(panels) / panelBytes {
		for q, probe := range probes {
			h := &hits[count]
			*h = Hit{Panel: int32(p), Probe: uint16(q)}
			panel := panels[p*panelBytes:][:panelBytes]
			scales, biases := Weights(panel)
			for row, dot := range panelDots(panel, codes[q*codeBytes:][:codeBytes]) {
				h.Scores[row] = biases[row] - probe.Scale*(scales[row]*float32(dot)+probe.Shift)
				if reach := max(probe.Radius, rows[p].Radii[row]) + (probe.Lost + rows[p].Lost[row]); h.Scores[row] <= reach*reach {
					h.Mask |= 1 << row
				}
			}
			count += min(1, int(h.Mask))
		}
	}
	return count
}

// InsertAlign is what the number of keys that Insert takes is a multiple of.
const InsertAlign = 8

// insert puts a key in its place among sorted ones, and returns the last. What makes room is the key
// with the same low half, of which there is at most one, or else the last. If that is no higher than
// the new key, nothing changes. No key has its top bit set. isNew promises that none has the same low half.
func insert(sorted []uint64, key uint64, isNew bool) (last uint64) {
	end := len(sorted) - 1
	for i := 0; i < len(sorted) && !isNew; i++ {
		if uint32(sorted[i]) == uint32(key) {
			end = i
		}
	}
	var before uint64
	for i, other := range sorted[:end+1] {
		sorted[i], before = min(other, max(before, key)), other
	}
	return sorted[len(sorted)-1]
}
