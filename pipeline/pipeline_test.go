package pipeline_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/numeral"
	"github.com/knnpipe/knnpipe/pipeline/pack"
)

func column(t *testing.T, dataType arrow.DataType, values string) pipeline.Column {
	t.Helper()
	data, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values), array.WithUseNumber())
	if err != nil {
		t.Fatal(err)
	}
	return pipeline.Column{Name: dataType.String(), Data: data, Role: pipeline.Feature}
}

func texts(c pipeline.Column) []string {
	var all []string
	for i := range c.Data.Len() {
		all = append(all, c.Text(i))
	}
	return all
}

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); diff != "" {
		t.Errorf("%s (-want +got):\n%.1000s", what, diff)
	}
}

// randomColumn takes its type from shape, so that columns can share one. It also returns each row's values, read off the text that made them.
func randomColumn(t *testing.T, shape, random *rand.Rand, rows int) (pipeline.Column, [][]float64) {
	p := arrow.PrimitiveTypes
	dataType := []arrow.DataType{p.Int8, p.Uint16, p.Int32, p.Int64, p.Uint64, p.Float32, p.Float64}[shape.IntN(7)]
	large := dataType.(arrow.FixedWidthDataType).BitWidth() >= 32 && dataType != p.Float32 && random.IntN(2) == 0
	length, nulls, skipped := shape.IntN(2)*shape.IntN(4), random.IntN(2) == 0, random.IntN(3)
	var cells []string
	var values [][]float64
	for range rows + skipped {
		row, items := make([]float64, max(1, length)), make([]string, max(1, length))
		for j := range row {
			if row[j] = float64(random.IntN(100)); large && random.IntN(rows+1) == 0 {
				row[j] = 1<<24 + 1
			}
			if items[j] = fmt.Sprintf("%.0f", row[j]); nulls && random.IntN(9) == 0 {
				row[j], items[j] = math.NaN(), "null"
			}
		}
		if cell := strings.Join(items, ","); length > 0 {
			cells = append(cells, "["+cell+"]")
		} else {
			cells = append(cells, cell)
		}
		values = append(values, row)
	}
	if length > 0 {
		dataType = arrow.FixedSizeListOf(int32(length), dataType)
	}
	c := column(t, dataType, "["+strings.Join(cells, ",")+"]")
	c.Data = array.NewSlice(c.Data, int64(skipped), int64(rows+skipped))
	return c, values[skipped:]
}

func TestPackingKeepsEveryValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		rows := 1 + random.IntN(70)
		var columns []pipeline.Column
		byRow := make([][]float64, rows)
		for kind := range 1 + random.IntN(12) {
			c, values := randomColumn(t, rand.New(rand.NewPCG(uint64(kind/6), uint64(rows))), random, rows)
			columns = append(columns, c)
			for i := range byRow {
				byRow[i] = append(byRow[i], values[i]...)
			}
		}
		table, want := pipeline.NewTable(columns...), slices.Concat(byRow...)
		values := func(d *pipeline.Dataset) []float64 { return features(t, d).Float64s() }
		loose := pipeline.NewDataset(table)
		expect(t, "packed", values(loose), want)
		packed := loose.WithMatrix(features(t, loose))
		expect(t, "unpacked and packed again", values(pipeline.NewDataset(packed.Table())), want)

		packer, cut := pack.NewPacker(rows), random.IntN(rows)
		for _, batch := range []*pipeline.Table{table.Slice(0, cut), table.Slice(cut, rows)} {
			if err := batch.PackInto(packer); err != nil {
				t.Fatal(err)
			}
		}
		expect(t, "packed in two batches", packer.Matrix().Float64s(), want)

		packer, cut = pack.NewStripedPacker(rows, len(byRow[0]), true), random.IntN(len(columns))
		for _, stripe := range [][]pipeline.Column{columns[:cut], columns[cut:]} {
			packer.NextColumns()
			if err := (&pipeline.Table{Columns: stripe, Rows: table.Rows}).PackInto(packer); err != nil {
				t.Fatal(err)
			}
		}
		expect(t, "packed in two stripes", packer.Matrix().Float64s(), want)

		some := random.Perm(rows)[:1+random.IntN(rows)]
		expect(t, "taken and packed", values(loose.Take(some)), slices.Concat(indices.Take(byRow, some)...))
		expect(t, "packed and taken", values(packed.Take(some)), slices.Concat(indices.Take(byRow, some)...))
	}
}

