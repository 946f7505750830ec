package kernel

import "math"

// For L1 and LMax, all points become unsigned bytes on one grid over a box.
// A panel holds, for every eight columns, 16 rows of 8 codes.

const (
	// BoxSteps is the number of steps along the longest side of the box.
	BoxSteps = 255
	// MaxBoxLimit is a limit that every row is within.
	MaxBoxLimit = 1 << 30
)

// PowerTable has what each difference between two codes adds to a score. The last entry serves all larger ones.
type PowerTable [128]byte

// roundBox moves each of the points that ids name to the nearest place in the box, and writes
// that as steps from low, padded with zeros. lost gets the norm of what rounding lost, in steps.
// No side of the box is longer than BoxSteps/perStep.
func (n Norm) roundBox(codes []byte, lost, low, high, points []float64, ids []int32, perStep float64) {
	size := n.CodeBytes(len(low))
	for i, id := range ids {
		var sum lanes
		clear(codes[i*size+len(low) : (i+1)*size])
		for j, x := range pointAt(points, id, len(low)) {
			exact := float64((min(max(x, low[j]), high[j]) - low[j]) * perStep)
			code := math.RoundToEven(exact)
			sum.add(n, j, exact-code)
			codes[i*size+j] = byte(code)
		}
		lost[i] = sum.total(n)
	}
}

// PackBox puts the codes that RoundBox wrote for one point into a row of a panel.
func PackBox(panel []byte, row int, codes []byte) {
	for at := 0; at < len(codes); at += 8 {
		*(*[8]byte)(panel[at*PanelRows+8*row:]) = [8]byte(codes[at:])
	}
}

// filterBox scores a row as the norm of the difference of the codes, a whole number.
func (n Norm) filterBox(hits []Hit, panels, codes []byte, probes []Probe, stride int) int {
	count, panelBytes, codeBytes := 0, n.PanelBytes(stride), n.CodeBytes(stride)
	for p := range len(panels) / panelBytes {
		for q, probe := range probes {
			hits[count].Scores = n.boxScores(panels[p*panelBytes:], codes[q*codeBytes:][:codeBytes])
			count = keep(hits, count, p, q, probe.Limit)
		}
	}
	return count
}

func (n Norm) boxScores(panel, codes []byte) (scores [PanelRows]float32) {
	for row := range scores {
		scores[row] = float32(n.codeDistance(panel[8*row:], codes))
	}
	return scores
}

func (n Norm) codeDistance(row, codes []byte) int32 {
	var sum, largest int32
	for at := 0; at < len(codes); at += 8 {
		x, q := (*[8]byte)(row[at*PanelRows:]), (*[8]byte)(codes[at:])
		for j := range x {
			difference := int32(x[j]) - int32(q[j])
			difference = max(difference, -difference)
			sum, largest = sum+difference, max(largest, difference)
		}
	}
	if n == L1 {
		return sum
	}
	return largest
}

// differences sums the absolute differences between query and each of the rows of codes that ids
// name. All are unsigned bytes, and a row is as long as query.
func differences(out []int32, query, codes []byte, ids []int32) {
	for i, id := range ids {
		var sum int32
		for j, x := range codes[int(id)*len(query):][:len(query)] {
			sum += int32(max(x, query[j]) - min(x, query[j]))
		}
		out[i] = sum
	}
}
