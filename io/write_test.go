package tableio_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/parquet/file"

	tableio "github.com/knnpipe/knnpipe/io"
	"github.com/knnpipe/knnpipe/io/internal/columns"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// cut divides a table into tables of the given number of rows.
func cut(table *pipeline.Table, rows int) (tables []*pipeline.Table) {
	for lo := 0; lo < table.Len(); lo += rows {
		tables = append(tables, tableOf(columns.Slice(table.Columns, lo, min(lo+rows, table.Len()))...))
	}
	tables[0].Metadata = table.Metadata
	return tables
}

func TestRoundTrip(t *testing.T) {
	want := expected(t)
	want.Metadata = map[string]string{"knnpipe": `{"é": 1}`, "empty": ""}
	empty := tableOf(columns.Slice(want.Columns, 0, 0)...)
	for _, f := range binaryFormats {
		for _, rows := range []int{want.Len(), 13} {
			got := read(t, saved(t, "copy", encode(t, f, cut(want, rows)...)))
			if wantTable(t, got, want); !maps.Equal(got.Metadata, want.Metadata) {
				t.Errorf("%s: metadata %v", f, got.Metadata)
			}
		}
		wantTable(t, read(t, saved(t, "empty", encode(t, f, empty))), empty)
	}
}

func TestSecondsBecomeMillisecondsInParquet(t *testing.T) {
	seconds := tableOf(column(t, "at", &arrow.TimestampType{}, "[2, null]"), column(t, "clock", arrow.FixedWidthTypes.Time32s, "[null, 3]"))
	wantTable(t, read(t, saved(t, "copy", encode(t, tableio.Parquet, seconds))), tableOf(
		column(t, "at", &arrow.TimestampType{Unit: arrow.Millisecond}, "[2000, null]"),
		column(t, "clock", arrow.FixedWidthTypes.Time32ms, "[null, 3000]")))
}

func TestLargeParquet(t *testing.T) {
	const rows = 140_000
	words := make([]string, rows)
	for i := range words {
		words[i] = strings.Repeat("k", i%7)
	}
	triples := arrays.List(pipeline.NewColumn("", pipeline.RowNumbers(0, 3*rows)).Data, 3, nil)
	want := tableOf(pipeline.NewColumn("word", words), pipeline.Column{Name: "v", Data: triples})

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	data := encode(t, tableio.Parquet, want)
	runtime.GOMAXPROCS(4)
	if !bytes.Equal(data, encode(t, tableio.Parquet, cut(want, 999)...)) {
		t.Error("the bytes depend on the threads or on the size of the tables")
	}
	footer, err := file.NewParquetReader(bytes.NewReader(data))
	if check(t, err); footer.NumRowGroups() != 2 || footer.NumRows() != rows {
		t.Errorf("%d rows in %d groups", footer.NumRows(), footer.NumRowGroups())
	}
	wantEveryDivision(t, open(t, saved(t, "large", data)), want)
}

// closingPipe takes some bytes and then fails.
type closingPipe struct{ room int }

func (p *closingPipe) Write(data []byte) (int, error) {
	if p.room -= len(data); p.room < 0 {
		return 0, syscall.EPIPE
	}
	return len(data), nil
}

func TestWriteErrorKeepsItsCause(t *testing.T) {
	table := tableOf(pipeline.NewColumn("n", pipeline.RowNumbers(0, 20_000)))
	for _, f := range append(binaryFormats, tableio.CSV) {
		for _, room := range []int{0, len(encode(t, f, table)) - 1} {
			w := tableio.NewWriter(&closingPipe{room}, f)
			_ = w.Write(table) // Close must fail whether or not this did
			err := w.Close()
			if wantError(t, err, fault.IO); !errors.Is(err, syscall.EPIPE) {
				t.Errorf("%s: %v", f, err)
			}
		}
	}
}

func TestChangeOfTypeIsRefused(t *testing.T) {
	var out bytes.Buffer
	w := tableio.NewWriter(&out, tableio.ArrowStream)
	check(t, w.Write(tableOf(column(t, "x", integers, "[1]"))))
	wantError(t, w.Write(tableOf(column(t, "x", floats, "[1.5]"))), fault.Data, `column "x"`, "float64")
	wantError(t, w.Close(), fault.Data)
	_, err := readPiped(t, out.Bytes())
	wantError(t, err, fault.Data, "cut off")
}

func TestWriteByExtension(t *testing.T) {
	root, want := t.TempDir(), tableOf(column(t, "x", integers, "[1, 2]"))
	for name, start := range map[string]string{"a.PARQUET": "PAR1", "a.arrow": "ARROW1", "a.csv": "x\n"} {
		path := filepath.Join(root, name)
		check(t, tableio.Write(t.Context(), path, want))
		if wantTable(t, read(t, path), want); !bytes.HasPrefix(contents(t, path), []byte(start)) {
			t.Errorf("%s does not start with %q", name, start)
		}
	}
	root = t.TempDir()
	wantError(t, tableio.Write(t.Context(), filepath.Join(root, "a.xlsx"), want), fault.Usage, ".parquet, .arrow or .csv")
	for _, dt := range []arrow.DataType{arrow.Null, &arrow.Decimal128Type{Precision: 3, Scale: -2}} {
		wantError(t, tableio.Write(t.Context(), filepath.Join(root, "a.parquet"), tableOf(column(t, "x", dt, "[null]"))), fault.Data, `column "x"`)
	}
	if left, _ := os.ReadDir(root); len(left) > 0 {
		t.Errorf("a failed write left %v", left)
	}
}
