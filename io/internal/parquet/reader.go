// Package parquet reads and writes Parquet files.
//
// Reading takes the metadata and the value encodings from parquet-go, and decodes pages straight
// into Arrow buffers. Writing encodes its own pages, and takes the schema and footer from Arrow.
package parquet

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/io/internal/decode"
	"github.com/knnpipe/knnpipe/io/internal/ipc"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// arrowSchemaKey names the metadata that holds the types that Parquet has no words for.
const arrowSchemaKey = "ARROW:schema"

type reader struct {
	name   string
	file   *io.SectionReader
	header format.Header
	leaves []*leaf
	// groups are the row groups that have rows.
	groups []rowGroup
}

// Is reports whether head is the start of a Parquet file. The magic alone could be a column's name
// in a text file, so a control character must follow, as one does in any page header or footer.
func Is(head []byte) bool {
	isControl := func(b byte) bool { return b < ' ' && b != '\t' && b != '\n' && b != '\r' }
	return (bytes.HasPrefix(head, []byte(magic)) || bytes.HasPrefix(head, []byte(encryptedMagic))) &&
		(len(head) == len(magic) || slices.ContainsFunc(head, isControl))
}

// Open reads a file's footer, and the first row of each list column.
func Open(ctx context.Context, name string, in io.ReaderAt, size int64) (format.Reader, error) {
	r := &reader{name: name, file: io.NewSectionReader(in, 0, size)}
	return r, decode.Guard(name, func() error {
		footer, err := readFooter(r.file)
		if err != nil {
			return err
		}
		var chunks int
		if r.leaves, chunks, err = parseSchema(footer.Schema); err != nil {
			return err
		}
		if err := r.addGroups(footer.RowGroups, chunks); err != nil {
			return err
		}
		r.header.Description, r.header.Metadata = "Parquet", map[string]string{}
		for _, pair := range footer.Pairs {
			r.header.Metadata[pair.Key] = pair.Value
		}
		return r.describeFields(ctx)
	})
}

func (r *reader) addGroups(groups []rowGroup, chunks int) error {
	const mostRows = 1 << 42 // times the longest list, still an int64
	for _, group := range groups {
		if group.NumRows == 0 && (len(group.Columns) == 0 || group.Columns[0].MetaData.NumValues == 0) {
			continue
		}
		if group.NumRows <= 0 || group.NumRows > mostRows-r.header.Rows || len(group.Columns) != chunks {
			return errors.New("a row group does not fit the schema")
		}
		r.groups = append(r.groups, group)
		r.header.Rows += group.NumRows
	}
	r.header.EstimatedRows = r.header.Rows
	return nil
}

func (r *reader) describeFields(ctx context.Context) error {
	hints := arrowFields(r.header.Metadata[arrowSchemaKey])
	delete(r.header.Metadata, arrowSchemaKey)
	for _, l := range r.leaves {
		l.applyHint(hints[l.name].Type)
		if l.dataType().ID() == arrow.FIXED_SIZE_LIST {
			if err := r.measure(ctx, l); err != nil {
				return err
			}
		}
		r.header.Fields = append(r.header.Fields, format.Field{Name: l.name, Type: l.dataType(), Extension: hints[l.name].Extension})
	}
	decode.MarkPandasIndex(&r.header)
	return nil
}

func (r *reader) measure(ctx context.Context, l *leaf) error {
	shape, err := r.startCursor(new(cursor), l, 1, new(atomic.Int64)).firstShape(ctx)
	switch {
	case errors.Is(err, decode.ErrListLength):
		l.element = format.Unsupported("more than the limit of 1,048,576 values")
		return nil
	case shape != nil:
		l.shape = shape
	}
	return err
}

