package stages_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/stages"
)

func where(conditions ...string) stages.Clean { return stages.Clean{Where: conditions} }

func TestWhatStagesGive(t *testing.T) {
	for _, c := range []struct {
		stage      pipeline.Stage
		rows, want string
	}{
		{stages.Clean{DropMissing: true}, "a,c,y / 1,u,p / NA,u,p / inf,u,p / 2,?,p / 3,v, / 4,v,q", "a,c,y / 1,u,p / 4,v,q"},
		{stages.Clean{DropDuplicates: true}, "a,y / 0,p / -0.0,p / 0,q / NA,p / ,p", "a,y / 0,p / 0,q / ,p"},
		{where("a>=2", "A < 9.5"), "a / 1 / 2 / NA / 9 / 10", "a / 2 / 9"},
		{where("c!='u v'"), "c,a / u v,1 / w,2 / NA,3", "c,a / w,2"},
		{where("a=9007199254740993"), "a / 9007199254740992 / 9007199254740993", "a / 9007199254740993"},
		{where("d>2024-01-20"), "d,a / 31/01/2024,1 / 05/01/2024,2 / 01/02/2024,3", "d,a / 31/01/2024,1 / 01/02/2024,3"},
		{where("b==true"), "b,a / True,1 / False,2", "b,a / true,1"},
		{stages.Impute{}, "a,c / 1,v / NA,u / 2,NA / 9,u / inf,v", "a,c / 1,v / 4,u / 2,u / 9,u / 4,v"},
		{stages.Impute{Method: "median"}, "a,y / 1,p / NA,p / 2, / 9,q / 4,q", "a,y / 1,p / 3,p / 2, / 9,q / 4,q"},
		{stages.Encode{}, "a,c,b / 1,v,3 / 2,u,4", "a,c=u,c=v,b / 1,0,1,3 / 2,1,0,4"},
		{stages.Normalize{Method: "minmax"}, "a,b,c / 2,7,u / 4,7,u / 10,7,v / NA,7,v", "a,b,c / 0,0,u / 0.25,0,u / 1,0,v / ,0,v"},
		{stages.Normalize{Method: "standard"}, "a / 1000000001 / 1000000003", "a / -1 / 1"},
		{stages.Normalize{Method: "robust"}, "a,b / 0,5 / 2,5 / 4,5 / 6,5 / 100,9", "a,b / -1,0 / -0.5,0 / 0,0 / 0.5,0 / 24,4"},
		{stages.Normalize{Method: "robust"}, "a / 0 / 4", "a / -1 / 1"},
		{stages.Normalize{Method: "l2"}, "a,b / 3,4 / 0,0 / 0,-1e-300", "a,b / 0.6,0.8 / 0,0 / 0,-1"},
		{stages.Binarize{}, "a,b / 0.49,0.5 / NA,7", "a,b / 0,1 / ,1"},
		{stages.Binarize{Threshold: new(0.0)}, "a,b / -1,0 / 0.2,7", "a,b / 0,1 / 1,1"},
		{where("d>=2024-01-31"), "d / 2024-01-30T23:30:00-05:00 / 2024-01-31T00:30:00+09:00", "d / 2024-01-31T00:30:00+09:00"},
		{where("d>=2024-01-31T00:00Z"), "d / 2024-01-30T23:30:00-05:00 / 2024-01-31T00:30:00+09:00", "d / 2024-01-30T23:30:00-05:00"},
		{stages.Clean{Where: []string{"d<2024-02-01"}, DateOrder: "mdy"}, "d / 01/02/2024 / 02/01/2024", "d / 01/02/2024"},
		{
			stages.Crop{Shape: stages.Shape{Height: 2, Width: 3}, Box: stages.Box{Top: 1, Left: 1, Height: 1, Width: 2}},
			"y,a,b,c,d,e,f / p,1,2,3,4,5,6", "y,e,f / p,5,6",
		},
		{stages.Split{TestSize: 0.3, NoShuffle: true}, "a / 1 / 2 / 3 / 4", "a,split / 1,train / 2,train / 3,test / 4,test"},
		{stages.Split{CV: "2", NoShuffle: true}, "fold,y / 1,p / 2,p / 3,q / 4,q", "fold,y,fold_ / 1,p,0 / 2,p,1 / 3,q,0 / 4,q,1"},
		{
			stages.Split{TestSize: 0.2, Time: "t", Group: "g"}, "t,g,a / 3,u,0 / 1,v,0 / 2,u,0 / 3,w,0",
			"t,g,a,split / 3,u,0,test / 1,v,0,train / 2,u,0, / 3,w,0,test",
		},
	} {
		if got := spell(apply(t, table(t, c.rows), c.stage)); got != c.want {
			t.Errorf("%s %+v of %s\n gives %s\n  want %s", c.stage.Name(), c.stage, c.rows, got, c.want)
		}
	}
}

