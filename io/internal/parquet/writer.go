package parquet

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"io"
	"slices"
	"sort"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	arrowparquet "github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/compress"
	"github.com/apache/arrow/go/v15/parquet/metadata"
	"github.com/apache/arrow/go/v15/parquet/schema"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/io/internal/columns"
	"github.com/knnpipe/knnpipe/io/internal/ipc"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/budget"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// A row group ends at whichever of these comes first. One is all that the writer holds in memory.
const (
	groupRows  = 1 << 17 // a dictionary of a quarter as many floats has 16-bit indices
	groupBytes = 64 << 20
)

type writer struct {
	out    *ipc.Output
	schema *arrow.Schema
	types  []storedType
	footer *metadata.FileMetaDataBuilder
	// groupRows is the most rows in a row group of this schema, and groups how many are written.
	groupRows, groups int
	groupBytes        int
	// pending holds each column's part of the next row group.
	pending                   [][]arrow.Array
	pendingRows, pendingBytes int
	hasNulls                  []bool
	pages                     []encodedPage
}

// NewWriter returns a writer of Parquet that any reader knows: version 1 pages with checksums, plain or
// dictionary encoding, and Snappy. The bytes depend on the rows alone, not on their batches or the number of threads.
func NewWriter(out io.Writer) format.Writer {
	return &writer{out: ipc.NewOutput(out, 1<<20), groupBytes: budget.Buffer(groupBytes, 32)}
}

func (w *writer) start(table *pipeline.Table) error {
	w.schema = ipc.NewSchema(table)
	n, rowBytes := len(table.Columns), 1
	nodes := make([]schema.Node, n)
	w.types, w.pending, w.hasNulls = make([]storedType, n), make([][]arrow.Array, n), make([]bool, n)
	for i, field := range w.schema.Fields() {
		var err error
		if nodes[i], w.types[i], err = schemaNode(field); err != nil {
			return fault.Data.Errorf("column %q cannot be stored in Parquet (%w); leave it out, or write Arrow", field.Name, err)
		}
		rowBytes += arrays.Width(field.Type)
	}
	root, err := schema.NewGroupNode("schema", arrowparquet.Repetitions.Required, nodes, -1)
	if err != nil {
		return err
	}
	properties := arrowparquet.NewWriterProperties(arrowparquet.WithCompression(compress.Codecs.Snappy))
	w.footer = metadata.NewFileMetadataBuilder(schema.NewSchema(root), properties, nil)
	w.groupRows = min(groupRows, w.groupBytes/rowBytes+1)
	_, err = w.out.Write([]byte(magic))
	return err
}

func (w *writer) Write(table *pipeline.Table) error {
	if w.footer == nil {
		if err := w.start(table); err != nil {
			return err
		}
	}
	rows := columns.Len(table.Columns)
	for lo := 0; lo < rows; {
		hi := lo + w.fitting(table.Columns, lo, min(rows-lo, w.groupRows-w.pendingRows))
		piece := columns.Slice(table.Columns, lo, hi)
		for i, column := range piece {
			w.pending[i] = append(w.pending[i], column.Data)
		}
		w.pendingRows, w.pendingBytes, lo = w.pendingRows+hi-lo, w.pendingBytes+columns.Size(piece), hi
		if w.pendingRows == w.groupRows || w.pendingBytes > w.groupBytes {
			if err := w.writeGroup(); err != nil {
				return err
			}
		}
	}
	return nil
}

// fitting returns how many of so many rows, from lo on, go in the pending group: up to the one that takes it past its
// size. So where a group ends does not depend on where a table does, which can follow the free memory.
func (w *writer) fitting(all []pipeline.Column, lo, most int) int {
	return sort.Search(most, func(rows int) bool {
		size := w.pendingBytes
		for _, column := range all {
			size += columns.SizeOfRows(column.Data, lo, lo+rows)
		}
		return size > w.groupBytes
	})
}

func (w *writer) writeGroup() error {
	pages, err := w.writePages()
	if err != nil {
		return err
	}
	group, size := w.footer.AppendRowGroup(), 0
	group.SetNumRows(w.pendingRows)
	for column := range w.types {
		n, nulls := 0, 0
		for ; n < len(pages) && pages[n].column == column; n++ {
			size, nulls = size+pages[n].size, nulls+pages[n].nulls
		}
		w.hasNulls[column] = w.hasNulls[column] || nulls > 0
		chunk := group.NextColumnChunk()
		if !arrow.IsListLike(w.schema.Field(column).Type.ID()) {
			chunk.SetStats(metadata.EncodedStatistics{HasNullCount: true, NullCount: int64(nulls)})
		}
		if err := finishChunk(chunk, pages[:n]); err != nil {
			return err
		}
		for i := range n {
			pages[i].dictionary = nil // so that it is not held beside the next group's
		}
		pages = pages[n:]
	}
	w.groups, w.pendingRows, w.pendingBytes = w.groups+1, 0, 0
	return group.Finish(int64(size), int16(w.groups-1))
}

