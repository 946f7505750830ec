package jobs_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-gota/gota/dataframe"

	tableio "github.com/knnpipe/knnpipe/io"
	"github.com/knnpipe/knnpipe/jobs"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/stages"
)

func TestFunctionAsAStage(t *testing.T) {
	reversed := stages.Func(func(frame dataframe.DataFrame) dataframe.DataFrame { return frame.Arrange(dataframe.RevSort("RI")) })
	plain := job(t, jobs.Evaluate, "input="+glass, "label=Type")
	with := func(j jobs.Job, all ...pipeline.Stage) jobs.Job {
		j.Stages = all
		return j
	}
	want := run(t, with(plain, standard)).Table
	expectSame(t, run(t, with(plain, reversed, standard)).Table, want, 0)
	expectSame(t, run(t, with(plain, standard, reversed)).Table, want, 0)

	expectSame(t, run(t, job(t, jobs.Evaluate, chained(t, []string{"input=" + glass, "label=Type"}, reversed, standard))).Table, want, 1e-9)

	unnumbered := stages.Func(func(frame dataframe.DataFrame) dataframe.DataFrame { return frame.Drop(stages.RowColumn) })
	doubled := stages.Func(func(frame dataframe.DataFrame) dataframe.DataFrame { return frame.Subset([]int{0, 0}) })
	shortened := stages.Func(func(frame dataframe.DataFrame) dataframe.DataFrame { return frame.Subset([]int{0, 1, 2, 3, 4, 5}) })
	refused(t, with(plain, unnumbered), fault.Usage, stages.RowColumn)
	refused(t, with(plain, doubled), fault.Usage, "added a row")
	refused(t, with(plain, standard, shortened), fault.Usage, "list it first")

	path := filepath.Join(t.TempDir(), "m.knn")
	fit := with(job(t, jobs.Fit, "input="+glass, "label=Type"), reversed)
	expectError(t, run(t, fit).Model.Save(t.Context(), path), fault.Usage, "Go code")
	fit.Output = path
	refused(t, fit, fault.Usage, "Go code")
	if _, err := os.Stat(path); err == nil {
		t.Error("a model was written all the same")
	}
}

func TestSavedModelEqualsFittedOne(t *testing.T) {
	model := run(t, job(t, jobs.Fit, "input=examples/data/digits.h5#train", "label=target", "normalize=robust")).Model
	path := filepath.Join(t.TempDir(), "m.knn")
	if err := model.Save(t.Context(), path); err != nil {
		t.Fatal(err)
	}
	opened, err := jobs.OpenModel(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := tableio.Read(t.Context(), "examples/data/digits.h5#test", tableio.Options{})
	if err != nil {
		t.Fatal(err)
	}
	viaFrame, err := pipeline.FromFrame(rows.Frame()) // the list is a column for each pixel there
	if err != nil {
		t.Fatal(err)
	}
	want, err1 := model.Predict(t.Context(), rows, jobs.Prediction{})
	got, err2 := opened.Predict(t.Context(), viaFrame, jobs.Prediction{})
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	expectSame(t, got, want, 0)
}

func TestCancelledJobWritesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	j := job(t, jobs.Evaluate, "input="+glass, "label=Type", "output="+filepath.Join(t.TempDir(), "out"))
	j.Stages = []pipeline.Stage{stages.Func(func(frame dataframe.DataFrame) dataframe.DataFrame {
		cancel()
		return frame
	})}
	if _, err := j.Run(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(j.Output); err == nil {
		t.Error("the output folder is there")
	}
}
