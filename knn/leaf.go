package knn

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// leaf is rows as byte codes, relative to the leaf's own centre or box.
type leaf struct {
	panels     []byte
	first, end int32     // its slots in the tree
	center     []float64 // for L2
	low, high  []float64 // for L1 and LMax, the box of the grid
	unit       float64   // the length that scores count in: for L2 the leaf's radius, or else one step
	mostLost   float64   // by rounding any row, in that row's steps
	coarsest   float64   // for L2, the largest step of a row
}

func (l *leaf) len() int { return int(l.end - l.first) }

// Scores are float32. These allow for their rounding, relative to the squares that go into them,
// and for their underflow.
const (
	scoreSlack = 0x1p-19
	scoreFloor = 1e-30
)

// firstIDs names consecutive points to the kernels that take ids.
var firstIDs = func() (ids [maxChunk]int32) {
	for i := range ids {
		ids[i] = int32(i)
	}
	return ids
}()

// packer is one goroutine's scratch for filling leaves.
type packer struct {
	*tree
	space           *space
	points          *view
	codes           []byte
	roundings       []kernel.Rounding
	lost            []float64
	mean, witnesses []float64
	twins           twinFinder
	order           coreOrder
}

func newPacker(t *tree, points placed, stored *Matrix) *packer {
	return &packer{
		tree: t, space: points.newSpace(), points: points.view,
		codes: make([]byte, maxChunk*t.norm.CodeBytes(t.stride)), lost: make([]float64, maxChunk),
		mean: make([]float64, t.stride), twins: twinFinder{stored: stored, hashes: points.hashes},
	}
}

// pack fills a leaf and its box from the rows in its slots, and returns the groups of identical rows
// among them. It leaves the slots with their ids, in which groups count from the leaf's first.
func (p *packer) pack(at int32) ([]*group, error) {
	l := &p.leaves[p.firstLeaf[at]]
	rows := p.ids[l.first:l.end]
	low, high := p.emptyBox(at)
	if err := p.survey(rows, low, high); err != nil {
		return nil, err
	}
	distinct, ids, groups := p.twins.collapse(rows)
	p.order.arrange(distinct, ids)
	l.end = l.first + int32(copy(rows, ids))
	l.panels = make([]byte, roundUp(len(ids), kernel.PanelRows)/kernel.PanelRows*p.norm.PanelBytes(p.stride))
	if p.frame(l, distinct, p.mean, low, high); p.norm != kernel.L2 {
		return groups, p.packBox(l, distinct)
	}
	return groups, p.packDot(l, distinct)
}

// survey reads a leaf's rows once, for their box, their mean, their twins and their order.
func (p *packer) survey(rows []int32, low, high []float64) error {
	clear(p.mean)
	p.twins.start(len(rows))
	if err := p.order.start(p.space, &p.points.src, rows); err != nil {
		return err
	}
	err := p.space.chunks(&p.points.src, rows, func(at int, points []float64) {
		p.kernels.Extend(low, high, p.mean, points)
		p.order.add(p.kernels, points, p.twins.add(rows[at:at+len(points)/p.stride]))
	})
	floats.Scale(1/float64(len(rows)), p.mean)
	return err
}

// panelOf returns the panel that holds a slot, and the slot's row in it.
func (p *packer) panelOf(l *leaf, slot int) (panel []byte, row int) {
	size := p.norm.PanelBytes(p.stride)
	return l.panels[slot/kernel.PanelRows*size:][:size], slot % kernel.PanelRows
}

func (p *packer) packDot(l *leaf, rows []int32) error {
	resized(&p.roundings, len(rows))
	grid, size := &p.kernels.Grid, kernel.L2.CodeBytes(p.stride)
	err := p.space.chunks(&p.points.src, rows, func(at int, points []float64) {
		ids := firstIDs[:len(points)/p.stride]
		p.kernels.Round(p.codes, p.roundings[at:], l.center, points, ids, grid)
		for i := range ids {
			panel, row := p.panelOf(l, at+i)
			grid.PackDot(panel, row, p.codes[i*size:][:size])
		}
	})
	longest, mostLost := kernel.SmallestSpan*kernel.SmallestSpan, 0.0
	for _, r := range p.roundings {
		longest, mostLost = larger(longest, r.Squares*r.Step*r.Step), larger(mostLost, r.Lost)
	}
	l.unit, l.mostLost = math.Sqrt(longest), math.Sqrt(mostLost)*(1+8*scoreSlack)
	perUnit := 1 / l.unit
	for i, r := range p.roundings {
		step := r.Step * perUnit
		l.coarsest = larger(l.coarsest, step)
		panel, row := p.panelOf(l, i)
		kernel.SetWeights(panel, row, float32(step), float32((r.Squares*(1-scoreSlack)-r.Lost*(1+3*scoreSlack))*step*step))
	}
	for i := len(rows); i%kernel.PanelRows != 0; i++ {
		panel, row := p.panelOf(l, i)
		kernel.SetWeights(panel, row, 0, float32(math.Inf(1)))
	}
	return err
}

func (p *packer) packBox(l *leaf, rows []int32) error {
	l.unit = max(floats.Distance(l.low, l.high, math.Inf(1)), kernel.SmallestSpan) / kernel.BoxSteps
	size := p.norm.CodeBytes(p.stride)
	return p.space.chunks(&p.points.src, rows, func(at int, points []float64) {
		ids := firstIDs[:len(points)/p.stride]
		p.kernels.RoundBox[p.norm](p.codes, p.lost, l.low, l.high, points, ids, 1/l.unit)
		for i, lost := range p.lost[:len(ids)] {
			l.mostLost = larger(l.mostLost, lost*(1+scoreSlack))
			panel, row := p.panelOf(l, at+i)
			kernel.PackBox(panel, row, p.codes[i*size:][:size])
		}
	})
}
