package filter

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/projection"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// mostHeld is how many hits a block of queries may hold. Past it, the block fails with errTooManyHits,
// and is done again in smaller ones.
const mostHeld = 1 << 20

// scatteredValues is how many values the larger blocks of a Scattered index have, over all workers.
const scatteredValues = 1 << 22

var errTooManyHits = errors.New("too many hits for one block of queries")

// batch is some consecutive queries, sorted by the list that they fall in.
type batch struct {
	queries   *points.View
	projected projection.Rows
	order     []int32
	starts    []int         // of each list's queries in order
	join      *join         // nil unless the queries have their candidates already
	again     []bool        // for each query, whether its candidates from the join may be too few
	allowance *atomic.Int64 // the search's; see newAllowance
}

// Search answers the queries a batch at a time.
func (ix *Index) Search(ctx context.Context, request *search.Request) error {
	queries, size, allowance := request.Queries, 1<<20, ix.newAllowance(request)
	if ix.Projection != nil {
		size = min(1<<14, 1<<24/queries.Stride) // their projections and codes are held
	} else if isWhole(request) {
		size = queries.Rows
	}
	for from := 0; from < queries.Rows; from += size {
		if err := ix.searchBatch(ctx, request, &batch{queries: queries.Slice(from, min(from+size, queries.Rows)), allowance: allowance}); err != nil {
			return err
		}
	}
	return nil
}

func (ix *Index) searchBatch(ctx context.Context, request *search.Request, b *batch) (err error) {
	if b.projected, err = ix.project(ctx, b.queries, false); err != nil {
		return err
	}
	var homes []int32
	if request.Self {
		homes = ix.homes[request.From+b.queries.First:][:b.queries.Rows]
	} else if homes, err = ix.assign(ctx, b.projected.View, b.queries); err != nil {
		return err
	}
	b.order, b.starts = points.SortByCode(homes, len(ix.lists))
	if unmatched := len(homes) - len(b.order); unmatched > 0 {
		request.Progress(unmatched)
	}
	if err := ix.orderByTime(ctx, b); err != nil {
		return err
	}
	if request, err = ix.joinIfPays(ctx, request, b); err != nil {
		return err
	}
	if err := ix.searchBlocks(ctx, request, b); err != nil || b.join == nil {
		return err
	}
	// These are few in any one block. Together they share the lists that they scan.
	b.join = nil
	if b.keep(b.again); len(b.order) == 0 {
		return nil
	}
	rest := *request
	rest.Progress = func(int) {}
	return ix.searchBlocks(ctx, &rest, b)
}

// keep leaves only the marked queries in the batch's order.
func (b *batch) keep(marked []bool) {
	kept, from := b.order[:0], 0
	for list, to := range b.starts[1:] {
		for _, query := range b.order[from:to] {
			if marked[query] {
				kept = append(kept, query)
			}
		}
		from, b.starts[list+1] = to, len(kept)
	}
	b.order = kept
}

// searchBlocks gives the workers blocks of queries that are near each other.
func (ix *Index) searchBlocks(ctx context.Context, request *search.Request, b *batch) error {
	cuts := cutBlocks(len(b.order), max(min(ix.blockRows(ctx, b.queries.Stride), 1<<18/request.K), kernel.Tile), parallel.Threads(ctx))
	return parallel.Workers(ctx, len(cuts)-1, func() func(int) error {
		s, size := newScanner(ctx, ix, request, b, cuts[1]), cuts[1]
		return func(block int) error {
			for from, end := cuts[block], cuts[block+1]; from < end; {
				to := min(from+size, end)
				switch err := s.search(from, to); {
				case errors.Is(err, errTooManyHits):
					size = max((to-from)/4, 1)
				case err != nil:
					return err
				default:
					request.Progress(to - from)
					from, size = to, min(size+size/4*fast.OneIf(s.refiner.Held < mostHeld/4)+1, cuts[1])
				}
			}
			if request.Work != nil {
				request.Work(s.work)
				s.work = 0
			}
			return nil
		}
	})
}

// blockRows returns the most queries in a block.
func (ix *Index) blockRows(ctx context.Context, stride int) int {
	rows := min(768, 1<<19/stride)
	if ix.Scattered {
		rows = max(rows, min(8192, scatteredValues/stride/max(2, parallel.Threads(ctx))))
	}
	return max(rows, kernel.Tile)
}

// cutBlocks returns where blocks start and end. A large block shares each list among many queries;
// blocks shrink towards the end, so that the workers finish together.
func cutBlocks(queries, largest, threads int) []int {
	cuts := []int{0}
	for done := 0; done < queries; {
		size := max((queries-done)/(2*threads-1), min(8*kernel.Tile, queries/threads), 1)
		done = min(done+fast.RoundUp(min(size, largest), kernel.Tile), queries)
		cuts = append(cuts, done)
	}
	return cuts
}
