package jobs

import (
	"cmp"
	"context"
	"slices"

	"github.com/knnpipe/knnpipe/io/storage"
	"github.com/knnpipe/knnpipe/jobs/internal/modelfile"
	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/stages"
)

// fit validates where there is something to choose, require or report, and then makes a model of
// all the rows.
func (r *run) fit(ctx context.Context) error {
	settings := r.grid.Settings()
	validates := len(settings) > 1 || len(r.Validation.Require) > 0 || r.Validation.Report != "" || r.Validation.Test != ""
	pending, err := r.openModelFile(ctx)
	if err != nil {
		return err
	}
	v, err := r.openValidation(ctx, r.Validation.Report, validates)
	if err != nil {
		return err
	}
	if v.rows, err = r.load(ctx, v.selection, true); err != nil {
		return err
	}
	m := &Model{setting: settings[0]}
	if validates {
		if err := v.validate(ctx); err != nil {
			return err
		}
		m.setting, m.manifest.Validation, m.manifest.Scores = v.evaluation.Setting(), v.description(), r.result.Scores
	}
	if m.reference.Table, err = v.trainOnAll(ctx); err != nil {
		return err
	}
	if err := r.completeModel(ctx, m); err != nil {
		return err
	}
	if r.result.Model = m; pending == nil {
		return nil
	}
	defer r.watch.Start("write")()
	if err := m.write(pending); err != nil {
		return err
	}
	if err := pending.Commit(); err != nil {
		return err
	}
	r.logf("wrote %s: %d rows of %d features, %s", storage.Redact(r.Output), m.reference.Len(), m.reference.Matrix.Cols, m.setting)
	return nil
}

// openModelFile returns nil if the model is to stay in memory.
func (r *run) openModelFile(ctx context.Context) (storage.Pending, error) {
	if r.Output == "" {
		return nil, nil
	}
	for _, stage := range r.Stages {
		if err := stages.CanSave(stage); err != nil {
			return nil, err
		}
	}
	return r.openFile(ctx, r.Output)
}

// trainOnAll fits the stages on all rows, held out or not.
func (v *validation) trainOnAll(ctx context.Context) (*pipeline.Table, error) {
	rows, all := v.rows, v.plan.stages
	if rows.HasHoldOut() { // earlier commands of the chain learned from only some of the rows
		var undone []pipeline.Stage
		var err error
		if rows, undone, err = pipeline.Rewind(rows); err != nil {
			return nil, err
		}
		all = append(undone, all...)
	}
	all = slices.DeleteFunc(slices.Clone(all), isSplit)
	t, err := v.runStages(ctx, rows.Unsplit(), all)
	if err != nil {
		return nil, err
	}
	if v.evaluation == nil { // else its summary has said as much
		v.logSteps(t, len(all))
	}
	t = t.Clone()
	t.History = slices.DeleteFunc(slices.Clone(t.History), func(step pipeline.Step) bool { return isSplit(step.Stage) })
	return t.Complete()
}

// completeModel adds the labels and the manifest to a model that has its rows and its setting.
func (r *run) completeModel(ctx context.Context, m *Model) (err error) {
	t := m.reference.Table
	if m.labels, err = score.ReadLabels(t, r.Scoring.Task); err != nil {
		return err
	}
	if err := cmp.Or(score.CheckK(m.setting.K, t.Len()), score.CheckValues(ctx, t)); err != nil {
		return err
	}
	names := func(role pipeline.Role) []string { return (&pipeline.Table{Columns: t.With(role)}).Names() }
	r.result.Selected = settingOf(m.setting)
	m.manifest = modelfile.Manifest{
		Version: Version(), Inputs: t.RawInputs(), Label: names(pipeline.Label)[0], IDs: names(pipeline.ID), Keep: names(pipeline.Keep),
		Missing: r.Text.Missing, Task: cmp.Or(r.Scoring.Task, score.Classify), Balanced: r.balanced(),
		K: m.setting.K, Distance: m.setting.Distance.String(), Weights: m.setting.Weights.String(),
		Validation: m.manifest.Validation, Scores: m.manifest.Scores, Layout: modelfile.LayoutOf(t.Matrix),
	}
	return nil
}
