package jobs

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/knnpipe/knnpipe/jobs/internal/input"
	"github.com/knnpipe/knnpipe/jobs/internal/score"
	"github.com/knnpipe/knnpipe/jobs/internal/sweep"
	"github.com/knnpipe/knnpipe/jobs/monitor"
	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/budget"
	"github.com/knnpipe/knnpipe/stages"
)

// The forecasts in this file refuse, before the work, a job that is sure not to fit, and size batches
// and slices. Whatever they miss, the budget catches as it is allocated.

const (
	// neighborBytes is what a neighbour takes in a search's result.
	neighborBytes = 16
	// bufferBytes is what reading and writing take, however few the rows.
	bufferBytes = 8 << 20
)

var containerLimit = sync.OnceValue(monitor.MemoryLimit)

// MemoryLimit returns the memory that the job is to stay within, or 0 if there is no limit.
func (r Running) MemoryLimit() int64 { return cmp.Or(int64(r.MaxMemory), containerLimit()) }

// checkStagedRows refuses rows that, once their categories are columns, would not fit.
func (s *session) checkStagedRows(d *pipeline.Dataset, plan pipeline.Plan) error {
	features, categories, most := len(d.FeatureNames()), 0, d.Len()
	for _, encode := range stages.Of[stages.Encode](plan) {
		if most = cmp.Or(encode.MaxCategories, most); encode.Codes {
			most = 1
		}
	}
	for _, f := range d.With(pipeline.Category) {
		if 2*f.Distinct() <= d.Len() && !f.Role.Has(pipeline.Date) { // else encode has more to say
			categories += min(f.Distinct(), most)
		}
	}
	if categories == 0 || stages.Of[stages.Encode](plan) == nil {
		return nil
	}
	if err := s.budget.Check(int64(d.Len()) * int64(features+categories) * 4); err != nil {
		return fmt.Errorf("encode would make %d features: %w", features+categories, err)
	}
	return nil
}

// rowBytes forecasts the memory that the training rows and, if they are validated on, a fold's copy
// of them and their neighbours take.
func (t training) rowBytes(c sweep.Config, validates bool) int64 {
	size := t.Size()
	if !validates {
		return size.Bytes(1)
	}
	scored := int64(size.Rows)
	switch {
	case t.test != nil:
		scored = t.test.Header.EstimatedRows
	case t.split.HoldsOut():
		scored = int64(t.split.TestSize * float64(size.Rows))
	}
	k := foreseenK(slices.Max(c.K), c.Radius != nil || t.Has(pipeline.Restricting))
	neighbors := scored * int64(min(size.Rows, k)*len(c.Distances))
	return size.Bytes(1) + size.MatrixBytes()/2 + neighbors*neighborBytes
}

// foreseenK returns the length of the neighbour lists to plan memory for. Where a search sizes its own batches, that is small.
func foreseenK(k int, restricted bool) int {
	if restricted && k > score.LongestForeseen {
		return 1
	}
	return k
}

// checkProbabilities refuses, before the search, a table of probabilities that would not fit after it.
func (s *session) checkProbabilities(t training, test *pipeline.Dataset) error {
	label, _ := t.rows.First(pipeline.Label)
	scored := float64(t.rows.Len()) * cmp.Or(t.split.TestSize, 1)
	if test != nil {
		scored = float64(test.Len())
	}
	if err := s.budget.Check(int64(scored) * int64(label.Distinct()) * 8); err != nil {
		return fmt.Errorf("--probabilities would add %d columns: %w", label.Distinct(), err)
	}
	return nil
}

// searchSize is what the memory of a search of streamed queries depends on.
type searchSize struct {
	reference input.Size
	k         int
	// queries is an estimate, or 0 if there is none.
	queries int
	// canSlice says that the reference rows can be read again for each batch.
	canSlice bool
	// keyed says that the rows have columns of --within or --before.
	keyed bool
}

// indexBytes is what the index of so many reference rows takes.
func (z searchSize) indexBytes(rows int) int64 {
	if z.keyed {
		return knn.IndexBytes(rows, z.reference.Features) + knn.KeysBytes(rows, z.reference.Features)
	}
	return knn.IndexBytes(rows, z.reference.Features)
}

// searchPlan divides memory between a search's reference rows and its queries.
type searchPlan struct {
	// sliceRows is the number of reference rows to search at a time, or 0 for all.
	sliceRows int
	reading   input.Reading
	// batchBytes is the memory for queries, and mostRows the most that a batch has however small they are.
	batchBytes int64
	mostRows   int
	// approximate says that there is room for what --recall needs.
	approximate bool
}

// wantsFullBatches reports whether a small batch costs nearly as much as a full one.
func (p searchPlan) wantsFullBatches() bool { return p.sliceRows > 0 || p.approximate }

const fewestBatchRows = 64

