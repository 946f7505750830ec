package tableio_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	arrowipc "github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/klauspost/compress/zstd"

	tableio "github.com/knnpipe/knnpipe/io"
	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

func TestCutOffInputIsAnError(t *testing.T) {
	inputs := [][]byte{gzipped(t, []byte("x\n"+strings.Repeat("1\n2\n", 9000)))}
	for _, path := range fixtures(t) {
		inputs = append(inputs, contents(t, path))
	}
	for _, data := range inputs {
		for _, size := range []int{9, len(data) / 2, len(data) - 8, len(data) - 4, len(data) - 1} {
			_, err := readPiped(t, data[:size])
			wantError(t, err, fault.Data, "standard input", "cut off")
			wantError(t, readError(t, saved(t, "cut", data[:size])), fault.Data, "cut off")
		}
	}
}

func TestDataAfterAStream(t *testing.T) {
	twice := bytes.Repeat(contents(t, "testdata/same/deltas.arrows"), 2)
	_, err := readPiped(t, twice)
	wantError(t, err, fault.Data, "more data follows")
	wantError(t, readError(t, saved(t, "twice", twice)), fault.Data, "more data follows")
}

func TestPageChecksum(t *testing.T) {
	data := contents(t, "testdata/same/lz4.parquet")
	data[100]++
	_, err := readPiped(t, data)
	wantError(t, err, fault.Data, "checksum")
}

func TestNoFlippedBitChangesWrittenParquet(t *testing.T) {
	want := tableOf(column(t, "x", floats, "[0.5, null, 2.25, 7]"), column(t, "kind", texts, `["a", "b", null, "a"]`),
		column(t, "v", arrow.FixedSizeListOf(2, integers), "[[1, 2], [3, 4], [5, 6], [7, 8]]"))
	want.Metadata = map[string]string{"knnpipe": `{"scale":1.25}`}
	wantNoFlippedBitToChange(t, want)
	withDictionaries, _ := integerTable(rand.New(rand.NewPCG(1, 1)), 1024, 3)
	wantNoFlippedBitToChange(t, withDictionaries)
}

func wantNoFlippedBitToChange(t *testing.T, want *pipeline.Table) {
	t.Helper()
	sound := encode(t, tableio.Parquet, want)
	for bit := 0; bit < 8*len(sound); bit += 3 {
		data := slices.Clone(sound)
		data[bit/8] ^= 1 << (bit % 8)
		got, err := readPiped(t, data)
		if err == nil && !bytes.Equal(encode(t, tableio.Arrow, got), encode(t, tableio.Arrow, want)) {
			t.Errorf("flipping bit %d of byte %d of %d gave %v %v", bit%8, bit/8, len(sound), got.Names(), got.Metadata)
		}
	}
}

// readDamaged checks that any bytes give either tables that are sound to use, or an error of the user's.
func readDamaged(t *testing.T, data []byte, request format.Request) {
	source, err := tableio.Open(t.Context(), "-", tableio.Options{Stdin: bytes.NewReader(data)})
	if err == nil {
		request.Picks = picks(source)
		rows := 0
		for table, failure := range source.Read(t.Context(), request) {
			if err = failure; err != nil || rows > 10_000 || table.Len() > 10_000 {
				break
			}
			rows += table.Len()
			for _, c := range table.Columns {
				if c.Data.Len() != table.Len() {
					t.Fatalf("column %q has %d rows of %d", c.Name, c.Data.Len(), table.Len())
				}
				array.Equal(c.Data, c.Data) // panics unless every value can be reached
			}
		}
	}
	if kind := fault.KindOf(err); err != nil && (kind != fault.Data && kind != fault.Usage || !strings.Contains(err.Error(), "standard input")) {
		t.Fatalf("error %q of kind %d", err, kind)
	}
}

func TestChangedBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, path := range append(fixtures(t), "testdata/odd/vectors.parquet", "testdata/odd/vectors.arrow", hdf5Files+"netcdf.h5", hdf5Files+"matlab.h5") {
		sound := contents(t, path)
		for i := range 100 {
			data := slices.Clone(sound)
			data[random.IntN(len(data))] = byte(random.IntN(256))
			readDamaged(t, data, format.Request{BatchRows: i % 2 * 64, Ragged: i%3 == 0})
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, path := range append(fixtures(f), "testdata/odd/lists.parquet", "testdata/odd/lists.arrow") {
		f.Add(contents(f, path), uint8(0), false, false)
	}
	f.Fuzz(func(t *testing.T, data []byte, batch uint8, ragged, shared bool) {
		request := format.Request{BatchRows: int(batch), Ragged: ragged}
		if shared {
			request.Shard = format.Shard{Index: 1, Of: 3}
		}
		readDamaged(t, data, request)
	})
}

func parquetWithFooter(footer string) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte("PAR1"+footer), uint32(len(footer))), "PAR1"...)
}

func streamWithFields(t *testing.T, fields ...arrow.Field) []byte {
	var out bytes.Buffer
	check(t, arrowipc.NewWriter(&out, arrowipc.WithSchema(arrow.NewSchema(fields, nil))).Close())
	return out.Bytes()
}

func TestLimits(t *testing.T) {
	nested := arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Int8}
	many := slices.Repeat([]arrow.Field{nested}, 100_001)
	for range 33 {
		nested.Type = arrow.StructOf(nested)
	}
	// A schema, one row group of 2^40 rows, and in it a chunk with no metadata.
	const manyRows = "\x29\x2c\x48\x00\x15\x02\x00\x15\x04\x25\x00\x18\x01x\x00\x29\x1c\x19\x1c\x00\x26\x80\x80\x80\x80\x80\x40\x00\x00"
	for i, test := range []struct {
		data   []byte
		phrase string
	}{
		{streamWithFields(t, nested), "limit of 32 levels"},
		{streamWithFields(t, many...), "limit of 100,000 columns"},
		{streamWithFields(t, arrow.Field{Type: arrow.FixedSizeListOf(1<<20+1, arrow.PrimitiveTypes.Int8)}), "limit of 1,048,576"},
		{[]byte("\xff\xff\xff\xff\xff\xff\xff\x7f"), "limit of 256 MiB"},
		{parquetWithFooter(manyRows), "unpacks to more than the limit"},
		{parquetWithFooter("\x29\xfc\xff\xff\xff\xff\x07"), "damaged"},         // a list of 2^31 columns
		{parquetWithFooter(strings.Repeat("\x1c", 1<<20) + "\x00"), "damaged"}, // structs within structs
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := readPiped(t, test.data)
			runtime.ReadMemStats(&after)
			wantError(t, err, fault.Data, test.phrase)
			if used := after.TotalAlloc - before.TotalAlloc; used > 128<<20 {
				t.Errorf("refusing took %d bytes", used)
			}
		})
	}
}

func TestCompressionBomb(t *testing.T) {
	packer, err := zstd.NewWriter(nil)
	check(t, err)
	frame := packer.EncodeAll(bytes.Repeat([]byte("1,2\n"), 1<<18), nil)
	source := open(t, saved(t, "bomb.csv.zst", bytes.Repeat(frame, 4096)))
	for _, err = range source.Read(t.Context(), format.Request{Shard: format.Shard{Of: 2}}) { // measures the text, keeping none
		continue
	}
	wantError(t, err, fault.Data, "bomb.csv.zst", "unpacks to more than the limit")
}
