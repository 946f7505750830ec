package sweep

import (
	"context"
	"slices"

	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline/indices"
)

// Smaller tables than this are not worth an index that may show a join to be of no use.
const fewestJoinedRows, fewestJoinedFeatures = 20_000, 16

// joinable are the distances that learn nothing from the rows, and by which a pair may be measured once.
var joinable = []knn.Distance{knn.Euclidean, knn.Cosine, knn.Manhattan, knn.Chebyshev}

// joinFolds searches for every row among those of the other folds at once, by each distance where that measures a pair once and a search
// of each fold would measure it twice. The others are left without a result. sameRows says that all folds are scored in full, on the staged rows.
func (t *Trial) joinFolds(ctx context.Context, staged score.Points, f folds, sameRows bool) (all part, err error) {
	exact := t.config.Recall == 0 || t.config.Recall == 1
	if !sameRows || !exact || f.scored < staged.Len() || f.byTime || t.restricted || staged.Len() < fewestJoinedRows || staged.Matrix.Cols < fewestJoinedFeatures {
		return all, nil
	}
	all = part{fold: int(slices.Min(f.of)), first: true, test: indices.Range(staged.Len()), apart: f.of}
	all.train = func() []int { train, _ := f.rows(all.fold); return train }
	err = t.eachDistance(ctx, &all, staged, func(searcher *score.Searcher, k int) (*knn.Result, error) {
		if !slices.Contains(joinable, searcher.Distance()) {
			return nil, nil
		}
		return searcher.JoinSelf(ctx, k)
	})
	return all, err
}

// takeFold fills a fold's part in from the search of all folds.
func (t *Trial) takeFold(p, all *part, train []int) {
	defer t.config.Watch.Start("search")()
	p.results, p.methods, p.scales = slices.Clone(all.results), slices.Clone(all.methods), slices.Clone(all.scales)
	for i, result := range p.results {
		if result != nil {
			p.results[i] = knn.Take(result, p.test, train)
		}
	}
}
