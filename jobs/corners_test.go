package jobs_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-gota/gota/dataframe"
	"github.com/go-gota/gota/series"

	"github.com/knnpipe/knnpipe/jobs"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/stages"
)

// Fillings are steady in some of these tables and hang on one row in others, and so do the ranges of Gower.
func TestLeavingOutRowsWithGapsEqualsATestOfEach(t *testing.T) {
	t.Parallel()
	for seed := range uint64(36) {
		random, lines := rand.New(rand.NewPCG(seed, 5)), make([]string, 14)
		cell := func(row, gap int, values ...string) string {
			if row == gap || random.IntN(20) == 0 {
				return "NA"
			}
			return values[random.IntN(len(values))]
		}
		numbers := [][]string{{"1", "4", "4", "4", "4", "4", "4", "8"}, {"1", "4", "8"}}[random.IntN(2)]
		for row := range lines {
			lines[row] = fmt.Sprintf("g%d,%s,%d,%d,%s,%d", row/(1+int(seed%3)/2), cell(row, 2, numbers...), random.IntN(50), row/13*7,
				cell(row, 5, "red", "red", "red", "blue"), random.IntN(3))
		}
		more := [][]string{{"encode=true"}, {"distance=gower"}, {"encode=true", "normalize=standard"}, {"normalize=standard", "distance=gower"}}
		expectEachGroupLeftOut(t, "g,a,b,rare,colour,y", lines, append(more[seed%4], "label=y", "group=g", "k=3", "impute=median"))
	}
}

// As many folds as there are rows or groups are fitted and searched one by one.
func TestLeaveOneOutEqualsAFoldForEach(t *testing.T) {
	t.Parallel()
	const rows = 48
	for seed := range uint64(60) {
		random, lines := rand.New(rand.NewPCG(seed, 6)), make([]string, rows)
		pick := func(values ...string) string { return values[random.IntN(len(values))] }
		size, gaps := 1+random.IntN(3), seed%6 > 0
		cell := func(value any) any {
			if gaps && random.IntN(5) == 0 {
				return "NA"
			}
			return value
		}
		for row := range lines {
			colour, day := pick("red", "blue", "red", "blue", fmt.Sprint("rare", random.IntN(12))), fmt.Sprintf("2024-03-%02d", 1+random.IntN(9))
			if random.IntN(60) == 0 {
				day += " 07:30:01"
			}
			lines[row] = fmt.Sprintf("g%d,%v,%v,%v,%v,%v,%v,%d", row/size, cell(random.NormFloat64()), cell(random.IntN(6)), cell(random.IntN(2)),
				cell(random.IntN(3)+row/47*500), cell(colour), cell(day), random.IntN(3))
		}
		options := []string{
			"input=" + file(t, "g,a,b,flag,outlier,colour,day,y / "+strings.Join(lines, " / ")), "label=y", "k=4", "encode=true", "weights=distance",
			pick("impute=mean", "impute=median"), pick("class-weight=balanced", "task=classify"), []string{"drop=g", "group=g"}[min(1, size-1)],
			"distance=" + pick("euclidean", "cosine", "manhattan", "gower", "gower,minkowski:1.5"),
		}
		if method := pick("", "standard", "robust", "minmax"); method != "" {
			options = append(options, "normalize="+method)
		}
		if !gaps {
			options = append(options, "baseline=lda")
		}
		var listed []pipeline.Stage
		if random.IntN(4) == 0 {
			listed = []pipeline.Stage{stages.Impute{Indicate: seed%2 == 0}, stages.Encode{MaxCategories: random.IntN(6)}, stages.Normalize{Method: pick("standard", "l2")}}
			options = slices.DeleteFunc(options, func(option string) bool {
				return strings.HasPrefix(option, "impute") || strings.HasPrefix(option, "encode") || strings.HasPrefix(option, "normalize")
			})
		}
		evaluate := func(folds any) *jobs.Result {
			j := job(t, jobs.Evaluate, append(options, fmt.Sprint("cv=", folds))...)
			j.Stages = listed
			return run(t, j)
		}
		got, want := evaluate("loo"), evaluate(rows/size)
		for _, column := range []string{"predicted", "confidence", "nearest_distance"} {
			expectNumbers(t, options, floatsOf(t, got.Table, column), floatsOf(t, want.Table, column))
		}
		pooled := func(r *jobs.Result) []float64 {
			return r.Metrics.Filter(dataframe.F{Colname: "fold", Comparator: series.CompFunc, Comparando: series.Element.IsNA}).
				Filter(dataframe.F{Colname: "classifier", Comparator: series.Neq, Comparando: "majority"}).
				Filter(dataframe.F{Colname: "metric", Comparator: series.Eq, Comparando: "accuracy"}).Col("value").Float()
		}
		if expectNumbers(t, options, pooled(got), pooled(want)); len(pooled(got)) == 0 {
			t.Fatal("no accuracy was compared")
		}
	}
}