// arrowFields returns the fields of a stored Arrow schema, by name. Parquet's own schema suffices
// for reading, so one that cannot be understood is passed over.
func arrowFields(stored string) map[string]format.Field {
	encoded, _ := base64.StdEncoding.DecodeString(stored)
	fields, _ := ipc.Schema(encoded)
	byName := make(map[string]format.Field, len(fields))
	for _, field := range fields {
		byName[field.Name] = field
	}
	return byName
}

// applyHint restores a time zone or, for INT96, the lack of one, a duration, or the size of a list that no row may show.
func (l *leaf) applyHint(hint arrow.DataType) {
	switch hint := hint.(type) {
	case *arrow.TimestampType:
		if t, ok := l.element.(*arrow.TimestampType); ok && (l.physical == meta.Int96 || t.TimeZone != "" && hint.TimeZone != "") {
			t.TimeZone = hint.TimeZone
		}
	case *arrow.DurationType:
		if l.element.ID() == arrow.INT64 {
			l.element = hint
		}
	case *arrow.FixedSizeListType:
		if l.fixedSize = l.isList() && hint.Len() > 1; l.fixedSize { // a variable size shows as 1
			l.shape = slices.Repeat([]int32{l.maxRepetition}, int(hint.Len()))
			l.shape[0] = 0
		}
	}
}

func (r *reader) Header() format.Header { return r.header }

func (r *reader) Read(ctx context.Context, request format.Request) iter.Seq2[*pipeline.Table, error] {
	return decode.Tables(r.name, r.header.Metadata, func() (decode.Next, error) {
		if err := decode.CheckPicks(r.header.Fields, request.Picks); err != nil {
			return nil, err
		}
		row, end := decode.Bounds(request.Shard, r.header.Rows)
		step := end - row
		if request.BatchRows > 0 {
			step = min(step, int64(request.BatchRows))
		}
		open, err := r.opener(request, step)
		cursors, room := make([]*cursor, len(request.Picks)), roomFor(request)
		return func() (*pipeline.Table, bool, error) {
			n := int(min(step, end-row))
			table, last := &pipeline.Table{Columns: make([]pipeline.Column, len(cursors))}, row+int64(n) == end
			err := parallel.Each(ctx, len(cursors)+1, func(i int) (err error) {
				if i == len(cursors) {
					table.Rows = pipeline.RowNumbers(row, n)
					return nil
				}
				if cursors[i] == nil {
					if cursors[i] = open(room.take(i), request.Picks[i]); row > 0 && n > 0 {
						err = cursors[i].seek(ctx, row)
					}
				}
				if table.Columns[i].Name = cursors[i].name; err == nil {
					table.Columns[i].Data, err = cursors[i].read(ctx, n, request.Transient)
				}
				if last {
					room.release(i, cursors[i])
					cursors[i] = nil
				}
				return err
			})
			if err != nil {
				return nil, false, err
			}
			row += int64(n)
			return table, !last, nil
		}, err
	})
}

// opener returns a function that starts a cursor on a pick. It fails if a table of step rows would be past the limit.
func (r *reader) opener(request format.Request, step int64) (func(c *cursor, pick format.Pick) *cursor, error) {
	picks, threads, rowSize, held := request.Picks, runtime.GOMAXPROCS(0), 8, new(atomic.Int64)
	for _, pick := range picks {
		l := r.leaves[pick.Field]
		rowSize += max(l.width, arrays.Width(l.element)) * len(l.shape)
	}
	return func(c *cursor, pick format.Pick) *cursor {
		l, pagesAtOnce := r.leaves[pick.Field], 1
		if threads > 1 && (len(picks) < threads || len(l.shape) > len(picks)) { // columns alone would leave threads idle
			pagesAtOnce = 2 * threads
		}
		r.startCursor(c, l, pagesAtOnce, held)
		c.anyLength = l.maxRepetition == 1 && (pick.As == format.RaggedLists || request.Ragged && !l.fixedSize)
		return c
	}, decode.Encoded.Check(r.file.Size(), float64(step)*float64(rowSize))
}
