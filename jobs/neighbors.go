package jobs

import (
	"context"

	"github.com/knnpipe/knnpipe/jobs/internal/input"
	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
)

// neighborSearch is a neighbors job once its reference rows are ready.
type neighborSearch struct {
	*stream
	reference score.Reference
	budget    budget
	options   knn.Options
	k         int
}

// neighbors lists the nearest input rows of each query or, with no queries, of each input row.
func (r *run) neighbors(ctx context.Context) error {
	var (
		selection *input.Selection
		p         plan
		queries   *input.Source
	)
	s, err := r.openStream(ctx, func() (err error) {
		if selection, p, err = r.selectInput(ctx); err == nil && r.Queries.Query != "" {
			queries, err = r.open(ctx, r.Queries.Query)
		}
		return err
	})
	if err != nil {
		return err
	}
	n := neighborSearch{stream: s, k: r.grid.K[0], options: knn.Options{Distance: r.grid.Distances[0], Progress: r.Console.Progress.Add}}
	if queries != nil {
		n.options.Queries = r.expectedQueries(queries)
	}
	if err := n.loadReference(ctx, selection, p); err != nil {
		return err
	}
	n.reference.Unfiltered = score.IsUnfiltered(n.reference.Table)
	if queries == nil {
		return n.amongThemselves(ctx)
	}
	return n.ofQueries(ctx, queries, selection)
}

func (n *neighborSearch) loadReference(ctx context.Context, selection *input.Selection, p plan) (err error) {
	// A stage needs all its rows at once.
	canSlice := len(p.stages) == 0 && selection.Rereadable() && !selection.Has(pipeline.Category)
	if n.budget, err = n.run.budget(selection.Size(), copiesFor(p.stages), n.k, n.options.Queries, canSlice); err != nil {
		return err
	}
	if n.budget.sliceRows > 0 {
		defer n.watch.Start("read")()
		n.reference.Slices, n.reference.SliceRows = selection.Slices(n.budget.reading), n.budget.sliceRows
		if n.reference.Table, err = selection.LoadForSlices(ctx); err == nil {
			n.noteRowNumbers(selection)
			n.logSteps(n.reference.Table, 0)
		}
		return err
	}
	t, err := n.load(ctx, selection, true)
	if err == nil {
		t, err = n.runStages(ctx, t, p.stages)
	}
	if err != nil {
		return err
	}
	n.logSteps(t, len(p.stages))
	defer n.watch.Start("stages")()
	n.reference.Table, err = t.Complete()
	return err
}

func (n *neighborSearch) ofQueries(ctx context.Context, source *input.Source, reference *input.Selection) error {
	if err := score.CheckK(n.k, n.reference.Len()); err != nil {
		return err
	}
	queries, err := n.matchQueries(source, n.reference.RawInputs(), reference.Named(pipeline.ID), reference.Named(pipeline.Keep), nil)
	if err != nil {
		return err
	}
	searcher := score.NewSearcher(n.reference, n.options)
	err = n.score(ctx, queries, n.budget.batchRows, func(batch *pipeline.Table) (answers, error) {
		result, err := n.search(ctx, searcher, batch, n.reference.History, n.k)
		if err != nil {
			return nil, err
		}
		return n.lists(result, batch.WithoutFeatures()), nil
	})
	if err == nil {
		n.result.Method = searcher.Method()
	}
	return err
}

// lists makes the output a piece at a time, since with a large k it is many times the size of the result.
func (n *neighborSearch) lists(result *knn.Result, queries *pipeline.Table) answers {
	const pieceRows = 1 << 17
	return func(yield func(*pipeline.Table) bool) {
		for lo, hi := 0, -1; hi < queries.Len(); lo = hi {
			hi = min(queries.Len(), lo+max(1, pieceRows/n.k))
			stop := n.watch.Start("write")
			piece := score.NewLists(result, lo, hi, n.k).Table(queries.Slice(lo, hi), n.reference)
			if stop(); !yield(piece) {
				return
			}
		}
	}
}

func (n *neighborSearch) amongThemselves(ctx context.Context) error {
	rows := n.reference.WithoutFeatures()
	if err := score.CheckK(n.k, max(0, rows.Len()-1)); err != nil {
		return err
	}
	shard, of := n.Queries.Shard.Index, max(1, n.Queries.Shard.Of)
	from, to := rows.Len()*shard/of, rows.Len()*(shard+1)/of
	n.options.Queries = to - from
	searcher := score.NewSearcher(n.reference, n.options)
	n.Console.Progress.Start("scoring", int64(to-from))
	results := timed(&n.watch, "search", searcher.EachSelf(ctx, from, to, n.budget.batchRows, n.k))
	err := n.drain(ctx, mapped(results, func(found score.Found) (batch, error) {
		queries := rows.Slice(found.From, found.To)
		return batch{queries: queries, answers: n.lists(found.Result, queries)}, nil
	}))
	if err == nil {
		n.result.Method = searcher.Method()
	}
	return err
}
