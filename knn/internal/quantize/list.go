// Package quantize stores points as one byte a value (scalar quantization), and filters them by
// those codes. All of it rests on the triangle inequality: a row is no nearer to a query than its
// codes are to the query's, less what rounding each of them lost.
package quantize

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
)

// List is some rows as byte codes, relative to a centre (for L2) or a grid (for L1 and LMax) of their own.
type List struct {
	Rows      int
	panels    []byte
	center    []float64
	shared    bool      // the centre is the encoder's Shared
	low, high []float64 // the corners of the grid
	unit      float64   // the length that scores count in: for L2 the list's radius, or else one step
	mostLost  float64   // by rounding any row, in that row's steps
	lostShare []uint8   // for L2, each row's own loss in 255ths of that, with padding to a whole panel
	meanLost  float64   // for L2, by rounding a row, as a length
	powers    *powers   // nil unless the encoder has a Power
	coarsest  float64   // for L2, the largest step of a row
}

// Scores are float32. These allow for their rounding, relative to the squares that go into them,
// and for their underflow.
const (
	scoreSlack = 0x1p-19
	scoreFloor = 1e-30
)

// Encoder is one goroutine's scratch space for making lists of a view's rows.
type Encoder struct {
	// Shared, if set, is the centre of every list for L2 that loses little precision by it. A query is
	// rounded once for all of those.
	Shared []float64
	// Power, if it is not 0, has lists for LMax bound the Minkowski distance of that power instead.
	Power float64

	view         *points.View
	loader       *points.Loader
	norm         kernel.Norm
	codes        []byte
	roundings    []kernel.Rounding
	lost, sample []float64
}

// NewEncoder returns an encoder of lists that a Filter compares by norm. loader is the view's.
func NewEncoder(view *points.View, loader *points.Loader, norm kernel.Norm) *Encoder {
	codes := make([]byte, points.MaxChunk*norm.CodeBytes(view.Stride))
	return &Encoder{view: view, loader: loader, norm: norm, codes: codes, lost: make([]float64, points.MaxChunk)}
}

const (
	// sampleRows of a list show whether its mean and its box suit its typical rows.
	sampleRows = 12
	// gridReach is how far a grid may extend from the centre, in distances of a typical row.
	gridReach = 4
	// Over manyColumns, what rounding loses adds up to more than a row loses by the few values that a tighter grid cuts off.
	manyColumns, wideGridReach = 64, 1.1
	// powersGridReach is also the largest difference that a table of powers tells from others.
	powersGridReach = 1.3
)

// Encode fills l with rows, given their mean and their bounding box, which l may keep. Any centre or
// grid gives correct bounds, and those two usually serve. But one outlier such as 999999 would drag
// them away, and leave no precision for the other rows.
func (e *Encoder) Encode(l *List, rows []int32, mean, low, high []float64) error {
	panels := fast.RoundUp(len(rows), kernel.PanelRows) / kernel.PanelRows
	l.Rows, l.panels = len(rows), make([]byte, panels*e.norm.PanelBytes(e.view.Stride))
	center, typical := mean, math.Inf(1)
	if len(rows) >= 4*sampleRows {
		center, typical = e.robustCenter(rows, mean)
	}
	if e.norm == kernel.L2 {
		if l.center, l.shared = e.Shared, e.Shared != nil && !math.IsInf(typical, 1) && e.suitsShared(center); !l.shared {
			l.center = slices.Clone(center)
		}
		return e.encodeAroundCenter(l, rows)
	}
	l.low, l.high = low, high
	reach := gridReach * typical
	if e.Power > 0 {
		reach = powersGridReach * typical
	} else if e.norm == kernel.L1 && e.view.Stride >= manyColumns {
		reach = wideGridReach * typical
	}
	if 2*reach < floats.Distance(low, high, math.Inf(1)) {
		// Moving both a row and a query into a smaller box only brings them closer.
		l.low, l.high = make([]float64, len(low)), make([]float64, len(low))
		for j, middle := range center {
			l.low[j], l.high[j] = max(low[j], middle-reach), min(high[j], middle+reach)
			l.high[j] = max(l.low[j], l.high[j]) // rounding can leave a mean outside the box
		}
	}
	if l.unit = gridStep(l.low, l.high); e.Power > 0 {
		// The table has few values, so they go to the differences that near rows have. The higher the power, the sooner those end.
		l.powers = newPowers(e.Power, reach/l.unit)
	}
	return e.encodeOnGrid(l, rows)
}

