package input

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/io/storage"
	"github.com/knnpipe/knnpipe/pipeline"
)

// These keep a batch in the cache between its decoding and its packing.
const batchCells, stripeColumns = 1 << 21, 128

// LoadPacked is Load followed by Pack. It never holds a large typed file's features as columns.
func (s *Selection) LoadPacked(ctx context.Context) (*pipeline.Table, error) {
	if !s.packsInBatches() {
		t, err := s.Load(ctx)
		if err != nil {
			return nil, err
		}
		return t.Pack()
	}
	rest, err := s.loadWithoutNumbers(ctx)
	if err != nil {
		return nil, err
	}
	packer, err := s.packNumbers(ctx, rest.Len())
	if err != nil {
		return nil, err
	}
	others := rest.Columns
	rest.Columns = nil
	for _, c := range s.columns {
		if c.Role.IsNumber() {
			rest.Columns = append(rest.Columns, c.Column)
		} else {
			rest.Columns, others = append(rest.Columns, others[0]), others[1:]
		}
	}
	t := packer.Into(rest)
	s.continueChain(t)
	return t, nil
}

// packNumbers takes a wide local file a stripe of columns at a time, since a reader holds a page and
// a dictionary for each column that it has open. Elsewhere, every pass would open the files again.
func (s *Selection) packNumbers(ctx context.Context, rows int) (*pipeline.Packer, error) {
	numbers := s.numbers()
	stripe := len(numbers.columns)
	if len(s.Files) == 1 && !storage.IsRemote(s.Files[0].Location) {
		stripe = stripeColumns
	}
	narrow := !slices.ContainsFunc(numbers.columns, func(c selected) bool { return s.Header.Fields[c.field].Type.ID() == arrow.FLOAT64 })
	packer := pipeline.NewStripedPacker(rows, numbers.Size().Features, narrow)
	for first := 0; first < len(numbers.columns); first += stripe {
		if first > 0 {
			packer.NextColumns()
		}
		for batch, err := range numbers.only(func(i int, _ selected) bool { return i >= first && i < first+stripe }).numberBatches(ctx) {
			if err == nil {
				err = packer.Add(batch)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return packer, nil
}

func (s *Selection) numbers() *Selection {
	return s.only(func(_ int, c selected) bool { return c.Role.IsNumber() })
}

func (s *Selection) packsInBatches() bool {
	numbers := s.numbers().columns
	size := s.Size()
	return s.Rereadable() && len(numbers) > 1 && size.Rows*size.Features > batchCells &&
		!slices.ContainsFunc(numbers, func(c selected) bool {
			dataType := s.Header.Fields[c.field].Type
			return dataType == nil || !pipeline.Numeric(dataType)
		})
}

// loadWithoutNumbers reads all rows of all but the numeric features.
func (s *Selection) loadWithoutNumbers(ctx context.Context) (*pipeline.Table, error) {
	first := slices.IndexFunc(s.columns, func(c selected) bool { return c.Role.Has(pipeline.Feature) })
	judge := s.mayCountRows && s.only(func(i int, _ selected) bool { return i == first }).Size().Features == 1
	s.mayCountRows = judge
	t, err := s.only(func(i int, c selected) bool { return !c.Role.IsNumber() || i == first && judge }).ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	s.setAsideRowNumber(t)
	t.Columns = slices.DeleteFunc(t.Columns, func(c pipeline.Column) bool { return c.Role.IsNumber() })
	return t, nil
}

// numberBatches yields the numeric features, at most BatchRows rows at a time. Each batch
// overwrites the one before.
func (s *Selection) numberBatches(ctx context.Context) iter.Seq2[*pipeline.Table, error] {
	return s.numbers().Batches(ctx, format.Request{BatchRows: s.BatchRows(), Transient: true})
}

// BatchRows returns the number of rows that are best decoded at once.
func (s *Selection) BatchRows() int { return max(1024, batchCells/max(1, s.Size().Features)) }

// LoadForSlices is Load without the features, which must all be numeric, and which Slices yields.
func (s *Selection) LoadForSlices(ctx context.Context) (*pipeline.Table, error) {
	t, err := s.loadWithoutNumbers(ctx)
	if err != nil {
		return nil, err
	}
	for batch, err := range s.numberBatches(ctx) {
		if err == nil {
			batch, err = batch.FindCategories()
		}
		if err == nil {
			batch, err = batch.Complete()
		}
		if err != nil {
			return nil, err
		}
		s.continueChain(batch)
		t.History, t.Inputs = batch.History, batch.RawInputs()
		break // one batch shows what the features are
	}
	return t, nil
}

// Slices yields the complete numeric features, packed, at most so many rows or one batch at a time.
func (s *Selection) Slices(ctx context.Context, mostRows int) iter.Seq2[*pipeline.Matrix, error] {
	return func(yield func(*pipeline.Matrix, error) bool) {
		var packer *pipeline.Packer
		for batch, err := range s.numberBatches(ctx) {
			if err == nil && packer != nil && packer.Room() < batch.Len() {
				if !yield(packer.Matrix(), nil) {
					return
				}
				packer = nil
				runtime.GC() // the next slice takes this one's memory
			}
			if err == nil && batch.Len() > 0 {
				packer = cmp.Or(packer, pipeline.NewPacker(max(mostRows, batch.Len())))
				err = addComplete(packer, batch)
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
		if packer != nil {
			yield(packer.Matrix(), nil)
		}
	}
}

func addComplete(packer *pipeline.Packer, batch *pipeline.Table) error {
	if err := packer.Add(batch); err != nil {
		return err
	}
	added := packer.Into(batch)
	added.Matrix = added.Matrix.Slice(added.Matrix.Rows-batch.Len(), added.Matrix.Rows)
	_, err := added.Complete()
	return err
}