func TestTwoConditionsInOneAreRefused(t *testing.T) {
	for text, refused := range map[string]bool{"y==a and x>0": true, "y==a,x>0": true, "y=='a and x>0'": false, "y==<=50K": false, "y==a and b": false} {
		if err := where(text).Check(); (err != nil) != refused {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestCleanCountsEachReason(t *testing.T) {
	clean := stages.Clean{DropMissing: true, DropDuplicates: true, Where: []string{"a>0"}}
	out := apply(t, table(t, "a,b / 0,1 / 1,NA / 1,NA / 1,1 / 1,1 / 1,1 / 1,1"), clean)
	if got, want := out.History[0].Summary, "kept 1 of 7 rows; removed 1 failing a>0, 2 with a missing value, 3 repeated"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestAfterAHoldOutStagesLearnFromTrainingRows(t *testing.T) {
	out := apply(t, table(t, "a / 0 / 2 / 8"), stages.Split{TestSize: 0.1, NoShuffle: true}, stages.Normalize{Method: "minmax"})
	if got := spell(out); got != "a,split / 0,train / 1,train / 4,test" {
		t.Errorf("got %s", got)
	}
}

func matrixTable(rows, cols int, value func(row, col int) float64) *pipeline.Table {
	m, names := matrix.New(rows, cols, false), make([]string, cols)
	for i := range m.F64 {
		m.F64[i], names[i%cols] = value(i/cols, i%cols), fmt.Sprint("c", i%cols)
	}
	return (&pipeline.Dataset{Rows: pipeline.RowNumbers(0, rows)}).WithFeatures("", names, m).Table()
}

func TestBinaryFeaturesAreNotScaled(t *testing.T) {
	rows := table(t, "flag,kind,size / 1,a,0 / 0,a,4 / 0,b,0 / ,a,4")
	for method, sizes := range map[string][2]string{"minmax": {"0", "1"}, "standard": {"-1", "1"}, "robust": {"-0.5", "0.5"}} {
		want := strings.NewReplacer("S", sizes[0], "L", sizes[1]).Replace("flag,kind=a,kind=b,size / 1,1,0,S / 0,1,0,L / 0,0,1,S / ,1,0,L")
		if got := spell(apply(t, rows, stages.Encode{}, stages.Normalize{Method: method})); got != want {
			t.Errorf("%s gives %s, want %s", method, got, want)
		}
	}
}

func TestScalingWithoutSomeRowsEqualsARefit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, rows := range []int{2, 3, 4, 5, 6, 9, 40} {
		all := matrixTable(rows, 8, func(row, col int) float64 {
			lone := float64(1 - min(row, 1))
			return []float64{
				random.NormFloat64(), float64(random.IntN(3)), 0.1, 0.1 + lone, 1e6 + random.Float64(), 1e-9*random.Float64() + lone,
				float64(row % 2), float64(row%2) + 5*lone,
			}[col]
		})
		for _, method := range []string{"minmax", "standard", "robust"} {
			scaler := stages.Normalize{Method: method}
			for row := range rows {
				leftOut := indices.Range(rows)[row:min(rows, row+min(rows-1, 1+row%3))]
				without := scaler.Without(features(t, all), len(leftOut), nil)
				shift, spread := make([]float64, 8), make([]float64, 8)
				without(leftOut, shift, spread)
				refitted, err := pipeline.Plan{scaler}.Fit(t.Context(), pipeline.NewDataset(all).Where(func(other int) bool { return !slices.Contains(leftOut, other) }))
				if err != nil {
					t.Fatal(err)
				}
				want, _ := refitted.Features()
				for col := range shift {
					if math.Abs(spread[col]/want.Spread[col]-1) > 1e-11 || math.Abs(shift[col]-want.Shift[col]) > 1e-12*(want.Spread[col]+math.Abs(shift[col])) {
						t.Errorf("%s, %d rows without %d, column %d: %v and %v, want %v and %v",
							method, rows, row, col, shift[col], spread[col], want.Shift[col], want.Spread[col])
					}
				}
			}
		}
	}
}

func TestProjections(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	classes := make([]int64, 300)
	rows := matrixTable(len(classes), 3, func(row, col int) float64 {
		classes[row] = int64(row % 2)
		return []float64{10, 3, 0.1}[col]*random.NormFloat64() + []float64{500, 0, float64(row % 2)}[col]
	})
	rows.Columns = append(rows.Columns, pipeline.Column{Name: "y", Data: pipeline.NewColumn("", classes).Data, Role: pipeline.Label})

	m := features(t, apply(t, rows, stages.Project{Components: 3}))
	if r := stat.Correlation(m.Column(0), features(t, rows).Column(0), nil); r < 0.999 || math.Abs(stat.Correlation(m.Column(0), m.Column(1), nil)) > 1e-9 {
		t.Errorf("the first component follows the widest feature with r=%v, or is not apart from the second", r)
	}
	before, after := features(t, rows).F64, m.F64
	if a, b := floats.Distance(before[:3], before[3:6], 2), floats.Distance(after[:3], after[3:6], 2); math.Abs(a-b) > 1e-9 {
		t.Errorf("all components turn a distance of %v into %v", a, b)
	}
	m = features(t, apply(t, rows, stages.Project{Method: "lda"}))
	if r := stat.Correlation(m.Column(0), features(t, rows).Column(2), nil); m.Cols != 1 || math.Abs(r) < 0.999 {
		t.Errorf("%d discriminants follow the telling feature with r=%v", m.Cols, r)
	}
	if _, err := pipeline.Run(t.Context(), rows, stages.Project{Method: "lda", Components: 2}); err == nil || !strings.Contains(err.Error(), "at most 1") {
		t.Errorf("two discriminants of two classes give %v", err)
	}
}

func splitColumn(t *testing.T, rows *pipeline.Table, split stages.Split) string {
	c, _ := apply(t, rows, split).First(pipeline.Split)
	var cells []string
	for i := range rows.Len() {
		cells = append(cells, strings.NewReplacer("train", ".", "test", "T").Replace(c.Text(i)))
	}
	return strings.Join(cells, "")
}

func labelled(t *testing.T, labels string) *pipeline.Table {
	lines := []string{"g,y"}
	for i, label := range labels {
		lines = append(lines, fmt.Sprintf("%d,%c", i/2, label))
	}
	return table(t, strings.Join(lines, " / "))
}

// People compare scores across releases, so these must never change.
func TestSplitsOfASeedAreFixed(t *testing.T) {
	rows := labelled(t, "aabacbbacabbcaab")
	for want, split := range map[string]stages.Split{
		"2123030430424011": {}, "1012121000002122": {CV: "3", Seed: 7}, "....T.T..T...T.T": {TestSize: 0.3},
		"0000001111222211": {CV: "3", Group: "g"}, "......TT....TTTT": {TestSize: 0.3, Group: "g", Seed: 1},
	} {
		if got := splitColumn(t, rows, split); got != want {
			t.Errorf("%+v gives %s, want %s", split, got, want)
		}
	}
}

func TestSplitsAreStratified(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for seed := range 50 {
		labels := make([]byte, 20+random.IntN(100))
		for i := range labels {
			labels[i] = "aaaaabbbcd"[random.IntN(10)]
		}
		rows, percent := labelled(t, string(labels)), 1+random.IntN(50)
		sides, folds := splitColumn(t, rows, stages.Split{TestSize: float64(percent) / 100, Seed: seed}), splitColumn(t, rows, stages.Split{Seed: seed})
		held := strings.Count(sides, "T")
		if want := (len(labels)*percent + 99) / 100; held != want {
			t.Errorf("%d%% of %d rows is %d, want %d", percent, len(labels), held, want)
		}
		for _, class := range []byte("abcd") {
			count := func(split string, value byte) float64 {
				return float64(len(indices.Where(len(labels), func(i int) bool { return labels[i] == class && split[i] == value })))
			}
			size := count(string(labels), class)
			if math.Abs(count(sides, 'T')-size*float64(held)/float64(len(labels))) >= 1 || math.Abs(count(folds, '3')-size/5) >= 1 {
				t.Errorf("class %c is out of proportion in %s or %s of %s", class, sides, folds, labels)
			}
		}
	}
}

func TestDateSpellings(t *testing.T) {
	byTime := stages.Split{CV: "2", Time: "t"}
	for _, dates := range [][]string{
		{"2023-12-31", "2024-01-02", "2024-10-01"},
		{"2024-01-02T09:00:00+02:00", "2024-01-02T08:00:00Z", "2024-01-02 08:00:00.5"},
		{"31/12/2023", "2/1/2024", "1/10/2024"},
		{"12/31/23 11:59 PM", "1/2/24 1:00 am", "10/1/24"},
		{"31.12.2023", "02.01.2024", "01.10.2024 08:30"},
		{`"Dec 31, 2023"`, "2-Jan-24", "1 October 2024"},
		{"2023年12月31日", "2024/1/2", "2024-10"},
		{"9", "10", "100.5"},
	} {
		slices.Reverse(dates)
		if got := splitColumn(t, table(t, "t / "+strings.Join(dates, " / ")), byTime); got != "10" {
			t.Errorf("%v are in the folds %q", dates, got)
		}
	}
	ambiguous := table(t, "t / 01/01/2024 / 01/02/2024 / 03/01/2024")
	if _, err := pipeline.Run(t.Context(), ambiguous, byTime); err == nil || !strings.Contains(err.Error(), "line 3") || !strings.Contains(err.Error(), "--date-order") {
		t.Errorf("ambiguous dates give %v", err)
	}
	for order, want := range map[string]string{"dmy": "10", "mdy": "01"} {
		if byTime.DateOrder = order; splitColumn(t, ambiguous, byTime) != want {
			t.Errorf("%s does not give %s", order, want)
		}
	}
	if _, err := pipeline.Run(t.Context(), table(t, "t / 2024-01-01 / soon / 2024-01-03"), byTime); err == nil || !strings.Contains(err.Error(), `line 3, column "t": "soon"`) {
		t.Errorf("a word among dates gives %v", err)
	}
}

func TestConditionUsesTheColumnsZone(t *testing.T) {
	// These are 23:30 and 00:30 in New York, either side of the start of 31 January.
	times := []int64{time.Date(2024, 1, 31, 4, 30, 0, 0, time.UTC).Unix(), time.Date(2024, 1, 31, 5, 30, 0, 0, time.UTC).Unix()}
	for zone, want := range map[string][]int64{"America/New_York": {1}, "-05:00": {1}, "UTC": {0, 1}, "": {0, 1}} {
		stamps := arrays.New(&arrow.TimestampType{Unit: arrow.Second, TimeZone: zone}, 2, nil, arrays.Bytes(times))
		rows := pipeline.NewTable(pipeline.Column{Name: "ts", Data: stamps})
		if got := apply(t, rows, where("ts>=2024-01-31")).Rows; !slices.Equal(got, want) {
			t.Errorf("in the zone %q, rows %v are kept, want %v", zone, got, want)
		}
	}
}