func features(t *testing.T, d *pipeline.Dataset) *matrix.Matrix {
	t.Helper()
	m, err := d.Features()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestOtherTypesAsNumbers(t *testing.T) {
	commas := column(t, arrow.BinaryTypes.String, `["1.001,5", " 007 ", null]`)
	commas.Notation = numeral.Notation{Comma: true, Grouped: true}
	table := pipeline.NewTable(
		column(t, &arrow.Decimal128Type{Precision: 9, Scale: 3}, `["0.1", "-0.025", null]`),
		column(t, arrow.FixedWidthTypes.Boolean, `[true, false, null]`), commas)
	nan := math.NaN()
	expect(t, "values", features(t, pipeline.NewDataset(table)).F64, []float64{0.1, 1, 1001.5, -0.025, 0, 7, nan, nan, nan})
}

func TestEveryReadableTypeCanBeCarried(t *testing.T) {
	w := arrow.FixedWidthTypes
	for dataType, values := range map[arrow.DataType]string{
		w.Boolean: `[true, false]`, w.Date32: `["2024-01-31", "1969-12-31"]`, w.Time32ms: `[1, 2]`, w.Time64us: `[1, 2]`,
		w.Timestamp_us: `[1, 2]`, w.Duration_s: `[1, 2]`, arrow.BinaryTypes.Binary: `["YQ==", "Yg=="]`,
		arrow.PrimitiveTypes.Uint64: `[9223372036854775807, 2]`, &arrow.Decimal128Type{Precision: 30, Scale: 2}: `["1.25", "3"]`,
		&arrow.Decimal256Type{Precision: 50, Scale: 2}: `["1.25", "3"]`, arrow.FixedSizeListOf(1, w.Boolean): `[[true], [false]]`,
	} {
		c := column(t, dataType, values)
		expect(t, c.Name, texts(c.Take([]int{1, -1, 0})), []string{c.Text(1), "", c.Text(0)})
		expect(t, c.Name+" levels", c.Take([]int{1, -1, 0, 1}).Levels().Codes, []int32{0, -1, 1, 0})

		c.Role = pipeline.Group
		d := pipeline.NewDataset(pipeline.NewTable(c.Take([]int{0, 1, -1, 0}))).Take([]int{1, 2, 3})
		expect(t, c.Name+" by way of the frame", texts(d.Table().Columns[0]), []string{c.Text(1), "", c.Text(0)})
		expect(t, c.Name+" levels in the frame", d.Levels(d.Fields[0]).Codes, []int32{0, -1, 1})
	}
}

func TestLevelsAreWhatPeopleMean(t *testing.T) {
	levels := pipeline.NewColumn("", []string{"b", "10", "1.0", " 1", "007", "7", "TRUE", "true", "", "1.10", "1.1", "9", "B", "100"}).Levels().Sorted()
	expect(t, "names", levels.Names, []string{"1", "1.1", "1.10", "007", "7", "9", "10", "100", "B", "b", "true"})
	expect(t, "codes", levels.Codes[:4], []int32{9, 6, 0, 0})
}

func TestFrameKeepsWhatGotaWouldLose(t *testing.T) {
	table := pipeline.NewTable(
		pipeline.NewNullableColumn("text", []string{"NaN", "007", ""}, []bool{true, true, false}),
		pipeline.NewNullableColumn("whole", []int64{9007199254740993, 0, -1}, []bool{true, false, true}),
		pipeline.NewColumn("narrow", []float32{0.5, 1, 2}), pipeline.NewColumn("tiny", []float64{1e-7, math.NaN(), 3}),
		pipeline.NewNullableColumn("flag", []bool{true, false, false}, []bool{true, true, false}),
	)
	back, err := pipeline.FromFrame(table.Frame())
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range table.Columns {
		expect(t, c.Name, texts(back.Columns[i]), texts(c))
	}
}

func TestAssign(t *testing.T) {
	var columns []pipeline.Column
	for _, name := range []string{"", " Key", "a/1", "a/2", "zip", "Y", "y "} {
		columns = append(columns, pipeline.Column{Name: name, Role: pipeline.Feature})
	}
	columns[0].Role = pipeline.Index
	for want, roles := range map[string]pipeline.Roles{
		"row number|label|feature|feature|feature|feature|feature":    {Label: "first"},
		"row number|id|dropped|keep|feature,category|feature|label":   {Label: "last", ID: []string{"key"}, Keep: []string{"a/2"}, Drop: []string{"A*"}, Categorical: []string{"zip"}},
		"row number||feature|feature|feature,group|label|":            {Label: "Y", Group: "zip", Features: []string{"a*", "zip"}},
		"row number|id,group|feature|feature|feature|label|feature":   {Label: "Y", Group: "key", ID: []string{"key"}, Features: []string{"*"}},
		`--label: t.csv has no column "zipp"; did you mean "zip"?`:    {Label: "zipp"},
		`--drop: t.csv: the name "y" fits 2 columns ("Y", "y "); spe`: {Drop: []string{"y"}},
	} {
		assigned, err := roles.Assign("t.csv", columns)
		var got []string
		for _, c := range assigned {
			got = append(got, c.Role.String())
		}
		if strings.Join(got, "|") != want && (err == nil || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%+v gives %q, %v; want %s", roles, got, err, want)
		}
	}
}

func TestStagesDecideOnTheFrame(t *testing.T) {
	roles := map[string]pipeline.Role{
		"x": pipeline.Feature, "colour": pipeline.Feature | pipeline.Category, "y": pipeline.Label, "patient": pipeline.Group,
		"seen": pipeline.Time, "age": 0, "key": pipeline.ID, "note": pipeline.Keep,
	}
	table := pipeline.NewTable(pipeline.NewColumn("first", []string{"", "", ""}))
	for _, name := range slices.Sorted(maps.Keys(roles)) {
		c := pipeline.NewColumn(name, []string{"007", "NaN", "007"})
		c.Role = roles[name]
		table.Columns = append(table.Columns, c)
	}
	d := pipeline.NewDataset(table, "AGE", "x").Take([]int{1, 2})
	expect(t, "columns", d.Frame().Names(), []string{"age", "colour", "patient", "seen", "y"})
	expect(t, "codes", d.Frame().Col("colour").Float(), []float64{1, 0})
	for _, c := range d.Table().Columns[1:] {
		expect(t, c.Name, texts(c), []string{"NaN", "007"})
	}
}

func TestDatesThatAllDifferAreTheSameOutsideTheFrame(t *testing.T) {
	c := pipeline.ColumnOf("seen", indices.Range(70_000), func(i int) (string, bool) {
		return time.Unix(int64(i%69_990), 0).UTC().Format(time.DateTime), i%1000 != 7
	})
	c.Role = pipeline.FeatureRoles
	table, positions := pipeline.NewTable(c), []int{69_995, 7, 3, 5, 1007}
	carried, framed := pipeline.NewDataset(table).Take(positions), pipeline.NewDataset(table, "seen").Take(positions)
	expect(t, "columns in the frames", []int{carried.Frame().Ncol(), framed.Frame().Ncol()}, []int{0, 1})
	for _, d := range []*pipeline.Dataset{carried, framed} {
		expect(t, "gaps", d.Gaps(d.Fields[0]), 2)
		expect(t, "codes", d.Levels(d.Fields[0]).Codes, []int32{0, -1, 1, 0, -1})
		expect(t, "values", texts(d.Table().Columns[0]), texts(c.Take(positions)))
	}
}
