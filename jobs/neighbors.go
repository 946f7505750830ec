package jobs

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/knnpipe/knnpipe/jobs/internal/input"
	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/jobs/option"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/budget"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

var neighborsEntry = ActionEntry{
	Action:     Neighbors,
	Help:       "list each row's nearest rows",
	Example:    "data/iris.csv --label species -k 3 -o neighbors.parquet",
	inJobFiles: true,
	flags: func(j *Job) option.Set {
		return slices.Concat(j.fileFlags(), j.columnFlags(), option.Of("Stages", &j.Shorthands), option.Of("Stages", &j.Split).Only("date-order"),
			option.Of("Scoring", &j.Scoring).Only("k", "distance", "radius", "ties", "recall"), option.Of("Queries", &j.Queries))
	},
	parse: parseNeighbors,
}

type neighborsOptions struct {
	dataset datasetOptions
	stream  streamOptions
	// query is empty where each row of the input is searched for among the others.
	query    string
	k        int
	distance knn.Distance
	radius   *float64
	// ties adds the rows that are tied with the k-th.
	ties bool
}

func parseNeighbors(j Job) (action, error) {
	dataset, datasetErr := j.datasetOptions()
	grid, gridErr := j.Scoring.grid()
	stream, streamErr := j.streamOptions()
	query := j.Queries.Query
	switch err := cmp.Or(datasetErr, gridErr, streamErr, dataset.checkBeside(query), optionalChoice("--ties", j.Scoring.Ties, "first", "all")); {
	case err != nil:
		return nil, err
	case len(j.Scoring.K) > 1 || len(j.Scoring.Distance) > 1:
		return nil, fault.Usage.Errorf("neighbors takes one -k and one --distance")
	case stream.rejects != "" && query == "":
		return nil, fault.Usage.Errorf("--rejects is for the rows of --query; drop bad rows of the input with clean")
	}
	dataset.optionalKeep = query != "" // the queries may have columns to keep that the input lacks
	return neighborsOptions{dataset, stream, query, grid.K[0], grid.Distances[0], j.Scoring.Radius, j.Scoring.Ties == "all"}, nil
}

func (o neighborsOptions) run(ctx context.Context, s *session) error {
	var (
		in          selection
		queries     *input.Source
		plan        searchPlan
		reference   score.Reference
		expected, k int
	)
	out, err := o.stream.open(ctx, s, func() (err error) {
		if in, err = o.dataset.selectColumns(ctx, s); err == nil && o.query != "" {
			queries, err = s.open(ctx, o.query, s.Stdin)
		}
		if err != nil {
			return err
		}
		if queries != nil {
			expected = o.stream.expectedQueries(queries)
			if len(in.plan) == 0 && len(in.named) == 0 { // the distances are then those of the vectors as they stand
				in.AddImpliedBy(queries)
			}
		}
		// A stage needs all its rows at once.
		canSlice := len(in.plan) == 0 && in.Rereadable() && !in.Has(pipeline.Category)
		size, keyed := in.Size(), in.Has(pipeline.Restricting)
		if k = foreseenK(o.k, keyed || o.radius != nil); k == knn.All {
			return score.ErrAllUnrestricted
		}
		size.TextBytes = s.textBytes(ctx, in.Selection)
		if plan, err = s.planSearch(searchSize{reference: size, k: k, queries: expected, canSlice: canSlice, keyed: keyed}); err != nil {
			return err
		}
		if reference, err = loadReference(ctx, s, in, plan); !in.Rereadable() {
			s.piped = reference.Dataset
		}
		return err
	})
	if err != nil {
		return err
	}
	options := s.searchOptions(plan.approximate)
	options.Distance, options.Queries, reference.Radius = o.distance, expected, o.radius
	features := max(in.Size().Features, len(reference.FeatureNames()))
	if queries == nil {
		return o.searchSelf(ctx, out, reference, options, s.selfBatching(ctx, plan, reference.Len(), features, k))
	}
	if err := reference.CheckK(o.k, reference.Len()); err != nil {
		return err
	}
	selected, err := queries.Match(in.training(reference.Dataset), input.Extras{Keep: o.dataset.want.Roles.Keep})
	if err != nil {
		return err
	}
	out.fillsBatches = plan.wantsFullBatches()
	searcher := score.NewSearcher(reference, options)
	defer func() { s.result.Method = searcher.Method() }()
	return out.score(ctx, selected, s.batchRows(ctx, plan, selected, features, k, 0), func(batch *pipeline.Dataset) (answers, error) {
		batches, err := searcher.EachRaw(ctx, batch, o.k, &s.watch)
		return o.lists(ctx, out, prefetch(ctx, batches), carried(batch), reference), err
	})
}

