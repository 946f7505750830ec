package jobs

import (
	"context"
	"slices"

	"github.com/knnpipe/knnpipe/jobs/internal/input"
	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// matchQueries selects the raw features from new rows, the columns to copy to the output, and the
// extra ones. ids and keep are those of the training rows, and are copied where the new rows have them.
func (r *run) matchQueries(source *input.Source, inputs []pipeline.Input, ids, keep []string, extra []pipeline.Column) (*input.Selection, error) {
	var wanted pipeline.Roles // elsewhere, these flags name columns of the training rows
	switch r.Action {
	case Predict:
		wanted = r.Columns
	case Neighbors:
		wanted.Keep = r.Columns.Keep
	}
	idColumns, err := source.Carried(pipeline.ID, wanted.ID, ids)
	if err != nil {
		return nil, err
	}
	keptColumns, err := source.Carried(pipeline.Keep, wanted.Keep, keep)
	if err != nil {
		return nil, err
	}
	return source.Match(inputs, slices.Concat(idColumns, keptColumns, extra))
}

// expectedQueries tells the search how much work an index is worth; 0 is unknown.
func (r *run) expectedQueries(source *input.Source) int {
	of := max(1, r.Queries.Shard.Of)
	return (int(source.Header.EstimatedRows) + of - 1) / of
}

// search puts raw queries through the training rows' steps and finds their neighbours. The result
// is nil if there are no queries.
func (r *run) search(ctx context.Context, searcher *score.Searcher, queries *pipeline.Table, steps []pipeline.Step, k int) (*knn.Result, error) {
	if queries.Len() == 0 {
		return nil, nil
	}
	stop := r.watch.Start("stages")
	staged, err := pipeline.Replay(queries, steps)
	if err == nil {
		staged, err = staged.Complete()
	}
	if stop(); err != nil {
		return nil, err
	}
	if staged.Len() != queries.Len() {
		return nil, fault.Usage.Errorf("a stage's function dropped rows that were to be scored; filter them out beforehand")
	}
	defer r.watch.Start("search")()
	return searcher.Search(ctx, staged, k)
}

// copiesFor forecasts how many copies of the features the stages hold at once. Scaling makes none.
func copiesFor(all []pipeline.Stage) int {
	if slices.ContainsFunc(all, func(stage pipeline.Stage) bool {
		_, scales := stage.(pipeline.Rescaler)
		return !isSplit(stage) && (!scales || stage.Kind() != pipeline.Learns)
	}) {
		return 3
	}
	return 1
}