// robustCenter returns the mean, unless the median of three rows is far nearer to the others, and
// the largest difference in one column between that centre and a typical row.
func (e *Encoder) robustCenter(rows []int32, mean []float64) (center []float64, typical float64) {
	stride, picked := e.view.Stride, e.loader.Range(0, sampleRows)
	for i := range picked {
		picked[i] = rows[(i*5%sampleRows)*len(rows)/sampleRows] // the first three are far apart
	}
	e.loader.Load(fast.Resize(&e.sample, sampleRows*stride), &e.view.Source, picked)
	median, others := e.sample[:stride], e.sample[3*stride:]
	for j, a := range median {
		b, c := e.sample[stride+j], e.sample[2*stride+j]
		median[j] = max(min(a, b), min(max(a, b), c))
	}
	reach := func(center []float64) float64 {
		distances := e.lost[:sampleRows-3]
		e.view.Kernels.Distances[kernel.LMax](distances, center, others)
		slices.Sort(distances)
		return distances[len(distances)*2/3]
	}
	fromMean, fromMedian := reach(mean), reach(median)
	if 2*fromMedian < fromMean {
		return median, fromMedian
	}
	return mean, fromMean
}

// suitsShared reports whether the rows that robustCenter sampled are not much farther from the shared centre than from their own.
func (e *Encoder) suitsShared(own []float64) bool {
	const mostCoarser = 4
	median := func(center []float64) float64 {
		squares := e.lost[:sampleRows-3]
		e.view.Kernels.Distances[kernel.L2](squares, center, e.sample[3*e.view.Stride:])
		slices.Sort(squares)
		return squares[len(squares)/2]
	}
	return median(e.Shared) <= mostCoarser*mostCoarser*median(own)
}

// panelOf returns the panel that holds a list's row, and the row's position in it.
func (e *Encoder) panelOf(l *List, row int) (panel []byte, at int) {
	size := e.norm.PanelBytes(e.view.Stride)
	return l.panels[row/kernel.PanelRows*size:][:size], row % kernel.PanelRows
}

func (e *Encoder) encodeAroundCenter(l *List, rows []int32) error {
	fast.Resize(&e.roundings, len(rows))
	kernels, size := e.view.Kernels, kernel.L2.CodeBytes(e.view.Stride)
	err := e.loader.Chunks(rows, func(at int, chunk []float64) {
		ids := points.Consecutive[:len(chunk)/e.view.Stride]
		kernels.Round(e.codes, e.roundings[at:], l.center, chunk, ids, &kernels.Grid)
		for i := range ids {
			panel, row := e.panelOf(l, at+i)
			kernels.Grid.PackDot(panel, row, e.codes[i*size:][:size])
		}
	})
	longest, mostLost := kernel.SmallestSpan*kernel.SmallestSpan, 0.0
	for _, r := range e.roundings {
		longest, mostLost = fast.Max(longest, r.Squares*r.Step*r.Step), fast.Max(mostLost, r.Lost)
		l.meanLost += math.Sqrt(r.Lost) * r.Step / float64(len(rows))
	}
	l.unit, l.mostLost = math.Sqrt(longest), math.Sqrt(mostLost)*(1+8*scoreSlack)
	perUnit, perShare := 1/l.unit, math.MaxUint8/max(l.mostLost, scoreFloor)
	l.lostShare = make([]uint8, fast.RoundUp(len(rows), kernel.PanelRows))
	for i, r := range e.roundings {
		step := r.Step * perUnit
		l.coarsest, l.lostShare[i] = fast.Max(l.coarsest, step), uint8(math.Sqrt(r.Lost)*perShare)+1
		panel, row := e.panelOf(l, i)
		kernel.SetWeights(panel, row, float32(step), float32((r.Squares*(1-scoreSlack)-r.Lost*(1+3*scoreSlack))*step*step))
	}
	for i := len(rows); i%kernel.PanelRows != 0; i++ {
		panel, row := e.panelOf(l, i)
		kernel.SetWeights(panel, row, 0, float32(math.Inf(1)))
	}
	return err
}

func (e *Encoder) encodeOnGrid(l *List, rows []int32) error {
	size := e.norm.CodeBytes(e.view.Stride)
	return e.loader.Chunks(rows, func(at int, chunk []float64) {
		ids := points.Consecutive[:len(chunk)/e.view.Stride]
		e.view.Kernels.RoundBox[e.norm](e.codes, e.lost, l.low, l.high, chunk, ids, 1/l.unit)
		for i, lost := range e.lost[:len(ids)] {
			l.mostLost = fast.Max(l.mostLost, lost*(1+scoreSlack))
			panel, row := e.panelOf(l, at+i)
			kernel.PackBox(panel, row, e.codes[i*size:][:size])
		}
	})
}

// gridStep returns the length of one code on a grid between two corners.
func gridStep(low, high []float64) float64 {
	return max(floats.Distance(low, high, math.Inf(1)), kernel.SmallestSpan) / kernel.BoxSteps
}
