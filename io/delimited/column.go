package delimited

import (
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/knnpipe/knnpipe/io/format"
)

// column gathers one picked field from all blocks of a batch. Each block writes its own range of
// values or offsets, which become the array's buffer.
type column struct {
	pick   format.Pick
	rows   int
	pieces []piece
	// isText is set by the first block to find something that is not a plain number.
	isText atomic.Bool

	values                  []uint64
	offsets                 []int32
	makeValues, makeOffsets sync.Once
}

func (c *column) numbers() []uint64 {
	c.makeValues.Do(func() { c.values = make([]uint64, c.rows) })
	return c.values
}

func (c *column) ends() []int32 {
	c.makeOffsets.Do(func() { c.offsets = make([]int32, c.rows+1) })
	return c.offsets[1:]
}

// decode reads the column's piece of a block whose first row has index at, unless that is done.
func (c *column) decode(block, at int, g *grid, mark byte, missing *missingTokens) {
	p := &c.pieces[block]
	if !c.isText.Load() {
		if p.done || p.decodeNumbers(c.numbers()[at:at+g.rows], g, c.pick.Field, mark, missing) {
			p.done = true
			return
		}
		c.isText.Store(true)
	}
	if c.pick.As == format.Verbatim {
		missing = nil
	}
	if p.kind != word {
		p.decodeText(c.ends()[at:at+g.rows], g, c.pick.Field, missing)
	}
}

// settle makes text of a column that has no numbers, if it has cells that are missing only among numbers.
func (c *column) settle() {
	if c.kind() == nothing && slices.ContainsFunc(c.pieces, func(p piece) bool { return p.doubtful }) {
		c.isText.Store(true)
	}
}

func (c *column) kind() (k kind) {
	for i := range c.pieces {
		k = max(k, c.pieces[i].kind)
	}
	return k
}

func (c *column) needsText(block int) bool { return c.isText.Load() && c.pieces[block].kind != word }

// assemble joins the pieces into an array of n rows.
func (c *column) assemble(blocks []block, n int) (arrow.Array, error) {
	valid := validity{rows: n}
	at := 0
	for i := range blocks {
		for _, row := range c.pieces[i].nulls {
			valid.setNull(at + int(row))
		}
		at += blocks[i].kept()
	}
	if c.isText.Load() {
		return c.assembleText(blocks, valid)
	}
	k := c.kind()
	for i := range blocks {
		if b := &blocks[i]; k == float && c.pieces[i].kind == integer {
			toFloats(c.values[b.at : b.at+b.kept()])
		}
	}
	return valid.numbers(closeGaps(c.values, blocks), k), nil
}

func (c *column) assembleText(blocks []block, valid validity) (arrow.Array, error) {
	c.values = nil
	size := 0
	for i := range c.pieces {
		size += len(c.pieces[i].text)
	}
	if size > math.MaxInt32 {
		return nil, errors.New("has more text than the limit of 2 GiB; leave it out with --drop")
	}
	ends := closeGaps(c.ends(), blocks)
	text := make([]byte, 0, size)
	for i := range blocks {
		kept := blocks[i].kept()
		for row := range kept {
			ends[row] += int32(len(text))
		}
		ends, text = ends[kept:], append(text, c.pieces[i].text...)
		c.pieces[i].text = nil
	}
	return valid.array(arrow.BinaryTypes.String, arrow.Int32Traits.CastToBytes(c.offsets[:valid.rows+1]), text), nil
}

// validity is the null bitmap of an array. It takes no memory until there is a null.
type validity struct {
	bits        []byte
	rows, nulls int
}

func (v *validity) setNull(row int) {
	if v.bits == nil {
		v.bits = slices.Repeat([]byte{0xff}, (v.rows+7)/8)
	}
	bitutil.ClearBit(v.bits, row)
	v.nulls++
}

func (v *validity) array(dataType arrow.DataType, contents ...[]byte) arrow.Array {
	buffers := make([]*memory.Buffer, 1, 3)
	if v.bits != nil {
		buffers[0] = memory.NewBufferBytes(v.bits)
	}
	for _, content := range contents {
		buffers = append(buffers, memory.NewBufferBytes(content))
	}
	return array.MakeFromData(array.NewData(dataType, v.rows, buffers, nil, v.nulls, 0))
}

func (v *validity) numbers(values []uint64, k kind) arrow.Array {
	dataType := arrow.PrimitiveTypes.Float64
	if k == integer {
		dataType = arrow.PrimitiveTypes.Int64
	}
	return v.array(dataType, arrow.Uint64Traits.CastToBytes(values))
}
