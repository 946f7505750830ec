package sweep

import (
	"context"
	"slices"

	"github.com/knnpipe/knnpipe/jobs/internal/audit"
	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline/indices"
)

// Smaller tables than this are not worth an index that may show a join to be of no use.
const fewestJoinedRows, fewestJoinedFeatures = 20_000, 32

// joinFolds searches for every row among those of the other folds at once, if that measures each pair once where a search
// of each fold would measure it twice. Otherwise it returns nil. sameRows says that all folds are scored in full, on the staged rows.
func (t *Trial) joinFolds(ctx context.Context, staged score.Points, f folds, sameRows bool) (*part, error) {
	c, exact := t.config, t.config.Recall == 0 || t.config.Recall == 1
	if !sameRows || !exact || f.scored < staged.Len() || f.byTime || t.restricted || c.LDA ||
		staged.Len() < fewestJoinedRows || staged.Matrix.Cols < fewestJoinedFeatures ||
		len(c.Distances) > 1 || !slices.Contains([]knn.Distance{knn.Euclidean, knn.Cosine}, c.Distances[0]) {
		return nil, nil
	}
	all := &part{test: indices.Range(staged.Len()), apart: f.of}
	err := t.eachDistance(ctx, all, staged, func(searcher *score.Searcher, k int) (*knn.Result, error) {
		result, err := searcher.JoinSelf(ctx, k)
		if result == nil {
			return nil, err
		}
		first := slices.Min(f.of)
		train, _ := f.rows(int(first))
		scale, err := audit.SampleScale(staged, train, c.Distances[0], staged.Len(),
			func(sample score.Points, k int) (*knn.Result, error) {
				return searcher.SearchOutside(ctx, first, sample, k)
			})
		all.scales = []audit.Scale{scale}
		return result, err
	})
	if err != nil || all.results[0] == nil {
		return nil, err
	}
	return all, nil
}

// takeFold fills a fold's part in from the search of all folds.
func (t *Trial) takeFold(p, all *part, train []int) {
	defer t.config.Watch.Start("search")()
	if p.results, p.methods = []*knn.Result{knn.Take(all.results[0], p.test, train)}, all.methods; p.first {
		p.scales = all.scales
	}
}
