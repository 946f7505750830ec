package sweep

import (
	"context"
	"errors"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/knnpipe/knnpipe/jobs/internal/audit"
	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/jobs/metrics"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/budget"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
	"github.com/knnpipe/knnpipe/stages/linear"
)

// Trial is the scoring of every setting and baseline on a test set, or across folds.
type Trial struct {
	// Rows are those that can be scored, and Reference those that can vote; across folds, the same.
	// Neither has features.
	Rows, Reference         *pipeline.Dataset
	Labels, ReferenceLabels score.Labels
	// Sample is some of the reference rows with their features, after all stages.
	Sample score.Points
	// Classifiers names the settings, and then the baselines. Pooled has their scores.
	Classifiers []metrics.Entry
	Pooled      []metrics.Scores
	// Method says how the search by each distance was done.
	Method []string
	// Unanswered counts the rows that had no neighbour, which the scores leave out.
	Unanswered int

	config      Config
	acrossFolds bool
	restricted  bool
	parts       []part
	byFold      []foldScores
	blocking    blocking
	blocks      *metrics.Blocks
	// tallies has an entry for each classifier until the trial is finished, and heldOut from then on.
	tallies []*metrics.BlockTally
	heldOut []metrics.HeldOut
}

type foldScores struct {
	number int
	scores []metrics.Scores
}

// part is the neighbours of some scored rows among one set of training rows.
type part struct {
	// fold is metrics.Pooled where folds are not reported one by one.
	fold int
	// train lists the positions in Reference that were searched, and is nil for all. It is a
	// function because leave-one-out could not keep a list for each row.
	train func() []int
	// test holds each query's position in Rows, or -1 for a query whose result is not used.
	test []int
	// apart is that of score.Reference.
	apart []int32
	// steps are the stages as they were fitted on the training rows, where a comparison keeps them.
	steps pipeline.FittedPlan
	// results and methods have an entry for each distance.
	results []*knn.Result
	methods []string
	// first marks a trial's first part, which also has the scale of its training rows by each distance.
	first  bool
	scales []audit.Scale
	// discriminant holds LDA's prediction for each query.
	discriminant []metrics.Outcome
}

// answered returns test with -1 for each query that has no neighbour too, and counts those. Only a
// radius could make them differ from one distance to another, and that takes one distance.
func (p part) answered() (test []int, unanswered int) {
	test = slices.Clone(p.test)
	for query, position := range test {
		if position >= 0 && p.results[0].Count(query, 1) == 0 {
			test[query], unanswered = -1, unanswered+1
		}
	}
	return test, unanswered
}

const sampleRows = 1000

func (c Config) newTrial(split string, rows *pipeline.Dataset, referenceLabels, labels score.Labels, b blocking) *Trial {
	t := &Trial{
		Rows: rows.Without(pipeline.Feature), Labels: labels, ReferenceLabels: referenceLabels,
		config: c, acrossFolds: split == "cv", blocking: b, blocks: metrics.NewBlocks(b.count, len(labels.Names)),
	}
	t.restricted = c.reference(score.Points{Dataset: rows}).Restricted()
	for _, s := range c.Grid.Settings() {
		t.Classifiers = append(t.Classifiers,
			metrics.Entry{Classifier: "knn", K: s.K, Distance: s.Distance.String(), Weights: s.Weights.String(), Split: split})
	}
	if c.LDA {
		t.Classifiers = append(t.Classifiers, metrics.Entry{Classifier: "lda", Split: split})
	}
	constant := metrics.Entry{Classifier: "majority", Split: split}
	if labels.Regression() {
		constant.Classifier = "mean"
	}
	t.Classifiers = append(t.Classifiers, constant)
	for range t.Classifiers {
		t.tallies = append(t.tallies, t.blocks.NewTally(t.positive()))
	}
	return t
}

// withReference gives the trial the rows that can vote, after all stages.
func (t *Trial) withReference(staged score.Points) *Trial {
	t.Reference, t.Sample = staged.Without(pipeline.Feature), staged.Sample(sampleRows)
	return t
}

