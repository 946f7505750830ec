package sweep

import (
	"cmp"
	"context"
	"slices"

	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/jobs/metrics"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/stages"
)

// mostSelectingRows bounds the rows that are scored only to choose a setting.
const mostSelectingRows = 10_000

// mostGroupsAsFolds is the number of groups up to which it is quicker to fit and search without each in turn.
const mostGroupsAsFolds = 12

// crossValidate scores each fold of the rows against the others. If it is only selecting, it
// scores a sample, and a fold may have fewer training rows than k.
func (c Config) crossValidate(ctx context.Context, rows *pipeline.Dataset, plan pipeline.Plan, selecting bool) (*Trial, error) {
	folds := readFolds(rows)
	rows = rows.Without(pipeline.Split)
	labels, err := score.ReadLabels(rows, c.Task)
	if err = cmp.Or(err, c.checkFits(plan, folds.count)); err != nil {
		return nil, err
	}
	defer c.Progress.Stop()
	_, grouped := rows.First(pipeline.Group)
	if c.Split.CV == stages.LeaveOneOut && (!grouped || folds.count > mostGroupsAsFolds) {
		return c.leaveOneOut(ctx, rows, plan, labels)
	}
	// Staging all rows finds the first bad one in the file, rather than the first in some fold.
	staged, err := c.fitOnAll(ctx, rows, plan)
	if err != nil {
		return nil, err
	}
	fitted := staged.History[len(rows.History):].Stages()
	blocks := oneBlock(rows.Len())
	if !selecting {
		blocks = c.blocking(rows, rows, indices.Where(rows.Len(), func(i int) bool { return folds.of[i] >= 0 }), len(labels.Names))
	}
	t := c.newTrial("cv", rows, labels, labels, blocks).withReference(staged)
	task, mostInFold := "scoring", rows.Len()
	if selecting {
		task, mostInFold = "selecting", mostSelectingRows/max(1, folds.count)
	}
	c.Progress.Start(task, int64(len(c.Distances)*min(folds.scored, mostInFold*folds.count)))
	together, err := t.joinFolds(ctx, staged, folds, !selecting && fitted.Index(pipeline.Learns) < 0)
	if err != nil {
		return nil, err
	}
	for fold := range folds.count {
		train, test := folds.rows(fold)
		if len(test) == 0 { // a filter has emptied it
			continue
		}
		if err := c.checkK(slices.Max(c.K), rows, len(train)); err != nil && (!selecting || len(train) == 0) {
			return nil, err
		}
		p := part{fold: fold, test: indices.Take(test, indices.Spaced(len(test), mostInFold)), first: len(t.parts) == 0 && !selecting}
		p.train = func() []int { train, _ := folds.rows(fold); return train }
		if c.Split.CV == stages.LeaveOneOut {
			p.fold = metrics.Pooled
		}
		if t.takeFold(&p, &together, train); p.results == nil || slices.Contains(p.results, nil) || c.LDA {
			if err := t.refitAndSearch(ctx, &p, rows, fitted); err != nil {
				return nil, err
			}
		}
		trainLabels := labels.Pick(train)
		if err := t.count(ctx, p, trainLabels, always(trainLabels.Typical())); err != nil {
			return nil, err
		}
	}
	if len(t.parts) == 0 {
		return nil, fault.Data.Errorf("no rows are left to score; check what clean removed")
	}
	return t.finish()
}

func (c Config) fitOnAll(ctx context.Context, rows *pipeline.Dataset, plan pipeline.Plan) (score.Points, error) {
	defer c.Watch.Start("stages")()
	return pointsAfter(ctx, rows, plan)
}

func pointsAfter(ctx context.Context, rows *pipeline.Dataset, plan pipeline.Plan) (score.Points, error) {
	staged, err := plan.Fit(ctx, rows)
	if err != nil {
		return score.Points{}, err
	}
	return score.NewPoints(staged)
}

func (t *Trial) refitAndSearch(ctx context.Context, p *part, rows *pipeline.Dataset, fitted pipeline.Plan) error {
	train, test, err := t.config.fitAndTransform(ctx, fitted.Refit, rows.Take(p.train()), rows.Take(p.test))
	if err != nil {
		return err
	}
	return t.search(ctx, p, train, test)
}

// fitAndTransform fits stages that must keep every row on the training rows alone, and puts the test rows through them.
func (c Config) fitAndTransform(ctx context.Context, fit func(context.Context, *pipeline.Dataset) (*pipeline.Dataset, error),
	train, test *pipeline.Dataset) (_, _ *pipeline.Dataset, err error) {
	defer c.Watch.Start("stages")()
	rows, done := train.Len()+test.Len(), len(train.History)
	if train, err = fit(ctx, train); err != nil {
		return nil, nil, err
	}
	if test, err = train.History[done:].Transform(ctx, test); err == nil && train.Len()+test.Len() != rows {
		err = fault.Usage.Errorf("a function that drops rows follows a stage that learns; list it first")
	}
	return train, test, err
}
