package delimited

import (
	"encoding/csv"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

func fromJSON(t *testing.T, dataType arrow.DataType, values string) arrow.Array {
	data, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values), array.WithUseNumber())
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func textArray(values ...string) arrow.Array {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	b.AppendValues(values, nil)
	return b.NewArray()
}

func floatArray(values ...float64) arrow.Array {
	b := array.NewFloat64Builder(memory.DefaultAllocator)
	b.AppendValues(values, nil)
	return b.NewArray()
}

func tableOf(columns ...pipeline.Column) *pipeline.Table {
	return &pipeline.Table{Columns: columns, Rows: pipeline.RowNumbers(0, columns[0].Data.Len())}
}

func written(t *testing.T, tables ...*pipeline.Table) string {
	var out strings.Builder
	w := NewWriter(&out)
	for _, table := range tables {
		if err := w.Write(table); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestWritesEachType(t *testing.T) {
	pairs := fromJSON(t, arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Uint8), `[[1,2],[3,null],null,[7,8]]`)
	for _, c := range []struct {
		data arrow.Array
		want string
	}{
		{fromJSON(t, arrow.FixedWidthTypes.Boolean, `[true,null,false]`), `x true "" false`},
		{fromJSON(t, arrow.PrimitiveTypes.Int8, `[-128]`), "x -128"},
		{fromJSON(t, arrow.PrimitiveTypes.Uint64, `[18446744073709551615]`), "x 18446744073709551615"},
		{fromJSON(t, arrow.PrimitiveTypes.Float32, `[0.1,-1.5,33554436]`), "x 0.1 -1.5 33554436"},
		{floatArray(2, math.Copysign(0, -1), 1e-7, 1e21, math.Inf(1), math.Inf(-1), math.NaN()), "x 2 -0 1e-07 1e+21 inf -inf NaN"},
		{fromJSON(t, &arrow.Decimal128Type{Precision: 9, Scale: 3}, `["-0.050","12.5"]`), "x -0.050 12.500"},
		{fromJSON(t, &arrow.Decimal256Type{Precision: 40}, `["12"]`), "x 12"},
		{fromJSON(t, arrow.FixedWidthTypes.Date32, `["1969-07-20"]`), "x 1969-07-20"},
		{fromJSON(t, arrow.FixedWidthTypes.Time32ms, `["10:20:30.250"]`), "x 10:20:30.25"},
		{fromJSON(t, arrow.FixedWidthTypes.Time64us, `["00:00:01"]`), "x 00:00:01"},
		{fromJSON(t, &arrow.TimestampType{Unit: arrow.Microsecond}, `["2024-01-31T10:00:00.5"]`), "x 2024-01-31T10:00:00.5"},
		{fromJSON(t, arrow.FixedWidthTypes.Timestamp_s, `["2024-01-31T10:00:00Z"]`), "x 2024-01-31T10:00:00Z"},
		{fromJSON(t, arrow.FixedWidthTypes.Duration_ms, `[-1500]`), "x -1.500"},
		{fromJSON(t, arrow.BinaryTypes.Binary, `["YQBc/w=="]`), `x a\x00\x5C\xFF`},
		{array.NewSlice(pairs, 1, 4), `x[0],x[1] 3, ,"" 7,8`},
		{array.NewSlice(textArray("skipped", "007", "NA", "", `a"b`, "a;b"), 1, 6), `x 007 "NA" "" "a""b" "a;b"`},
		{textArray("=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "＝1", "-1.5", "+7", "-", "<=50K"), "x '=1+1 '+A1 '-A1 '@SUM(A1) \"'\t=1\" '＝1 -1.5 +7 - <=50K"},
	} {
		if got := written(t, tableOf(pipeline.Column{Name: "x", Data: c.data})); got != strings.ReplaceAll(c.want, " ", "\n")+"\n" {
			t.Errorf("%s: got %q, want %q", c.data.DataType(), got, c.want)
		}
	}
}

func TestHeaderIsWrittenOnceAndStaysText(t *testing.T) {
	table := tableOf(pipeline.Column{Name: "# a", Data: floatArray(1)}, pipeline.Column{Name: "=cmd", Data: floatArray(2)}, pipeline.Column{Name: "7", Data: floatArray(3)})
	if got, want := written(t, table, table), "\"# a\",'=cmd,\"7\"\n1,2,3\n1,2,3\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrittenTablesReadBack(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	texts, numbers := make([]string, 3*chunkCells/2), make([]float64, 3*chunkCells/2)
	for i := range texts {
		texts[i] = randomText(r, []string{"a", "NA", "?", " ", ",", `"`, "\n", "é", "\u00a0", ";", "1"}, 4)
		numbers[i] = []float64{r.NormFloat64(), float64(r.IntN(100)), math.Float64frombits(r.Uint64() >> 2)}[i%3]
	}
	text := written(t, tableOf(pipeline.Column{Name: "text", Data: textArray(texts...)}, pipeline.Column{Name: "number", Data: floatArray(numbers...)}))
	if got := (reading{}).must(t, text).tables[0].Columns[1].Data.(*array.Float64); !slices.Equal(got.Float64Values(), numbers) {
		t.Error("the numbers changed")
	}
	ours := reading{as: format.Verbatim}.must(t, text).Cells
	theirs, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range texts {
		if ours[i][0] != want || theirs[i+1][0] != want {
			t.Fatalf("%q came back as %q, and from encoding/csv as %q", want, ours[i][0], theirs[i+1][0])
		}
	}
}

func TestWriteFailures(t *testing.T) {
	lists := fromJSON(t, arrow.ListOf(arrow.PrimitiveTypes.Int8), `[[1]]`)
	if err := NewWriter(io.Discard).Write(tableOf(pipeline.Column{Name: "x", Data: lists})); fault.KindOf(err) != fault.Data {
		t.Errorf("a list gave %v", err)
	}
	closed, out := io.Pipe()
	closed.Close()
	if err := NewWriter(out).Write(tableOf(pipeline.Column{Name: "x", Data: floatArray(1)})); fault.KindOf(err) != fault.IO {
		t.Errorf("a closed pipe gave %v", err)
	}
}
