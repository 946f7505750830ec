package jobs

import (
	"context"
	"fmt"
	"slices"

	"github.com/knnpipe/knnpipe/jobs/internal/input"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/stages"
)

// selectInput opens the main input, plans its stages and gives its columns their roles.
func (r *run) selectInput(ctx context.Context) (*input.Selection, plan, error) {
	defer r.watch.Start("read")()
	source, err := r.openInput(ctx)
	if err != nil {
		return nil, plan{}, err
	}
	p, err := r.plan(source.History)
	if err != nil {
		return nil, p, err
	}
	want := input.Want{Roles: r.Columns, Reads: append(columnsRead(p.stages), r.Plot.columns()...)}
	want.Roles.Group, want.Roles.Time = p.split.Group, p.split.Time
	want.Everything = r.Action == Transform || r.Action == Describe || r.hasFunc()
	if r.Queries.Query != "" { // the queries may have columns to keep that the input lacks
		want.Roles.Keep = slices.DeleteFunc(slices.Clone(want.Roles.Keep), func(pattern string) bool {
			_, err := source.Finder().Match([]string{pattern})
			return err != nil
		})
	}
	selection, err := source.Select(want)
	return selection, p, err
}

func (j Job) hasFunc() bool { return stagesOf[stages.Func](j.Stages) != nil }

// load reads all rows of the main input, with their features packed if they are sure to be searched.
func (r *run) load(ctx context.Context, selection *input.Selection, packed bool) (*pipeline.Table, error) {
	defer r.watch.Start("read")()
	load := selection.Load
	if packed && !r.hasFunc() { // a function is to see the columns in their own types
		load = selection.LoadPacked
	}
	t, err := load(ctx)
	if err != nil {
		return nil, err
	}
	if t.Len() == 0 && packed {
		return nil, fault.Data.Errorf("%s has no rows to take neighbours from; check the file, or what an earlier command removed", selection.Name)
	}
	r.result.RowsRead = int64(t.Len())
	r.noteRowNumbers(selection)
	return t, r.checkEncoding(t, r.allStages())
}

func (r *run) noteRowNumbers(selection *input.Selection) {
	for _, name := range selection.RowNumbers {
		r.result.Notes = append(r.result.Notes, fmt.Sprintf("column %q numbers the rows, so it is not a feature; --features can make it one", name))
	}
}

// runStages puts rows through the stages, in order.
func (r *run) runStages(ctx context.Context, t *pipeline.Table, all []pipeline.Stage) (*pipeline.Table, error) {
	defer r.watch.Start("stages")()
	return pipeline.Run(ctx, t, all...)
}

// logSteps logs the notes so far, and what the latest stages did to a table.
func (r *run) logSteps(t *pipeline.Table, latest int) {
	for _, note := range r.result.Notes {
		r.logf("%s", note)
	}
	for _, step := range t.History[len(t.History)-latest:] {
		r.logf("%s: %s", step.Stage.Name(), step.Summary)
	}
}
