package delimited

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// builder makes a table of a batch.
type builder struct {
	*reader
	*batch
	request format.Request
	spaces  *workspaces

	columns    []column
	rowNumbers []int64
	origin     func(row int64) pipeline.Place
}

// workspace is the memory in which one goroutine splits a block.
type workspace struct {
	scan scanner
	text []byte
}

type workspaces struct{ pool sync.Pool }

func (w *workspaces) get(sep separator) *workspace {
	if space, ok := w.pool.Get().(*workspace); ok {
		return space
	}
	return &workspace{scan: scanner{separator: sep}}
}

func (b *builder) table(ctx context.Context) (*pipeline.Table, error) {
	b.origin = b.lines.origin(b.source.name)
	b.rowNumbers = make([]int64, b.rows)
	b.columns = make([]column, len(b.request.Picks))
	pieces := make([]piece, len(b.columns)*len(b.blocks))
	for i, pick := range b.request.Picks {
		c := &b.columns[i]
		c.pick, c.rows, c.pieces = pick, b.rows, pieces[i*len(b.blocks):][:len(b.blocks)]
		c.isText.Store(pick.As != format.Typed)
	}
	if err := parallel.Each(ctx, len(b.blocks), b.decode); err != nil {
		return nil, err
	}
	for i := range b.columns {
		b.columns[i].settle()
	}
	if err := parallel.Each(ctx, len(b.blocks), b.decodeAgain); err != nil {
		return nil, err
	}
	if err := b.reject(); err != nil {
		return nil, err
	}
	table := &pipeline.Table{Rows: closeGaps(b.rowNumbers, b.blocks), Origin: b.origin, Columns: make([]pipeline.Column, len(b.columns))}
	err := parallel.Each(ctx, len(b.columns), func(i int) (err error) {
		c := &b.columns[i]
		table.Columns[i].Name = b.header.Fields[c.pick.Field].Name
		if table.Columns[i].Data, err = c.assemble(b.blocks, table.Len()); err != nil {
			return fault.Data.Errorf("%s: column %q %w", b.source.name, table.Columns[i].Name, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return table, b.retype(ctx, table)
}

// decode reads the ith block into the columns.
func (b *builder) decode(i int) error {
	space := b.spaces.get(b.separator)
	defer b.spaces.pool.Put(space)
	block := &b.blocks[i]
	grid, err := b.splitBlock(block, space)
	if err != nil {
		return err
	}
	if len(block.malformed) > 0 && b.request.Reject == nil {
		bad := block.malformed[0]
		return b.source.errorAt(b.origin(bad.row).Line, "%s; %s", b.reason(bad), b.remedy(bad))
	}
	mark := b.plainMark()
	for j := range b.columns {
		b.columns[j].decode(i, block.at, &grid, mark, &b.missing)
	}
	return nil
}

// decodeAgain reads the ith block once more if it took for numbers what turned out to be text.
func (b *builder) decodeAgain(i int) error {
	for j := range b.columns {
		if b.columns[j].needsText(i) {
			return b.decode(i)
		}
	}
	return nil
}

// splitBlock finds the fields of a block's rows, and sets the malformed ones aside.
func (b *builder) splitBlock(block *block, space *workspace) (grid, error) {
	text := block.text
	if text == nil {
		space.text = slices.Grow(space.text[:0], block.size+slack)
		text = space.text[:block.size]
		if err := b.source.reread(text, block.offset); err != nil {
			return grid{}, err
		}
	}
	if err := b.source.checkText(text, block.line); err != nil {
		return grid{}, err
	}
	scan, width := &space.scan, len(b.header.Fields)
	scan.split(text)
	block.malformed = nil
	numbers := b.rowNumbers[block.at:block.at:b.rows]
	row, end := block.firstRow, block.firstRow+int64(block.rows)
	for row < end {
		start, keep := scan.at, len(scan.bounds)
		if !scan.next() {
			return grid{}, b.source.changedError()
		}
		if !scan.isEmptyRow(start) {
			if bounds := scan.bounds[keep:]; len(bounds) == width+1 || b.endsInSpareFields(text, bounds) {
				numbers = append(numbers, row)
				keep += width + 1
			} else {
				block.malformed = append(block.malformed, malformedRow{row, len(bounds) - 1})
			}
			row++
		}
		scan.bounds = scan.bounds[:keep]
	}
	return grid{text: text[:len(text)+slack], bounds: scan.bounds, stride: width + 1, rows: len(numbers)}, nil
}

func (b *builder) endsInSpareFields(text []byte, bounds []int32) bool {
	width := len(b.header.Fields)
	if fields := len(bounds) - 1; fields < width || fields > width+b.spare {
		return false
	}
	for i := width; i+1 < len(bounds); i++ {
		if content, _ := unwrap(text[bounds[i]+1 : bounds[i+1]]); len(content) > 0 {
			return false
		}
	}
	return true
}

func (b *builder) reject() error {
	for _, block := range b.blocks {
		for _, bad := range block.malformed {
			if err := b.request.Reject(bad.row, pipeline.Reject{Place: b.origin(bad.row), Reason: b.reason(bad)}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *builder) reason(bad malformedRow) string {
	return fmt.Sprintf("%s, not %d", fieldCount(bad.fields), len(b.header.Fields))
}

func (b *builder) remedy(bad malformedRow) string {
	switch {
	case bad.row == 0:
		return fmt.Sprintf("mend it, or give --skip %d if the table starts below it", b.origin(0).Line)
	case bad.fields > len(b.header.Fields):
		return fmt.Sprintf("mend it, or put quotes around a field that has %s in it", b.separator)
	}
	return "mend or remove it"
}

// closeGaps moves each block's values up to those before, over the places of malformed rows.
func closeGaps[T any](values []T, blocks []block) []T {
	n := 0
	for i := range blocks {
		b := &blocks[i]
		if n != b.at {
			copy(values[n:], values[b.at:b.at+b.kept()])
		}
		n += b.kept()
	}
	return values[:n]
}
