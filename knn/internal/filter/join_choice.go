package filter

import (
	"context"
	"math"
	"slices"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/points"
	"github.com/knnpipe/knnpipe/knn/internal/quantize"
	"github.com/knnpipe/knnpipe/knn/internal/search"
	"github.com/knnpipe/knnpipe/pipeline/budget"
)

// MostWidth is the most candidates that it pays to keep for a row.
const MostWidth = 128

// CanJoin reports whether a join may serve a search of these rows.
func CanJoin(reference *points.View) bool {
	bounds := reference.Metric.Bounds
	return len(bounds) == 1 && reference.Kernels.FilterPairs[bounds[0].Norm] != nil && reference.Keys.Within == nil && reference.Keys.Before == nil
}

// isWhole reports whether a request's queries are all the reference rows.
func isWhole(request *search.Request) bool {
	return request.Self && request.Queries.Rows == request.Reference.Rows
}

// PairingFor returns how a request would be joined, with no Width if it would not be.
func (ix *Index) PairingFor(ctx context.Context, request *search.Request) (Pairing, error) {
	switch {
	case request.Fixed || ix.Projection != nil || !CanJoin(request.Reference) || ix.pairing.NewChooser == nil && !isWhole(request):
		return Pairing{}, nil
	case ix.pairing.sample == nil && !ix.Scattered && isWhole(request):
		return ix.exactPairing(ctx, request)
	}
	return ix.pairing, nil
}

// joinIfPays may give a batch a join, and returns a request that reports the rest of the progress.
func (ix *Index) joinIfPays(ctx context.Context, request *search.Request, b *batch) (*search.Request, error) {
	pairing, err := ix.PairingFor(ctx, request)
	if err != nil || pairing.Width == 0 {
		return request, err
	}
	rest, queries := *request, b.queries.Rows
	refined := (queries + 7) / 8
	rest.Progress, b.join = scaled(request.Progress, queries, refined), ix.newJoin(request, b, pairing)
	b.again = make([]bool, queries)
	return &rest, b.join.compareAll(ctx, request.K, request.Progress, queries-refined)
}

// JoinWork estimates one row's share of an exact join, in the unit of ScanWork.
func JoinWork(rows, stride, width int) float64 {
	const testCols = 8 // what testing both radii costs as much as
	return ScanWork(float64(rows), stride+testCols)/2 + candidatesWork(width)
}

func candidatesWork(width int) float64 {
	const each, eachPerWidth = 20_000, 200
	return float64(width * (each + eachPerWidth*width))
}

// exactPairing searches a sample as usual. Unless the index has a Width, it gives a join of every pair as many
// candidates as nearly all rows would need, or no Width if that would not be quicker.
func (ix *Index) exactPairing(ctx context.Context, request *search.Request) (none Pairing, err error) {
	const sampleRows, mostBytes, mostBytesPerCol = 66, 344 << 20, 11
	rows, p := request.Reference.Rows, Pairing{Width: ix.pairing.Width, Doubt: 1}
	mostWidth := MostWidth
	if ix.Bound.Norm == kernel.LMax { // its bounds tie so often that far more candidates are offered than are kept
		mostWidth /= 2
	}
	pays := func(width int, scans float64) bool {
		usual := scans + 0.75*candidatesWork(width) // a usual search has about as many to refine
		return ix.pairing.Width > 0 || width <= mostWidth && JoinWork(rows, ix.stride, width) <= usual &&
			shortlistBytes(width)*rows <= budget.Buffer(max(mostBytes, mostBytesPerCol*ix.stride*rows), 6)
	}
	if p.Width == 0 && (request.K > MostWidth/2 || rows < sampleRows) || !pays(request.K, 0.9*ScanWork(float64(rows), ix.stride)) {
		return none, nil
	}
	s, err := ix.searchSample(ctx, request, points.Spread(rows, min(rows, sampleRows)))
	if err != nil {
		return none, err
	}
	scans := s.work / sampleRows
	if !pays(request.K, scans) {
		return none, nil
	}
	candidates := s.candidatesWithinRadius(MostWidth)
	if p.Width == 0 {
		p.Width = widthFor(candidates, request.K)
	}
	if !pays(p.Width, scans) {
		return none, nil
	}
	p.rank = min(max(1, request.K-fast.OneIf(ix.keys.Apart == nil)), p.Width) // a row is not its own candidate
	for i, q := range s.queries {
		known := knownRow{row: q.row, radius: q.radius}
		if slices.Sort(candidates[i]); len(candidates[i]) >= p.rank && len(candidates[i]) <= MostWidth {
			known.pastRank = q.radius - candidates[i][p.rank-1].Bound()
		}
		p.sample = append(p.sample, known)
	}
	return p, nil
}

// widthFor returns room for the candidates of all but a few rows of a sample, and for at least k.
func widthFor(candidates [][]quantize.Candidate, k int) int {
	const outliers = 2
	counts := make([]int, len(candidates))
	for i := range counts {
		counts[i] = len(candidates[i])
	}
	slices.Sort(counts)
	// Spare room costs less than searching a few more rows again.
	enough := max(counts[len(counts)-1-outliers], k)
	return fast.RoundUp(max(enough, min(enough+enough/4, MostWidth)), kernel.InsertAlign)
}

// searchSample answers some of a request's queries, as the block of a new scanner.
func (ix *Index) searchSample(ctx context.Context, request *search.Request, rows []int32) (*Scanner, error) {
	b, homes := &batch{queries: request.Queries}, make([]int32, len(rows))
	err := b.queries.NewLoader().Chunks(rows, func(at int, chunk []float64) { ix.partition.Assign(homes[at:][:len(chunk)/ix.stride], chunk) })
	if err != nil {
		return nil, err
	}
	b.order, b.starts = points.SortByCode(homes, len(ix.lists))
	for i, at := range b.order {
		b.order[i] = rows[at]
	}
	s := newScanner(ctx, ix, request, b, len(rows))
	return s, s.search(0, len(rows))
}

// candidatesWithinRadius returns, for each reference row of a block that has been searched, the others that pass its
// final radius and that it admits. It stops adding to them past most.
func (s *Scanner) candidatesWithinRadius(most int) [][]quantize.Candidate {
	all, wanting := make([][]quantize.Candidate, len(s.queries)), make([]int32, len(s.queries))
	for i := range wanting {
		wanting[i], s.queries[i].due = int32(i), math.MaxInt
	}
	var gaps []float64
	s.fixed, s.seeding = true, false
	for list := 0; list < len(s.ix.lists) && len(wanting) > 0; list++ {
		s.Scan(int32(list), wanting, s.ix.gapsTo(&gaps, s.batch.queries.Kernels, int32(list), s.Points, wanting))
		wanting = slices.DeleteFunc(wanting, func(i int32) bool {
			q := &s.queries[i]
			for _, c := range q.candidates {
				if row := s.ix.rowOf(s.ix.ids[c.ID()]); row != q.row && len(all[i]) <= most && q.Key.Admits(&s.ix.keys, row) {
					all[i] = append(all[i], c)
				}
			}
			q.candidates = q.candidates[:0]
			return len(all[i]) > most
		})
	}
	return all
}
