package jobs_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/go-gota/gota/dataframe"
	"github.com/go-gota/gota/series"

	tableio "github.com/knnpipe/knnpipe/io"
	"github.com/knnpipe/knnpipe/jobs"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/stages"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A job in Go has the fields that the command has as flags.
func ExampleJob_Run() {
	result, err := jobs.Job{
		Action:  jobs.Evaluate,
		Input:   "examples/data/glass.csv",
		Columns: pipeline.Roles{Label: "Type"},
		Stages:  []pipeline.Stage{stages.Normalize{Method: "minmax"}, stages.Split{CV: stages.LeaveOneOut}},
		Scoring: jobs.Scoring{K: []int{1, 3, 5}},
	}.Run(context.Background())
	check(err)
	fmt.Printf("k=%d, accuracy %.4f\n", result.Selected.K, result.Scores["accuracy"])
	// Output: k=3, accuracy 0.7103
}

// Any supported file loads into a gota DataFrame.
func Example_dataFrame() {
	table, err := tableio.Read(context.Background(), "examples/data/digits.h5#test", tableio.Options{})
	check(err)
	frame := table.Frame()
	fmt.Println(frame.Ncol(), "columns, from", frame.Names()[0], "to", frame.Names()[64])
	// Output: 65 columns, from data[0] to target
}

// A DataFrame goes through stages, one of them a function, and its predictions go to Parquet.
func Example_ownStage() {
	ctx := context.Background()
	frame := dataframe.New(
		series.New([]float64{2, 3, 2, 0, 20, 25, 22}, series.Float, "length"),
		series.New([]string{"seed", "seed", "seed", "none", "pod", "pod", "pod"}, series.String, "kind"),
	)
	measured := stages.Func(func(frame dataframe.DataFrame) dataframe.DataFrame {
		return frame.Filter(dataframe.F{Colname: "length", Comparator: series.Greater, Comparando: 0})
	})
	table, err := pipeline.FromFrame(frame)
	check(err)
	folder, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(folder)

	_, err = jobs.Job{
		Action: jobs.Evaluate, Table: table, Output: folder,
		Columns: pipeline.Roles{Label: "kind"},
		Stages:  []pipeline.Stage{measured, stages.Normalize{Method: "standard"}, stages.Split{CV: "3"}},
		Scoring: jobs.Scoring{K: []int{1}},
	}.Run(ctx)
	check(err)

	predictions, err := tableio.Read(ctx, filepath.Join(folder, "predictions.parquet"), tableio.Options{})
	check(err)
	fmt.Println(predictions.Frame().Col("row"), predictions.Frame().Col("predicted"))
	// Output: [0 1 2 4 5 6] [seed seed seed pod pod pod]
}

// A model scores raw rows, and keeps its index from one call to the next.
func ExampleModel_Predict() {
	ctx := context.Background()
	result, err := jobs.Job{
		Action: jobs.Fit, Input: "examples/data/iris.csv", Columns: pipeline.Roles{Label: "species", Features: []string{"petal_*"}},
	}.Run(ctx)
	check(err)

	flowers, err := pipeline.FromFrame(dataframe.New(
		series.New([]float64{1.4, 5.9}, series.Float, "petal_length"),
		series.New([]float64{0.2, 2.2}, series.Float, "petal_width"),
	))
	check(err)
	predictions, err := result.Model.Predict(ctx, flowers, jobs.Prediction{})
	check(err)
	fmt.Println(predictions.Frame().Col("predicted"))
	// Output: [setosa virginica]
}
