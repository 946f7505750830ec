package jobs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/go-gota/gota/dataframe"

	tableio "github.com/knnpipe/knnpipe/io"
	"github.com/knnpipe/knnpipe/io/storage"
	"github.com/knnpipe/knnpipe/jobs/internal/input"
	"github.com/knnpipe/knnpipe/jobs/internal/output"
	"github.com/knnpipe/knnpipe/jobs/internal/stopwatch"
	"github.com/knnpipe/knnpipe/jobs/internal/sweep"
	"github.com/knnpipe/knnpipe/jobs/metrics"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// Result is what a job did. A field that the action does not produce is zero.
type Result struct {
	// Table is evaluate's predictions, or the table of another action that had nowhere to write it.
	Table *pipeline.Table
	// Metrics and Confusion are the tables of an evaluation.
	Metrics, Confusion dataframe.DataFrame
	// Model is the one that fit made.
	Model *Model
	// Selected is the chosen setting, and Scores its metrics by name, but for those that are undefined.
	Selected Setting
	Scores   map[string]float64
	// Notes say what may make the scores misleading, and which columns were passed over.
	Notes []string

	// In predict and neighbors, RowsRead is RowsScored plus RowsRejected.
	RowsRead, RowsScored, RowsRejected int64
	// Seconds is the time spent in each phase, and Method says how the search was done.
	Seconds map[string]float64
	Method  string
}

// Setting is one way to score by nearest neighbours.
type Setting struct {
	K        int    `json:"k"`
	Distance string `json:"distance"`
	Weights  string `json:"weights"`
}

// run is a job under way.
type run struct {
	Job
	result  Result
	watch   stopwatch.Watch
	started time.Time
	grid    sweep.Grid
	gates   []metrics.Gate
	// model is set by Model.Predict, in place of a file.
	model *Model
	// inputs and outputs are the files that have been opened, and cleanups what to undo at the end.
	inputs   []storage.Entry
	outputs  []string
	cleanups []func()
}

// Run does the job. Its outputs appear whole or not at all. The result is never nil: after a
// fault.Gate it is complete, and after another error it says how far the job came.
func (j Job) Run(ctx context.Context) (*Result, error) { return (&run{Job: j}).do(ctx) }

func (r *run) do(ctx context.Context) (*Result, error) {
	actions := map[Action]func(context.Context) error{
		Transform: r.transform, Evaluate: r.evaluate, Fit: r.fit, Predict: r.predict, Neighbors: r.neighbors,
		Describe: r.describe, Convert: r.convert, Plot: r.plot,
	}
	action, known := actions[r.Action]
	if !known {
		return &r.result, fault.Usage.Errorf("there is no action %q", r.Action)
	}
	return r.within(ctx, action)
}

func (r *run) within(ctx context.Context, action func(context.Context) error) (*Result, error) {
	r.Console.Log = cmp.Or(r.Console.Log, slog.New(slog.DiscardHandler))
	if r.Output == "-" {
		r.Output = ""
	}
	ctx, cancel := context.WithCancel(ctx)
	r.started = time.Now()
	defer func() {
		cancel()
		r.Console.Progress.Stop()
		for _, cleanup := range slices.Backward(r.cleanups) {
			cleanup()
		}
		r.result.Seconds = r.seconds()
	}()
	if err := r.check(); err != nil {
		return &r.result, err
	}
	return &r.result, action(ctx)
}

func (r *run) seconds() map[string]float64 {
	seconds := r.watch.Seconds()
	seconds["total"] = time.Since(r.started).Seconds()
	return seconds
}

// openInput opens the job's main input.
func (r *run) openInput(ctx context.Context) (*input.Source, error) {
	if r.Table != nil {
		return input.FromTable(r.Table, r.Text.Missing)
	}
	streams := r.Action == Convert || r.Action == Predict && !r.dropsDuplicates()
	if isStdin(r.Input) && !streams && r.Running.MemoryLimit() > 0 {
		return r.openFrom(ctx, "-", &boundedPipe{Reader: cmp.Or[io.Reader](r.Console.Stdin, os.Stdin), run: r})
	}
	return r.open(ctx, cmp.Or(r.Input, "-"))
}

func (r *run) open(ctx context.Context, location string) (*input.Source, error) {
	return r.openFrom(ctx, location, r.Console.Stdin)
}

func (r *run) openFrom(ctx context.Context, location string, stdin io.Reader) (*input.Source, error) {
	source, err := input.Open(ctx, location, tableio.Options{Text: r.Text, Stdin: stdin})
	if err != nil {
		return nil, err
	}
	r.cleanups, r.inputs = append(r.cleanups, source.Close), append(r.inputs, source.Files...)
	r.Text.Missing = source.Missing // a chain's holds for the test rows and the model too
	return source, r.spareInputs()
}

// spareInputs adds locations to the outputs, and returns an error if one would replace an input.
func (r *run) spareInputs(locations ...string) error {
	r.outputs = append(r.outputs, locations...)
	inputs := r.inputs
	if stdin, ok := r.Console.Stdin.(*os.File); ok {
		if info, err := stdin.Stat(); err == nil && info.Mode().IsRegular() {
			inputs = append(slices.Clip(inputs), storage.Entry{Location: stdin.Name()})
		}
	}
	for _, location := range append(slices.Clip(r.outputs), r.Running.PromFile) {
		if location != "" && storage.Overlaps(location, inputs) {
			return fault.Usage.Errorf("writing %s would replace this job's input; choose another path", storage.Redact(location))
		}
	}
	return nil
}

// openSink starts a table's output. That comes before the inputs, since a pipe can keep a job
// waiting, and a second run should find the output locked meanwhile.
func (r *run) openSink(ctx context.Context, d output.Destination) (*output.Sink, error) {
	if err := r.spareInputs(d.Location); err != nil {
		return nil, err
	}
	sink, err := output.Open(ctx, d)
	if err == nil {
		r.cleanups = append(r.cleanups, sink.Abort)
	}
	return sink, err
}

// openFile is openSink for an output that is not a table.
func (r *run) openFile(ctx context.Context, location string) (storage.Pending, error) {
	if err := r.spareInputs(location); err != nil {
		return nil, err
	}
	pending, err := storage.Create(ctx, location)
	if err == nil {
		r.cleanups = append(r.cleanups, pending.Abort)
	}
	return pending, err
}

func (r *run) destination() output.Destination {
	return output.Destination{Location: r.Output, To: r.To, Stdout: r.Console.Stdout, Terminal: r.Console.Terminal}
}

// print shows text on standard output, if there is one.
func (r *run) print(text string) error {
	if r.Console.Stdout == nil {
		return nil
	}
	return output.Print(r.Console.Stdout, text)
}

func (r *run) logf(format string, args ...any) { r.Console.Log.Info(fmt.Sprintf(format, args...)) }