func (t *Trial) trainingLabels(p part) score.Labels {
	if p.train == nil {
		return t.ReferenceLabels
	}
	return t.ReferenceLabels.Pick(p.train())
}

// search fills a part in from its training and test rows, after their stages. With fewer training
// rows than k, all of them vote.
func (t *Trial) search(ctx context.Context, p *part, trainRows, testRows *pipeline.Dataset) error {
	train, err := score.NewPoints(trainRows)
	if err != nil {
		return err
	}
	test, err := score.NewPoints(testRows)
	if err != nil {
		return err
	}
	err = t.eachDistance(ctx, p, train, func(searcher *score.Searcher, k int) (*knn.Result, error) {
		return searcher.Search(ctx, test, score.NoGroup, k)
	})
	if err != nil || !t.config.LDA {
		return err
	}
	defer t.config.Watch.Start("baseline")()
	discriminant, err := linear.FitDiscriminant(train.Matrix, t.trainingLabels(*p).Codes, len(t.Labels.Names))
	if err != nil {
		return err
	}
	posteriors := discriminant.Posteriors(test.Matrix)
	for row := range slices.Chunk(posteriors.F64, posteriors.Cols) {
		p.discriminant = append(p.discriminant, likeliest(row))
	}
	return nil
}

func likeliest(posteriors []float64) metrics.Outcome {
	return metrics.Outcome{Class: int32(slices.Index(posteriors, slices.Max(posteriors))), Value: posteriors[len(posteriors)-1]}
}

// keptBytes bounds the neighbours of all scored rows, where k does not.
func keptBytes() int { return budget.Buffer(4<<30, 3) }

