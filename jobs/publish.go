package jobs

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	tableio "github.com/knnpipe/knnpipe/io"
	"github.com/knnpipe/knnpipe/io/storage"
	"github.com/knnpipe/knnpipe/jobs/internal/output"
	"github.com/knnpipe/knnpipe/jobs/internal/present"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
	"github.com/knnpipe/knnpipe/stages"
)

// The files of an evaluation's folder. A regression's confusion table has no rows.
const (
	predictionsFile = "predictions.parquet"
	metricsFile     = "metrics.parquet"
	confusionFile   = "confusion.parquet"
	reportFile      = "report.html"
	runFile         = "run.json"
)

var folderFiles = []string{predictionsFile, metricsFile, confusionFile, reportFile, runFile}

func (v *validation) openFolder(ctx context.Context, location string) (err error) {
	if _, err := tableio.FormatOf(location); err == nil {
		return fault.Usage.Errorf("%s would be a folder of several tables and a report; name it without an extension", storage.Redact(location))
	}
	var locations []string
	for _, name := range folderFiles {
		locations = append(locations, storage.Join(location, name))
	}
	if err := v.spareInputs(locations...); err != nil {
		return err
	}
	if v.folder, err = storage.CreateFolder(ctx, location); err == nil {
		v.cleanups = append(v.cleanups, v.folder.Abort)
	}
	return err
}

// publish writes the folder, if there is one.
func (v *validation) publish(ctx context.Context, f *present.Findings) (err error) {
	if v.folder == nil {
		return nil
	}
	files := map[string]io.Writer{}
	for _, name := range folderFiles {
		if files[name], err = v.folder.Create(name); err != nil {
			return err
		}
	}
	writers := []func() error{
		func() error { return v.writeMetrics(files[metricsFile], tableio.Parquet) },
		func() error { return output.WriteWhole(files[predictionsFile], tableio.Parquet, v.result.Table) },
		func() error { return output.WriteWhole(files[confusionFile], tableio.Parquet, f.ConfusionTable()) },
		func() error { return f.Report().WriteHTML(files[reportFile]) },
	}
	if err := parallel.Each(ctx, len(writers), func(i int) error { return writers[i]() }); err != nil {
		return err
	}
	if err := v.writeRun(files[runFile]); err != nil {
		return err
	}
	return v.folder.Commit()
}

func (v *validation) writeMetrics(out io.Writer, format tableio.Format) error {
	t, err := pipeline.FromFrame(v.result.Metrics)
	if err != nil {
		return err
	}
	return output.WriteWhole(out, format, t)
}

func (v *validation) writeRun(out io.Writer) error {
	inputs := []map[string]any{}
	for _, entry := range v.inputs {
		inputs = append(inputs, map[string]any{"location": storage.Redact(entry.Location), "bytes": entry.Size, "version": entry.Version})
	}
	steps := []map[string]string{}
	for _, step := range v.evaluation.Final.Sample.History {
		steps = append(steps, map[string]string{"name": step.Stage.Name(), "summary": step.Summary})
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(map[string]any{
		"version": Version(), "started": v.started.UTC().Format(time.RFC3339), "job": v.record(), "inputs": inputs, "stages": steps,
		"rows_read": v.result.RowsRead, "rows_scored": v.result.RowsScored, "validation": v.description(),
		"selected": v.result.Selected, "scores": v.result.Scores, "notes": append([]string{}, v.result.Notes...),
		"method": v.result.Method, "timings": v.seconds(),
	})
	if err != nil {
		return fmt.Errorf("writing %s: %w", runFile, err)
	}
	return nil
}

// show prints the summary or, given a format, the metrics table. A failed gate is shown even by a
// quiet job.
func (v *validation) show(f *present.Findings, gateFailed bool) error {
	if v.To != "" && v.Console.Stdout != nil {
		format, err := output.Destination{To: v.To, Stdout: v.Console.Stdout}.Format()
		if err != nil {
			return err
		}
		return v.writeMetrics(v.Console.Stdout, format)
	}
	if v.Running.Quiet && !gateFailed {
		return nil
	}
	return v.print(f.Summary())
}

// addImages lets the report draw rows, if --shape or a crop says that they are images.
func (v *validation) addImages(f *present.Findings) error {
	shapes := []stages.Shape{v.Validation.Shape}
	for _, crop := range stagesOf[stages.Crop](pipeline.Stages(v.evaluation.Final.Sample.History)) {
		shapes = append(shapes, crop.Shape, stages.Shape{Height: crop.Box.Height, Width: crop.Box.Width})
	}
	features := len(v.rows.FeatureNames())
	for _, shape := range shapes {
		if shape.Fits(features) == nil {
			return f.AddImages(shape, v.rows, v.test)
		}
	}
	if v.Validation.Shape != (stages.Shape{}) {
		return v.Validation.Shape.Fits(features)
	}
	return nil
}
