package kernel

// PairProbe is what FilterPairs needs of a query, beside its codes. Only L2 uses Scale, and Shift, which makes a score
// a squared length. No radius is negative, nor is a loss for L2. Otherwise a radius is at most MaxBoxLimit, and a loss within half of that of 0.
type PairProbe struct{ Scale, Shift, Radius, Lost float32 }

// PairRows is what FilterPairs needs of one panel's rows. Only L2 uses Lost.
type PairRows struct{ Radii, Lost [PanelRows]float32 }

// filterPairs is a filter in which the rows have radii too. A row passes if it is within the larger of its radius
// and the probe's, plus what was lost. For L2 a score is the squared length bias - probe.Scale*(scale*dot + probe.Shift).
func (n Norm) filterPairs(hits []Hit, panels, codes []byte, probes []PairProbe, stride int, rows []PairRows) int {
	count, panelBytes, codeBytes := 0, n.PanelBytes(stride), n.CodeBytes(stride)
	for p := range len(panels) / panelBytes {
		for q, probe := range probes {
			h := &hits[count]
			*h = Hit{Scores: n.pairScores(panels[p*panelBytes:][:panelBytes], codes[q*codeBytes:][:codeBytes], probe), Panel: int32(p), Probe: uint16(q)}
			for row, score := range h.Scores {
				radius := max(probe.Radius, rows[p].Radii[row])
				limit := radius + probe.Lost
				if reach := radius + (probe.Lost + rows[p].Lost[row]); n == L2 {
					limit = reach * reach
				}
				if score <= limit {
					h.Mask |= 1 << row
				}
			}
			count += min(1, int(h.Mask))
		}
	}
	return count
}

func (n Norm) pairScores(panel, codes []byte, probe PairProbe) (scores [PanelRows]float32) {
	if n != L2 {
		return n.boxScores(panel, codes)
	}
	scales, biases := Weights(panel)
	for row, dot := range panelDots(panel, codes) {
		scores[row] = biases[row] - probe.Scale*(scales[row]*float32(dot)+probe.Shift)
	}
	return scores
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
