package jobs_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tableio "github.com/knnpipe/knnpipe/io"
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

func TestRegressionHoldsOutRareValuesToo(t *testing.T) {
	lines := []string{"x,y"}
	for i := range 100 {
		lines = append(lines, fmt.Sprint(i%13, ",", []int{1, 2, 3, 1000 + i}[i%4]))
	}
	rows, regress := []string{"input=" + file(t, strings.Join(lines, " / ")), "label=y"}, "task=regress"
	want := run(t, job(t, jobs.Evaluate, append(rows, regress, "test-size=0.3")...)).Table
	if !slices.ContainsFunc(texts(t, want, "actual"), func(value string) bool { return len(value) == 4 }) {
		t.Error("no large value was held out")
	}
	refused(t, job(t, jobs.Evaluate, chained(t, rows, stages.Split{TestSize: 0.3}), regress), fault.Usage, "split --task regress")
	expectSame(t, run(t, job(t, jobs.Evaluate, chained(t, rows, stages.Split{TestSize: 0.3, Task: "regress"}), regress)).Table, want, 0)
}

func TestMissingNumbersStayMissing(t *testing.T) {
	train, fresh := "input="+file(t, "x,y / 0.5,a / 10,b / 12,b / -999.0,b"), "input="+file(t, "x / -999")
	for _, model := range []string{
		fitted(t, train, "label=y", "k=1", "impute=median", "missing=-999"),
		fitted(t, chained(t, []string{train, "label=y", "missing=-999"}, stages.Impute{Method: "median"}), "k=1"),
		fitted(t, chained(t, []string{train, "label=y"}, dropMissing), "k=1", "impute=median", "missing=-999"),
	} {
		table := run(t, job(t, jobs.Predict, model, fresh, "neighbors=1")).Table
		expectColumn(t, table, "neighbor_1_row", "1")
		expectColumn(t, table, "nearest_distance", "0")
	}
}

func TestCleaningNewRows(t *testing.T) {
	model := fitted(t, "input="+file(t, "key,code,x,y / a,250.10,0,1.10 / b,250.1,0,1.1 / c,9,0,v"), "label=y", "id=key", "categorical=code",
		"encode=true", "k=1", "task=classify")
	rows := "input=" + file(t, "key,code,x,age,y / 1.10,250.10,0,20,1.10 / NA,250.1,0,30, / 3,9,NA,40, / 4,9,0,5,")
	j := job(t, jobs.Predict, model, rows)
	j.Stages = []pipeline.Stage{stages.Clean{DropMissing: true, Where: []string{"age>9"}}}
	table := run(t, j).Table
	for name, want := range map[string]string{"key": "1.10 NA", "actual": "1.10 ", "predicted": "1.10 1.1"} {
		expectColumn(t, table, name, want)
	}
	where := stages.Clean{Where: []string{"x==0"}}
	refused(t, job(t, jobs.Predict, model, chained(t, []string{rows, "id=key"}, where)), fault.Usage, `"code"`, "--categorical")
	refused(t, job(t, jobs.Predict, model, chained(t, []string{rows, "categorical=code"}, where)), fault.Usage, `"key"`, "--id")
}

func TestChainFilesAfterOtherHands(t *testing.T) {
	rows := []string{"input=" + glass, "label=Type"}
	step := chained(t, rows, stages.Clean{DropDuplicates: true}, standard)
	table, err := tableio.Read(t.Context(), strings.TrimPrefix(step, "input="), tableio.Options{})
	if err != nil {
		t.Fatal(err)
	}
	plain, reordered := filepath.Join(t.TempDir(), "plain.csv"), filepath.Join(t.TempDir(), "reordered.parquet")
	run(t, job(t, jobs.Convert, step, "output="+plain))
	if notes := run(t, job(t, jobs.Evaluate, "input="+plain, "label=Type")).Notes; !strings.Contains(fmt.Sprint(notes), `"row" numbers the rows`) {
		t.Errorf("the notes are %v", notes)
	}
	slices.Reverse(table.Columns)
	if err := tableio.Write(t.Context(), reordered, table); err != nil {
		t.Fatal(err)
	}
	expectSame(t, run(t, job(t, jobs.Predict, fitted(t, "input="+reordered), rows[0])).Table, run(t, job(t, jobs.Predict, fitted(t, step), rows[0])).Table, 0)
}

func TestHoldOutWithANewCategory(t *testing.T) {
	rows, last := []string{"input=" + file(t, "x,c,y / 0,u,a / 2,v,b / 8,w,a"), "label=y"}, stages.Split{TestSize: 0.1, NoShuffle: true}
	all := []pipeline.Stage{stages.Normalize{Method: "minmax"}, last, stages.Encode{}}
	j := job(t, jobs.Transform, rows...)
	j.Stages = all
	expectColumn(t, run(t, j).Table, "x", "0 1 4")
	j.Action, j.Scoring.K = jobs.Evaluate, []int{1}
	expectSame(t, run(t, job(t, jobs.Evaluate, chained(t, rows, all...), "k=1")).Table, run(t, j).Table, 1e-9)
}
