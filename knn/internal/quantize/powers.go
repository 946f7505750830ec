package quantize

import (
	"math"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// powers turns differences between a list's codes into a floor under a Minkowski distance. A score is a sum of
// scaled powers, each rounded down, of differences from which the one step that rounding may have added is taken.
type powers struct {
	table    kernel.PowerTable
	p, reach float64 // the power, and the difference in steps that scores the most that one column can
}

const (
	mostPerColumn = math.MaxUint8
	// powersSlack allows for the rounding of powers and roots, and of a score's limit to float32.
	powersSlack = 0x1p-20
)

func newPowers(p, reach float64) *powers {
	w := &powers{p: p}
	w.reach = min(max(reach, 8), float64(len(w.table)-2))
	for difference := range w.table {
		w.table[difference] = byte(min(mostPerColumn, w.score(max(0, float64(difference-1)-powersSlack))))
	}
	return w
}

// score returns that of a length in steps.
func (w *powers) score(steps float64) float64 { return mostPerColumn * math.Pow(steps/w.reach, w.p) }

// limit returns a score that every row within so many steps is within.
func (w *powers) limit(steps float64) float32 {
	return float32(min(w.score(steps*(1+powersSlack)), kernel.MaxBoxLimit))
}

// steps returns at most the length that has a score.
func (w *powers) steps(score float32) float64 {
	return w.reach * math.Pow(float64(score)/mostPerColumn, 1/w.p) * (1 - powersSlack)
}
