package jobs_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/knnpipe/knnpipe/jobs"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/stages"
)

// chained runs each stage as a job of its own, through files, and returns the option that names the last.
func chained(t *testing.T, first []string, all ...pipeline.Stage) string {
	t.Helper()
	for i, stage := range all {
		out := filepath.Join(t.TempDir(), "step"+[]string{".parquet", ".arrow"}[i%2])
		j := job(t, jobs.Transform, append(slices.Clip(first), "output="+out)...)
		j.Stages = []pipeline.Stage{stage}
		run(t, j)
		first = []string{"input=" + out}
	}
	return first[0]
}

var (
	dropMissing = stages.Clean{DropMissing: true}
	standard    = stages.Normalize{Method: "standard"}
	holdOut     = stages.Split{TestSize: 0.25, Seed: 3}
	fourFolds   = stages.Split{CV: "4"}
	pca         = stages.Project{Components: 3}
)

func TestChainEqualsJob(t *testing.T) {
	rows := []string{"input=" + file(t, messy(4, 120, 3)), "label=y", "id=key"}
	fresh := file(t, messy(5, 30, 0))
	for _, c := range []struct {
		options string
		stages  []pipeline.Stage
	}{
		{"k=1..7", []pipeline.Stage{dropMissing, stages.Encode{}, standard, holdOut}},
		{"k=1..7", []pipeline.Stage{dropMissing, fourFolds, stages.Encode{}, stages.Normalize{Method: "robust"}}},
		{"k=3 distance=cosine", []pipeline.Stage{dropMissing, stages.Encode{}, standard, stages.Split{CV: "loo"}}},
		{"k=3", []pipeline.Stage{holdOut, stages.Impute{}, stages.Encode{}, standard, pca}},
		{"k=3 encode=true", []pipeline.Stage{standard, stages.Clean{DropMissing: true, Where: []string{"wide<1"}}}},
		{"k=3 impute=median encode=true normalize=minmax", []pipeline.Stage{holdOut}},
		{"k=1..7 test=" + fresh, []pipeline.Stage{dropMissing, stages.Encode{}, standard}},
		{"k=3 test=" + fresh, []pipeline.Stage{stages.Impute{}, stages.Encode{}, pca}},
	} {
		t.Run(fmt.Sprint(c.stages), func(t *testing.T) {
			options := strings.Fields(c.options)
			whole := job(t, jobs.Evaluate, slices.Concat(rows, options)...)
			whole.Stages = c.stages
			piecewise := job(t, jobs.Evaluate, append(options, chained(t, rows, c.stages...))...)
			expectSame(t, run(t, piecewise).Table, run(t, whole).Table, 1e-9)
		})
	}
}

func TestModelAtTheEndOfAChainScoresRawRows(t *testing.T) {
	rows, fresh := []string{"input=" + file(t, messy(6, 80, 3)), "label=y", "id=key"}, "input="+file(t, messy(7, 30, 5))
	for _, all := range [][]pipeline.Stage{
		{stages.Impute{}, stages.Encode{}, standard, pca},
		{stages.Impute{}, stages.Encode{}, holdOut, standard},
	} {
		whole := job(t, jobs.Fit, append(rows, "output="+filepath.Join(t.TempDir(), "m.knn"))...)
		whole.Stages = all
		run(t, whole)
		want := run(t, job(t, jobs.Predict, fresh, "model="+whole.Output)).Table
		expectSame(t, run(t, job(t, jobs.Predict, fresh, fitted(t, chained(t, rows, all...)))).Table, want, 1e-9)
	}
}

func TestRolesGivenLateInAChain(t *testing.T) {
	rows := "input=" + file(t, "code,x,y / 007,0,1 / 9007199254740993,NA,2 / 8,1,1 / 9007199254740995,5,2")
	table := run(t, job(t, jobs.Evaluate, chained(t, []string{rows}, dropMissing), "id=code", "label=y", "cv=loo", "k=1")).Table
	expectColumn(t, table, "row", "0 2 3")
	expectColumn(t, table, "code", "007 8 9007199254740995")

	model := fitted(t, chained(t, []string{"input=" + file(t, "c,x,y / u,0,1 / v,5,2")}, stages.Encode{}), "label=y", "k=1")
	expectColumn(t, run(t, job(t, jobs.Predict, model, "input="+file(t, "c,x / v,4"))).Table, "predicted", "2")
}

func TestChainsThatWouldLeakOrMislead(t *testing.T) {
	rows := []string{"input=" + glass, "label=Type"}
	evaluate := func(options string, all ...pipeline.Stage) jobs.Job {
		return job(t, jobs.Evaluate, append(strings.Fields(options), chained(t, rows, all...))...)
	}
	refused(t, evaluate("", stages.Impute{}, holdOut), fault.Usage, "move split before impute", "--impute")
	refused(t, evaluate("", fourFolds, stages.Impute{}), fault.Usage, "--impute")
	refused(t, evaluate("k=1,3", holdOut, pca), fault.Usage, "project", "job file")
	refused(t, evaluate("", standard, stages.Binarize{}), fault.Usage, "normalize")
	refused(t, evaluate("cv=3", holdOut), fault.Usage, "split twice")
	refused(t, evaluate("id=RI", standard), fault.Usage, `"RI"`, "normalize", "first command")
	refused(t, job(t, jobs.Evaluate, chained(t, rows[:1], standard), "label=Type"), fault.Usage, `"Type"`, "normalize")
	refused(t, job(t, jobs.Predict, fitted(t, rows...), chained(t, rows, standard)), fault.Data, "already been through normalize")
}

func TestErrorLaterInAChainNamesTheFirstFile(t *testing.T) {
	rows := []string{"input=" + file(t, "x,y / 9,a / 1,a / 2,b / NA,b / 3,a"), "label=y"}
	refused(t, job(t, jobs.Fit, chained(t, rows, stages.Clean{Where: []string{"y!=c"}}, standard), "k=1"), fault.Data, "rows.csv, line 5")
}