// eachDistance searches by each distance for which a part has no result yet. search may leave it without one.
func (t *Trial) eachDistance(ctx context.Context, p *part, train score.Points, search func(*score.Searcher, int) (*knn.Result, error)) error {
	defer t.config.Watch.Start("search")()
	if count := len(t.config.Distances); p.results == nil {
		p.results, p.methods, p.scales = make([]*knn.Result, count), make([]string, count), make([]audit.Scale, count)
	}
	for i, distance := range t.config.Distances {
		if p.results[i] != nil {
			continue
		}
		options := knn.Options{Distance: distance, Queries: len(p.test), Progress: t.config.Progress.Add, Recall: t.config.Recall, Tally: t.config.RecallTally}
		reference := t.config.reference(train)
		reference.Apart = p.apart
		searcher, k := score.NewSearcher(reference, options), slices.Max(t.config.K)
		if t.restricted && k > score.LongestForeseen {
			searcher.MostBytes = 1 + int64(float64(keptBytes())*float64(len(p.test))/float64(t.Rows.Len()*len(t.config.Distances))) + 32*int64(train.Len())
		}
		result, err := search(searcher, k)
		if errors.Is(err, knn.ErrTooLarge) {
			return fault.Data.Errorf("the held-out rows have more neighbours than the %s that validation keeps of them; lower -k or --radius, or hold out fewer rows with --test-size",
				humanize.IBytes(uint64(keptBytes())))
		}
		if p.results[i], p.methods[i] = result, searcher.Method(); err == nil && result != nil && p.first {
			p.scales[i], err = t.sampleScale(ctx, p, train, searcher)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sampleScale estimates the scale of a part's training rows. Where folds are joined, those are the rows outside the part's fold.
func (t *Trial) sampleScale(ctx context.Context, p *part, rows score.Points, searcher *score.Searcher) (audit.Scale, error) {
	positions, outside := indices.Range(rows.Len()), score.NoGroup
	if p.apart != nil && p.train != nil {
		positions, outside = p.train(), int32(p.fold)
	}
	searcher.MostBytes = 0 // the sample has a small k
	return audit.SampleScale(rows, positions, searcher.Distance(), t.Rows.Len(),
		func(sample score.Points, k int) (*knn.Result, error) { return searcher.Search(ctx, sample, outside, k) })
}

// count takes a part's votes under every setting, and adds them to the scores. constant gives a row's
// prediction by the baseline that ignores the features.
func (t *Trial) count(ctx context.Context, p part, labels score.Labels, constant func(position int) metrics.Outcome) error {
	defer t.config.Watch.Start("search")()
	if t.parts = append(t.parts, p); t.Method == nil {
		t.Method = p.methods
	}
	answered, unanswered := p.answered()
	t.Unanswered += unanswered
	for _, position := range answered {
		if position >= 0 {
			t.blocks.Add(t.blocking.of[position], t.Labels.At(position))
		}
	}
	ofFold := make([]*metrics.Tally, len(t.Classifiers))
	for i := 0; i < len(ofFold) && p.fold != metrics.Pooled; i++ {
		ofFold[i] = metrics.NewTally(len(t.Labels.Names), true).WithPositive(t.positive())
	}
	predictor, settings := score.NewPredictor(labels, t.config.Balanced).LeavingOut(p.apart), t.config.Grid.Settings()
	perDistance := len(settings) / len(p.results)
	const outcomesAtOnce = 1 << 19
	chunk := min(len(p.test), max(1024, outcomesAtOnce/len(t.Classifiers)))
	outcomes := make([]metrics.Outcome, chunk*len(t.Classifiers))
	for lo := 0; lo < len(p.test); lo += chunk {
		hi := min(lo+chunk, len(p.test))
		predictor.Each(p.results, lo, hi, func(v *score.Voter, query int) {
			if answered[query] < 0 {
				return
			}
			outcomes[len(outcomes)-chunk+query-lo] = constant(answered[query])
			for i, setting := range settings {
				outcomes[i*chunk+query-lo] = v.Vote(p.results[i/perDistance], query, setting)
			}
			if p.discriminant != nil {
				outcomes[len(settings)*chunk+query-lo] = p.discriminant[query]
			}
		})
		parallel.Ranges(len(t.Classifiers), 1+4096/chunk, func(from, to int) {
			for i := from; i < to; i++ {
				t.tally(t.tallies[i], ofFold[i], answered[lo:hi], outcomes[i*chunk:])
			}
		})
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if p.fold != metrics.Pooled {
		scores := atEachCutoff(t.config, len(ofFold), func(i int, cutoffs []float64) []metrics.Scores { return ofFold[i].ScoresAt(cutoffs) })
		t.byFold = append(t.byFold, foldScores{p.fold, t.withCoverage(scores, unanswered)})
	}
	return nil
}

func always(outcome metrics.Outcome) func(int) metrics.Outcome {
	return func(int) metrics.Outcome { return outcome }
}

// tally counts one classifier's predictions. ofFold is nil where folds are not reported one by one.
func (t *Trial) tally(pooled *metrics.BlockTally, ofFold *metrics.Tally, positions []int, predicted []metrics.Outcome) {
	for i, position := range positions {
		if position < 0 {
			continue
		}
		actual := t.Labels.At(position)
		if pooled.Add(t.blocking.of[position], actual, predicted[i]); ofFold != nil {
			ofFold.Add(actual, predicted[i])
		}
	}
}

func (t *Trial) withCoverage(scores []metrics.Scores, unanswered int) []metrics.Scores {
	for i := 0; i < len(scores) && t.restricted; i++ {
		scores[i] = scores[i].WithCoverage(unanswered)
	}
	return scores
}

func (t *Trial) finish() (*Trial, error) {
	t.heldOut = atEachCutoff(t.config, len(t.tallies), func(i int, cutoffs []float64) []metrics.HeldOut {
		defer clear(t.tallies[i : i+1])
		return t.tallies[i].Finish(cutoffs)
	})
	t.Classifiers = atEachCutoff(t.config, len(t.tallies), func(i int, cutoffs []float64) []metrics.Entry {
		return slices.Repeat(t.Classifiers[i:i+1], len(cutoffs))
	})
	for _, h := range t.heldOut {
		t.Pooled = append(t.Pooled, h.Scores)
	}
	t.tallies, t.blocks, t.Pooled = nil, nil, t.withCoverage(t.Pooled, t.Unanswered)
	if t.Pooled[0].Rows == 0 && t.Unanswered > 0 {
		return nil, fault.Data.Errorf("none of the %d held-out rows has a training row that may be its neighbour; check --within, --before and --radius", t.Unanswered)
	}
	return t, nil
}
