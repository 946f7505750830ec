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

	"github.com/knnpipe/knnpipe/jobs"
	"github.com/knnpipe/knnpipe/pipeline"
)

// Each group's predictions are those of a job that is given the other groups to train on.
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
	rows := func(keep func(group int) bool) string {
		text := "g,a,b,flag,colour,y"
		for group := range lines {
			if keep(group) {
				text += " / " + strings.Join(lines[group], " / ")
			}
		}
		return file(t, text)
	}
	for _, more := range [][]string{
		{"drop=colour"}, {"encode=true", "normalize=standard", "task=regress"}, {"drop=colour", "normalize=robust", "weights=distance"},
		{"within=colour", "normalize=minmax"}, {"distance=gower"}, {"encode=true", "class-weight=balanced"},
	} {
		options := append([]string{"label=y", "group=g", "k=3"}, more...)
		result := run(t, job(t, jobs.Evaluate, append(options, "input="+rows(func(int) bool { return true }), "cv=loo")...))
		var predicted, nearest []float64
		for group := range groups {
			model := run(t, job(t, jobs.Fit, append(options, "input="+rows(func(other int) bool { return other != group }))...)).Model
			table, err := model.Predict(t.Context(), read(t, rows(func(other int) bool { return other == group })), jobs.Prediction{})
			if err != nil {
				t.Fatal(err)
			}
			predicted, nearest = append(predicted, floatsOf(t, table, "predicted")...), append(nearest, floatsOf(t, table, "nearest_distance")...)
		}
		expectNumbers(t, more, floatsOf(t, result.Table, "predicted"), predicted)
		expectNumbers(t, more, floatsOf(t, result.Table, "nearest_distance"), nearest)
	}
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