// writePages writes the pages of the pending rows, column by column, and returns them.
func (w *writer) writePages() ([]encodedPage, error) {
	dictionaries, n := make([]dictionary, len(w.pending)), 0
	parallel.Ranges(len(dictionaries), 1, func(column, _ int) { dictionaries[column] = dictionaryOf(w.pending[column]) })
	for column, dictionary := range dictionaries {
		pages, row := cutPages(w.pending[column]), 0
		if dictionary != nil {
			pages = slices.Insert(pages, 0, nil)
		}
		for _, pieces := range pages {
			if n == len(w.pages) {
				w.pages = append(w.pages, encodedPage{})
			}
			p := &w.pages[n]
			p.column, p.row, p.pieces, p.dictionary, p.ready = column, row, pieces, dictionary, false
			for _, piece := range pieces {
				row += piece.Len()
			}
			n++
		}
	}
	clear(w.pending)
	// One worker at a time writes the pages that are next, while the others go on encoding.
	var mu sync.Mutex
	pages, next, writing := w.pages[:n], 0, false
	return pages, parallel.Each(parallel.Background(), n, func(i int) error {
		err := pages[i].encode(w.types[pages[i].column])
		mu.Lock()
		defer mu.Unlock()
		for pages[i].ready = err == nil; !writing && next < n && pages[next].ready && err == nil; next++ {
			writing = true
			mu.Unlock()
			err = pages[next].writeTo(w.out)
			mu.Lock()
			writing = err != nil
		}
		return err
	})
}

func finishChunk(chunk *metadata.ColumnChunkMetaDataBuilder, pages []encodedPage) error {
	info := metadata.ChunkMetaInfo{DataPageOffset: pages[0].offset, IndexPageOffset: -1}
	for _, p := range pages {
		info.NumValues += int64(p.levels)
		info.UncompressedSize += int64(len(p.header) + p.size)
		info.CompressedSize += int64(len(p.header) + len(p.compressed))
	}
	var stats metadata.EncodingStats
	hasDictionary := pages[0].dictionary != nil
	if hasDictionary {
		stats.DictEncodingStats = map[arrowparquet.Encoding]int32{arrowparquet.Encodings.Plain: 1}
		info.DictPageOffset, info.DataPageOffset, pages = pages[0].offset, pages[1].offset, pages[1:]
	}
	stats.DataEncodingStats = map[arrowparquet.Encoding]int32{arrowparquet.Encoding(pages[0].encoding()): int32(len(pages))}
	return chunk.Finish(info, hasDictionary, false, stats, nil)
}

func (w *writer) Close() error {
	if err := w.Write(&pipeline.Table{}); err != nil {
		return err
	}
	if w.pendingRows > 0 {
		if err := w.writeGroup(); err != nil {
			return err
		}
	}
	if err := w.addMetadata(); err != nil {
		return err
	}
	footer, err := w.footer.Finish()
	if err != nil {
		return err
	}
	encoded, err := footer.Serialize(context.Background())
	if err != nil {
		return err
	}
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(encoded)))
	for _, part := range [][]byte{footerChecksum(encoded), encoded, length, []byte(magic)} {
		if _, err := w.out.Write(part); err != nil {
			return err
		}
	}
	return w.out.Flush()
}

// addMetadata stores the table's metadata twice, since Arrow's readers look only inside the Arrow schema.
func (w *writer) addMetadata() error {
	fields, pairs := w.schema.Fields(), w.schema.Metadata()
	for i, field := range fields {
		switch t := field.Type.(type) {
		case *arrow.FixedSizeListType:
			if w.hasNulls[i] { // pyarrow cannot read a null list of fixed size
				fields[i].Type = arrow.ListOf(t.Elem())
			}
		case *arrow.TimestampType:
			fields[i].Type = &arrow.TimestampType{Unit: max(t.Unit, arrow.Millisecond), TimeZone: t.TimeZone}
		case *arrow.Time32Type:
			fields[i].Type = arrow.FixedWidthTypes.Time32ms
		}
	}
	encoded, err := ipc.EncodeSchema(arrow.NewSchema(fields, &pairs))
	if err != nil {
		return err
	}
	for i, key := range pairs.Keys() {
		_ = w.footer.AppendKeyValueMetadata(key, pairs.Values()[i]) // a pair that is not UTF-8 is only in the Arrow schema
	}
	return w.footer.AppendKeyValueMetadata(arrowSchemaKey, base64.StdEncoding.EncodeToString(encoded))
}