// planSearch is called before the reference rows are read.
func (s *session) planSearch(z searchSize) (searchPlan, error) {
	const batchBytes, leastForSlices, fewestInSlice, enoughInSlice = 192 << 20, 24 << 20, 1024, 16384
	size, free := z.reference, s.budget.Free()
	// The further the reference outgrows the cache, the more it pays for nearby queries to share a batch.
	p := searchPlan{batchBytes: min(batchBytes, free/6), mostRows: min(max(size.Rows*size.Features/80, 1<<16), 1<<17)}
	index := z.indexBytes(size.Rows)
	if s.recall > 0 && s.recall < 1 {
		// Each batch is sampled by itself, so large ones pay, and their size shapes the answers. It
		// therefore follows from the limit, and not from what happens to be free.
		room := int64(math.MaxInt64)
		if limit := s.running.MemoryLimit(); limit > 0 {
			room = budget.HeapLimit(limit)
		}
		wide := searchPlan{batchBytes: min(2*batchBytes, room/6), mostRows: 1 << 20, approximate: true}
		if bufferBytes+size.Bytes(1)+max(size.ReaderBytes(input.Whole), index+knn.RecallBytes(size.Rows, size.Features)+wide.batchBytes) <= room {
			return wide, nil
		}
	}
	if whole := bufferBytes + size.Bytes(1) + max(size.ReaderBytes(input.Whole), index+p.batchBytes); whole <= free {
		return p, nil
	}
	if !z.canSlice {
		return p, s.budget.Check(size.Bytes(1))
	}

	// Each batch reads and indexes all the slices again, so batches get a large part too.
	slice := func(rows int) int64 {
		return int64(rows*size.Features*size.CellBytes) + z.indexBytes(rows)
	}
	if z.queries > 0 {
		p.mostRows = min(p.mostRows, max(fewestBatchRows, z.queries+z.queries/4))
	}
	var fixed int64
	for _, p.reading = range []input.Reading{input.Slices, input.FrugalSlices} {
		fixed = bufferBytes + size.Bytes(0) + size.ReaderBytes(p.reading)
		room := (free - fixed) * 5 / 6 // the rest is for garbage
		p.batchBytes = room * 2 / 5
		room -= min(p.batchBytes, int64(p.mostRows)*queryBytes(size.Features, z.k))
		if p.sliceRows = sort.Search(size.Rows, func(rows int) bool { return slice(rows) > room }); p.sliceRows >= enoughInSlice {
			break
		}
	}
	if size.MatrixBytes() <= free/4 && size.Rows <= enoughInSlice { // slices would save little of the index's memory
		return searchPlan{batchBytes: free / 6, mostRows: p.mostRows}, nil
	}
	// With less than this, the job would spend its time on reading the slices again and again.
	least := slice(fewestInSlice) + int64(min(p.mostRows, fewestInSlice))*queryBytes(size.Features, z.k)
	p.sliceRows = max(p.sliceRows, fewestInSlice)
	return p, s.budget.Check(fixed + max(least, min(leastForSlices, size.MatrixBytes()+index)))
}

// queryBytes is the memory that one query takes. A batch is in memory as columns and as a matrix while
// another is read and a third is written.
func queryBytes(features, k int) int64 { return int64(3*8*features + 8*neighborBytes*k + 256) }

// batchRows returns the number of queries to search at a time. Each has so many features after its
// stages, and adds outputBytes to the usual output. queries is nil where they are the reference rows.
func (s *session) batchRows(ctx context.Context, p searchPlan, queries *input.Selection, features, k int, outputBytes int64) int {
	if s.budget != nil && queries != nil {
		outputBytes += queries.TextBytes(ctx)
		if p.sliceRows == 0 && !p.approximate { // a wide Parquet file holds a page of each column open
			p.batchBytes = min(p.batchBytes, max(p.batchBytes/8, s.budget.Free()-queries.Size().ReaderBytes(input.Slices)))
		}
	}
	return int(min(int64(p.mostRows), max(fewestBatchRows, p.batchBytes/(queryBytes(features, k)+3*outputBytes))))
}

// selfBatching says how reference rows search each other. Where it can, it allows one batch of all, in which the search may measure each pair once.
func (s *session) selfBatching(ctx context.Context, p searchPlan, rows, features, k int) score.Batching {
	resultBytes := int64(neighborBytes * (k + 2))
	fits := p.sliceRows == 0 && int64(rows)*2*resultBytes <= p.batchBytes // candidates take about as much
	switch {
	case p.approximate && (fits || s.budget == nil && resultBytes <= int64(features)):
		return score.Batching{Rows: max(1, rows)}
	case p.approximate: // only results take memory, and up to three are held
		return score.Batching{Rows: int(min(int64(p.mostRows), max(fewestBatchRows, p.batchBytes/(3*resultBytes))))}
	}
	return score.Batching{Rows: s.batchRows(ctx, p, nil, features, k, 0), MayJoin: fits || s.budget == nil}
}

// textBytes returns the size of a row's text, which matters only under a limit.
func (s *session) textBytes(ctx context.Context, rows *input.Selection) int64 {
	if s.budget == nil {
		return 0
	}
	return rows.TextBytes(ctx)
}
