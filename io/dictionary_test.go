package tableio_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/parquet/file"

	tableio "github.com/knnpipe/knnpipe/io"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
)

// integerTable has two columns, whose values start at one end of their type's range. It returns the first too.
func integerTable(random *rand.Rand, rows, span int) (*pipeline.Table, []int64) {
	wide, narrow := make([]int64, rows), make([]int32, rows)
	for i := range rows {
		wide[i], narrow[i] = math.MaxInt64-int64(random.IntN(span)), math.MinInt32+int32(random.IntN(span))
	}
	return tableOf(pipeline.NewColumn("wide", wide), pipeline.NewColumn("narrow", narrow)), wide
}

func TestCloseIntegersGetADictionaryThatOtherReadersRead(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for bits := range 18 {
		rows, span := []int{1025, 40_001, 140_003}[bits/6], 1<<bits
		want, wide := integerTable(random, rows, span)
		data := encode(t, tableio.Parquet, want)
		if !bytes.Equal(data, encode(t, tableio.Parquet, cut(want, 999)...)) {
			t.Errorf("span %d: the bytes depend on the size of the tables", span)
		}
		footer, err := file.NewParquetReader(bytes.NewReader(data))
		check(t, err)
		chunk, err := footer.MetaData().RowGroup(0).ColumnChunk(0)
		if check(t, err); chunk.HasDictionaryPage() != (bits <= 16) {
			t.Errorf("span %d in %d rows: has a dictionary is %v", span, rows, chunk.HasDictionaryPage())
		}
		reader, err := footer.RowGroup(0).Column(0)
		check(t, err)
		got := make([]int64, chunk.NumValues())
		_, _, err = reader.(*file.Int64ColumnChunkReader).ReadBatch(int64(len(got)), got, make([]int16, len(got)), nil)
		if check(t, err); !slices.Equal(got, wide[:len(got)]) {
			t.Errorf("span %d: Arrow's reader gives other values", span)
		}
		own, err := readPiped(t, data)
		if check(t, err); !bytes.Equal(encode(t, tableio.Arrow, own), encode(t, tableio.Arrow, want)) {
			t.Errorf("span %d: other values came back", span)
		}
	}
}

func TestRepeatedFloatsGetADictionaryThatKeepsTheirBits(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for _, c := range []struct {
		rows, distinct int
		dictionary     bool
	}{{1025, 1, true}, {1025, 256, true}, {1025, 257, false}, {140_003, 1 << 15, true}, {140_003, 1<<15 + 1, false}} {
		wide, narrow := make([]float64, c.rows), make([]float32, c.rows)
		for i := range wide {
			pick := min(i/2, c.distinct-1) // each value occurs, and the first ones repeat
			if i > 2*c.distinct {
				pick = random.IntN(c.distinct)
			}
			if wide[i] = float64(pick) / 7; pick < 4 {
				wide[i] = []float64{0, math.Copysign(0, -1), math.Inf(1), math.NaN()}[pick]
			}
			narrow[i] = float32(wide[i])
		}
		want := tableOf(pipeline.NewColumn("wide", wide), pipeline.NewColumn("narrow", narrow))
		data := encode(t, tableio.Parquet, want)
		if !bytes.Equal(data, encode(t, tableio.Parquet, cut(want, 999)...)) {
			t.Errorf("%+v: the bytes depend on the size of the tables", c)
		}
		footer, err := file.NewParquetReader(bytes.NewReader(data))
		check(t, err)
		for column := range 2 {
			chunk, err := footer.MetaData().RowGroup(0).ColumnChunk(column)
			if check(t, err); chunk.HasDictionaryPage() != c.dictionary {
				t.Errorf("%+v: column %d has a dictionary is %v", c, column, chunk.HasDictionaryPage())
			}
		}
		reader, err := footer.RowGroup(0).Column(0)
		check(t, err)
		got := make([]float64, footer.RowGroup(0).NumRows())
		_, _, err = reader.(*file.Float64ColumnChunkReader).ReadBatch(int64(len(got)), got, make([]int16, len(got)), nil)
		if check(t, err); !bytes.Equal(arrays.Bytes(got), arrays.Bytes(wide[:len(got)])) {
			t.Errorf("%+v: Arrow's reader gives other values", c)
		}
		own, err := readPiped(t, data)
		if check(t, err); !bytes.Equal(encode(t, tableio.Arrow, own), encode(t, tableio.Arrow, want)) {
			t.Errorf("%+v: other values came back", c)
		}
	}
}

func TestIntegersAtBothEndsOfTheirRangeComeBack(t *testing.T) {
	want := tableOf(pipeline.NewColumn("n", slices.Repeat([]int64{math.MinInt64, math.MaxInt64}, 1000)))
	wantEveryDivision(t, open(t, saved(t, "ends", encode(t, tableio.Parquet, want))), want)
}
