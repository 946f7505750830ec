package ipc

import (
	"bytes"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	arrowipc "github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/io/internal/columns"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
)

// recordWriter is what Arrow's file and stream writers have in common.
type recordWriter interface {
	Write(arrow.Record) error
	Close() error
}

// bufferSize joins the small writes of headers and padding.
const bufferSize = 64 << 10

type writer struct {
	out     *Output
	start   func(*arrow.Schema) (recordWriter, error)
	schema  *arrow.Schema
	records recordWriter
}

// NewFileWriter returns a writer of an uncompressed Arrow file.
func NewFileWriter(out io.Writer) format.Writer {
	w := &writer{out: NewOutput(out, bufferSize)}
	w.start = func(s *arrow.Schema) (recordWriter, error) {
		return arrowipc.NewFileWriter(w.out, arrowipc.WithSchema(s))
	}
	return w
}

// NewStreamWriter returns a writer of an uncompressed Arrow stream. Each table is passed on at once.
func NewStreamWriter(out io.Writer) format.Writer {
	w := &writer{out: NewOutput(out, bufferSize)}
	w.start = func(s *arrow.Schema) (recordWriter, error) {
		return arrowipc.NewWriter(w.out, arrowipc.WithSchema(s)), nil
	}
	return w
}

// NewSchema returns the schema of a table, in which every column may hold nulls.
func NewSchema(table *pipeline.Table) *arrow.Schema {
	fields := make([]arrow.Field, len(table.Columns))
	for i, column := range table.Columns {
		fields[i] = arrow.Field{Name: column.Name, Type: column.Data.DataType(), Nullable: true}
	}
	keys := slices.Sorted(maps.Keys(table.Metadata))
	values := make([]string, len(keys))
	for i, key := range keys {
		values[i] = table.Metadata[key]
	}
	metadata := arrow.NewMetadata(keys, values)
	return arrow.NewSchema(fields, &metadata)
}

// EncodeSchema returns the message that Schema decodes.
func EncodeSchema(schema *arrow.Schema) ([]byte, error) {
	const endMarker = 8
	var stream bytes.Buffer
	if err := arrowipc.NewWriter(&stream, arrowipc.WithSchema(schema)).Close(); err != nil {
		return nil, err
	}
	return stream.Bytes()[:stream.Len()-endMarker], nil
}

func (w *writer) Write(table *pipeline.Table) (err error) {
	if w.records == nil {
		w.schema = NewSchema(table)
		if w.records, err = w.start(w.schema); err != nil {
			return err
		}
	}
	rows := columns.Len(table.Columns)
	batches := columns.Size(table.Columns)/(largestBatch-largestBatch/16) + 1 // the rest is for bitmaps
	for lo, step := 0, (rows+batches-1)/batches; lo < rows; lo += step {
		hi := min(lo+step, rows)
		values := make([]arrow.Array, len(table.Columns))
		for i, column := range columns.Slice(table.Columns, lo, hi) {
			values[i] = arrays.Rebase(column.Data)
		}
		if err := w.records.Write(array.NewRecord(w.schema, values, int64(hi-lo))); err != nil {
			return err
		}
	}
	return w.out.Flush()
}

func (w *writer) Close() error {
	if w.records == nil {
		if err := w.Write(&pipeline.Table{}); err != nil {
			return err
		}
	}
	if err := w.records.Close(); err != nil {
		return err
	}
	return w.out.Flush()
}