func TestLeavingOutGroupsEqualsATestOfEach(t *testing.T) {
	const groups = 14
	random := rand.New(rand.NewPCG(1, 3))
	lines := make([][]string, groups)
	for row := range 60 {
		group := min(row, random.IntN(groups)+groups*max(0, groups-row))
		colour := fmt.Sprint("c", random.IntN(3))
		if group == 5 {
			colour = "own"
		}
		lines[group] = append(lines[group], fmt.Sprintf("g%d,%d,%d,%d,%s,%d", group, random.IntN(9)+group*group, random.IntN(4), row%2+group/13*row, colour, random.IntN(3)))
	}
	for _, more := range [][]string{
		{"drop=colour"}, {"encode=true", "normalize=standard", "task=regress"}, {"drop=colour", "normalize=robust", "weights=distance"},
		{"within=colour", "normalize=minmax"}, {"distance=gower"}, {"encode=true", "class-weight=balanced"},
	} {
		expectEachGroupLeftOut(t, "g,a,b,flag,colour,y", slices.Concat(lines...), append([]string{"label=y", "group=g", "k=3"}, more...))
	}
}

// expectEachGroupLeftOut compares leave-one-out with jobs that train on the other groups. The lines start with their groups, in order.
func expectEachGroupLeftOut(t *testing.T, header string, lines, options []string) {
	t.Helper()
	rows := func(lines []string) string { return file(t, header+" / "+strings.Join(lines, " / ")) }
	result := run(t, job(t, jobs.Evaluate, append(options, "input="+rows(lines), "cv=loo")...))
	var predicted, nearest []float64
	for from, to := 0, 0; from < len(lines); from = to {
		group, _, _ := strings.Cut(lines[from], ",")
		for to < len(lines) && strings.HasPrefix(lines[to], group+",") {
			to++
		}
		model := run(t, job(t, jobs.Fit, append(options, "input="+rows(slices.Concat(lines[:from], lines[to:])))...)).Model
		table, err := model.Predict(t.Context(), read(t, rows(lines[from:to])), jobs.Prediction{})
		if err != nil {
			t.Fatal(err)
		}
		predicted, nearest = append(predicted, floatsOf(t, table, "predicted")...), append(nearest, floatsOf(t, table, "nearest_distance")...)
	}
	expectNumbers(t, options, floatsOf(t, result.Table, "predicted"), predicted)
	expectNumbers(t, options, floatsOf(t, result.Table, "nearest_distance"), nearest)
}

// --recall joins small files into one batch, as a search in slices does. Here it stays exact.
func TestJoinedFilesGiveWhatSeparateOnesDo(t *testing.T) {
	folder := t.TempDir()
	for i, rows := range []string{"1,2,u / 3,4,v", "1.5,oops,u / 2,3 / 4,1e200,v", "", "7,NA,u / 0.25,1,w / 9", "2,2,u / word,word,v / 1e300,1,u"} {
		text := "a,b,zone\n" + strings.ReplaceAll(rows, " / ", "\n") + "\n"
		if err := os.WriteFile(filepath.Join(folder, strconv.Itoa(i)+".csv"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	rejects := filepath.Join(t.TempDir(), "rejects.csv")
	j := job(t, jobs.Neighbors, "input="+file(t, "a,b,zone / 0,0,u / 5,5,v / 1,1,u"), "query="+folder, "keep=zone", "k=2", "rejects="+rejects)
	want, wantRejects := run(t, j).Table, read(t, rejects)
	expectColumn(t, wantRejects, "line", "2 3 4 2 4 3 4")
	j.Scoring.Recall = 0.9
	expectSame(t, run(t, j).Table, want, 0)
	expectSame(t, read(t, rejects), wantRejects, 0)
}

// A stage that learns, though it changes nothing here, has each fold searched by itself. So has Gower always, and the baseline.
func TestJoinedFoldsGiveWhatSeparateOnesDo(t *testing.T) {
	t.Parallel()
	const rows, features = 24_000, 64
	random, columns := rand.New(rand.NewPCG(1, 4)), make([]pipeline.Column, features+1)
	for i := range features {
		columns[i] = pipeline.ColumnOf(fmt.Sprint("f", i), make([]bool, rows), func(bool) (float32, bool) { return float32(random.NormFloat64()), true })
	}
	columns[features] = pipeline.ColumnOf("y", make([]bool, rows), func(bool) (int64, bool) { return random.Int64N(7) / 3, true })
	var results [2]*jobs.Result
	for i, more := range [][]string{nil, {"impute=mean"}} {
		j := job(t, jobs.Evaluate, append(more, "label=y", "cv=3", "k=2", "class-weight=balanced", "distance=manhattan,gower,euclidean", "baseline=lda")...)
		j.Table = pipeline.NewTable(columns...)
		results[i] = run(t, j)
	}
	if joined, separate := results[0].Metrics.Records(), results[1].Metrics.Records(); !slices.EqualFunc(joined, separate, slices.Equal) {
		t.Errorf("the metrics are %v, want %v", joined, separate)
	}
	for _, name := range []string{"predicted", "confidence", "nearest_distance"} {
		expectNumbers(t, name, floatsOf(t, results[0].Table, name), floatsOf(t, results[1].Table, name))
	}
}