func (o neighborsOptions) dryRun(ctx context.Context, s *session) error {
	if !isStdin(o.query) {
		if _, err := s.open(ctx, o.query, nil); err != nil {
			return err
		}
	}
	return cmp.Or(o.dataset.dryRun(ctx, s), o.stream.dryRun(s))
}

func loadReference(ctx context.Context, s *session, in selection, plan searchPlan) (score.Reference, error) {
	if plan.sliceRows == 0 {
		rows, err := in.loadAndFit(ctx, s, true)
		if err != nil {
			return score.Reference{}, err
		}
		defer s.watch.Start("stages")()
		points, err := score.NewPoints(rows)
		reference := score.NewReference(points)
		reference.Named = in.named
		return reference, err
	}
	defer s.watch.Start("read")()
	rows, err := in.LoadForSlices(ctx)
	if err == nil {
		err = in.checkFeatures(rows)
	}
	if err != nil {
		return score.Reference{}, err
	}
	in.noteRowNumbers(s)
	s.logSteps(nil)
	reference := score.NewReference(score.Points{Dataset: rows, Finite: true}) // each slice is checked as it is read
	reference.Slices, reference.SliceRows, reference.Named = in.Slices(plan.reading), plan.sliceRows, in.named
	return reference, nil
}

func (o neighborsOptions) searchSelf(ctx context.Context, out *stream, reference score.Reference, options knn.Options, batching score.Batching) error {
	s, rows := out.session, carried(reference.Dataset)
	if err := reference.CheckK(o.k, max(0, rows.Len()-1)); err != nil {
		return err
	}
	shard, of := o.stream.shard.Index, max(1, o.stream.shard.Of)
	from, to := rows.Len()*shard/of, rows.Len()*(shard+1)/of
	options.Queries = to - from
	searcher := score.NewSearcher(reference, options)
	defer func() { s.result.Method = searcher.Method() }()
	s.Progress.Start("scoring", int64(to-from))
	results := timed(&s.watch, "search", searcher.EachSelf(ctx, from, to, batching, o.k))
	return out.drain(ctx, mapped(results, func(found score.Found) (answered, error) {
		one := func(yield func(score.Found, error) bool) { yield(found, nil) }
		return answered{rows: found.To - found.From, answers: o.lists(ctx, out, one, rows, reference)}, nil
	}))
}

// carried returns the queries' columns that a list of neighbours repeats.
func carried(queries *pipeline.Dataset) *pipeline.Table {
	return queries.Select(queries.With(pipeline.ID | pipeline.Keep | pipeline.Label)...)
}

// lists makes the output a piece at a time, since with a large k it is many times the size of the result.
func (o neighborsOptions) lists(ctx context.Context, out *stream, batches iter.Seq2[score.Found, error], queries *pipeline.Table, reference score.Reference) answers {
	return func(yield func(*pipeline.Table, error) bool) {
		rowBytes := 36 + reference.ShownBytes()
		for _, c := range queries.Columns {
			rowBytes += arrays.RowBytes(c.Data)
		}
		pieceRows := max(1, min(1<<17, budget.Buffer(64<<20, 32)/2/int(rowBytes))) // one is made while another is written
		for found, err := range batches {
			if err != nil {
				yield(nil, err)
				return
			}
			lists := reference.Lists(found, o.k, o.ties)
			*out.unanswered += lists.Empty()
			pieces := prefetch(ctx, lists.Tables(queries.Slice(found.From, found.To), pieceRows))
			for piece, err := range timed(&out.session.watch, "write", pieces) {
				if !yield(piece, err) {
					return
				}
			}
		}
	}
}
