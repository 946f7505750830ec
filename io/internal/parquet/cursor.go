package parquet

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/knnpipe/knnpipe/io/internal/decode"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
)

// cursor reads one column, through row group after row group.
type cursor struct {
	chunkReader
	// groups are those not yet opened.
	groups []rowGroup
	// at is the number of the next value, counting each in a list; end is that after the open group's last.
	at, end int64
	// pattern is shape repeated, so that a run of levels can be compared with it from any place in a row.
	pattern []int32
	// anyLength is set if the lists may differ in length.
	anyLength bool
	// buffer holds the values of the last table.
	buffer []byte
}

var errRowCount = errors.New("a column does not have the rows that its row group claims")

// startCursor sets a blank cursor at the start of a column, to unpack the given number of pages at a time.
func (r *reader) startCursor(c *cursor, l *leaf, pagesAtOnce int, held *atomic.Int64) *cursor {
	if c.groups, c.leaf, c.pages.file, c.pages.held = r.groups, l, r.file, held; len(c.pages.slots) != pagesAtOnce {
		c.pages.slots = make([]page, pagesAtOnce)
	}
	if l.isList() {
		c.pattern = slices.Repeat(l.shape, hybridBuffer/len(l.shape)+2)
	}
	return c
}

func (c *cursor) size() int64 { return int64(len(c.shape)) }

func (c *cursor) nextGroup() error {
	group := &c.groups[0]
	c.groups, c.end = c.groups[1:], c.end+group.NumRows*c.size()
	chunk := &group.Columns[c.chunk]
	if err := c.open(chunk); err != nil {
		return err
	}
	if !c.isList() && chunk.MetaData.NumValues != group.NumRows {
		return errRowCount
	}
	return nil
}

// seek moves a new cursor to a row that exists, decoding as little as it can.
func (c *cursor) seek(ctx context.Context, row int64) error {
	target := row * c.size()
	for c.end+c.groups[0].NumRows*c.size() <= target {
		c.end += c.groups[0].NumRows * c.size()
		c.groups = c.groups[1:]
	}
	c.at = c.end
	if err := c.nextGroup(); err != nil {
		return err
	}
	if c.anyLength {
		return c.skipRagged(ctx, int((target-c.at)/c.size()))
	}
	if c.pages.left == c.end-c.at { // a level for each value, so page headers tell where rows are
		c.pages.skip = target - c.at
		if _, err := c.more(ctx); err != nil {
			return err
		}
		c.at = target - c.pages.skip
		c.pages.skip = 0
	}
	for step := max(1, 1<<16/c.size()) * c.size(); c.at < target; {
		if _, err := c.fill(ctx, int((target-c.at-1)%step+1), true); err != nil {
			return err
		}
	}
	return nil
}

// read returns the next rows.
func (c *cursor) read(ctx context.Context, rows int, transient bool) (arrow.Array, error) {
	if c.anyLength {
		return c.readRagged(ctx, rows)
	}
	out, err := c.fill(ctx, rows*len(c.shape), transient)
	if err != nil {
		return nil, err
	}
	values, err := out.elements(c.leaf)
	if err != nil || !c.isList() {
		return values, err
	}
	return arrays.List(values, len(c.shape), out.validRows), nil
}

// fill decodes total values. With reuse set it overwrites the numbers that it decoded last.
func (c *cursor) fill(ctx context.Context, total int, reuse bool) (*columnBuffer, error) {
	out := &columnBuffer{width: c.width, total: total, fileSize: c.pages.file.Size()}
	switch {
	case c.width == 0:
		out.offsets = make([]int32, total+1)
	case reuse && !arrays.IsText(c.element):
		c.buffer = resize(c.buffer, total*c.width)
		out.data = c.buffer
	default:
		if out.data = bulk.Make[byte](total * c.width); len(c.pages.slots) > 1 { // else each thread has columns of its own
			bulk.Touch(out.data)
		}
	}
	for out.count < total {
		for c.at == c.end {
			if err := c.nextGroup(); err != nil {
				return nil, err
			}
		}
		before := out.count
		if err := c.step(ctx, out, int(min(int64(total-before), c.end-c.at))); err != nil {
			return nil, err
		}
		c.at += int64(out.count - before)
		if c.isList() && (c.at == c.end || out.count == total) {
			if err := c.checkRowEnd(ctx); err != nil {
				return nil, err
			}
		}
	}
	return out, nil
}

// step moves between 1 and limit values to out.
func (c *cursor) step(ctx context.Context, out *columnBuffer, limit int) error {
	more, err := c.more(ctx)
	switch {
	case err != nil:
		return err
	case !more && c.at%c.size() != 0:
		return c.ragged(c.at)
	case !more:
		return errRowCount
	}
	r, err := c.peek(limit)
	if err != nil {
		return err
	}
	if c.isList() {
		if r.definition < c.elementLevel {
			return c.addNullList(out, r)
		}
		if err := c.checkShape(r); err != nil {
			return err
		}
	}
	return c.move(out, r)
}

// move passes over a run, and adds its values or nulls to out.
func (c *cursor) move(out *columnBuffer, r run) error {
	c.advance(r.length)
	if r.definition < c.maxDefinition {
		out.addNulls(r.length)
		return nil
	}
	return c.copyValues(out, r.length)
}

func (c *cursor) addNullList(out *columnBuffer, r run) error {
	switch {
	case r.repetitions[0] != 0:
		return c.ragged(c.at - 1)
	case c.at%c.size() != 0 || r.definition >= c.listLevel:
		return c.ragged(c.at)
	}
	c.advance(1)
	out.addNullList(len(c.shape))
	return nil
}

func (c *cursor) checkShape(r run) error {
	got, want := r.repetitions[:r.length], c.pattern[c.at%c.size():][:r.length]
	if bytes.Equal(arrays.Bytes(got), arrays.Bytes(want)) {
		return nil
	}
	i := 0
	for got[i] == want[i] {
		i++
	}
	return c.ragged(c.at + int64(i) - 1) // a row that ends too soon or too late holds the value before
}

// checkRowEnd makes sure that the row just read does not go on.
func (c *cursor) checkRowEnd(ctx context.Context) error {
	more, err := c.more(ctx)
	if !more {
		return err
	}
	r, err := c.peek(1)
	switch {
	case err != nil:
		return err
	case r.repetitions[0] != 0:
		return c.ragged(c.at - 1)
	case c.at == c.end:
		return errRowCount
	}
	return nil
}

func (c *cursor) ragged(value int64) error {
	return decode.Ragged(c.name, max(value, 0)/c.size(), len(c.shape))
}

// firstShape returns the repetition levels of the first list that holds anything, or nil.
func (c *cursor) firstShape(ctx context.Context) (shape []int32, err error) {
	for len(c.groups) > 0 && shape == nil && err == nil {
		if err = c.nextGroup(); err == nil {
			shape, err = c.shapeInGroup(ctx)
		}
	}
	return shape, err
}

func (c *cursor) shapeInGroup(ctx context.Context) (shape []int32, err error) {
	for len(shape) <= decode.MaxListLength {
		if more, err := c.more(ctx); !more {
			return shape, err
		}
		r, err := c.peek(hybridBuffer)
		if err != nil {
			return nil, err
		}
		for _, level := range r.repetitions[:r.length] {
			if level == 0 && shape != nil {
				return shape, nil
			}
			if shape != nil || level == 0 && r.definition >= c.elementLevel {
				shape = append(shape, level)
			}
		}
		c.advance(r.length)
	}
	return nil, decode.ErrListLength
}
