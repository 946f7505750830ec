package input

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/io/storage"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/budget"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/pack"
)

const (
	// batchCells keeps a batch in the cache between its decoding and its packing.
	batchCells = 1 << 21
	// A Parquet reader holds a dictionary and a page, about columnBytes, for each column that it has
	// open. So a wide file is read a stripe of columns at a time: a narrow one where those are large.
	wideStripe, narrowStripe = 128, 16
	columnBytes              = 9 << 17
)

// LoadPacked is Load for rows that are sure to be searched, so their features go into the matrix at
// once. It never holds a large typed file's features as columns.
func (s *Selection) LoadPacked(ctx context.Context) (*pipeline.Dataset, error) {
	if !s.packsInBatches() {
		d, err := s.Load(ctx)
		if err != nil {
			return nil, err
		}
		m, err := d.Features()
		return d.WithMatrix(m), err
	}
	d, err := s.loadWithoutNumbers(ctx)
	if err != nil {
		return nil, err
	}
	stripe := s.Size().stripe()
	if len(s.Files) > 1 || storage.IsRemote(s.Files[0].Location) { // each pass would open or fetch them again
		stripe = len(s.columns)
	}
	packer, numbers, err := s.packStripes(ctx, d.Len(), stripe, format.Shard{})
	if err == nil {
		err = s.checkPackedOrder(packer.Matrix(), numbers)
	}
	if err != nil {
		return nil, err
	}
	others := d.Fields
	d.Fields = nil
	for _, c := range s.columns {
		from := &others
		if c.Role.IsNumber() {
			from = &numbers
		}
		d.Fields, *from = append(d.Fields, (*from)[0]), (*from)[1:]
	}
	s.continueChain(d)
	return d.WithPacked(packer), nil
}

func (s Size) stripe() int {
	if s.Rows*s.CellBytes > columnBytes/2 {
		return narrowStripe
	}
	return wideStripe
}

// packStripes packs the numeric features of a plainly typed source's shard of at most so many rows.
func (s *Selection) packStripes(ctx context.Context, rows, width int, shard format.Shard) (_ *pack.Packer, fields []pipeline.Field, _ error) {
	numbers := s.numbers()
	narrow := !slices.ContainsFunc(numbers.columns, func(c selected) bool { return s.Header.Fields[c.field].Type.ID() == arrow.FLOAT64 })
	packer := pack.NewStripedPacker(rows, numbers.Size().Features, narrow)
	room := new(format.Room)
	for stripe := range s.stripes(width) {
		packer.NextColumns()
		var last *pipeline.Table
		for batch, err := range stripe.transientBatches(ctx, shard, math.MaxInt, room) {
			if last = batch; err == nil {
				err = batch.PackInto(packer)
			}
			if err != nil {
				return nil, nil, err
			}
		}
		fields = append(fields, pipeline.NewDataset(last).WithMatrix(nil).Fields...)
	}
	return packer, fields, nil
}

// stripes yields the numeric features, so many columns at a time.
func (s *Selection) stripes(width int) iter.Seq[*Selection] {
	return func(yield func(*Selection) bool) {
		stripe := *s
		for stripe.columns = range slices.Chunk(s.numbers().columns, width) {
			if !yield(&stripe) {
				return
			}
		}
	}
}

func (s *Selection) numbers() *Selection {
	return s.only(func(_ int, c selected) bool { return c.Role.IsNumber() })
}

func (s *Selection) packsInBatches() bool {
	size := s.Size()
	return s.Rereadable() && len(s.numbers().columns) > 1 && size.Rows*size.Features > batchCells && s.plainlyTyped()
}

// plainlyTyped reports whether the header alone shows that the numeric features are numbers.
func (s *Selection) plainlyTyped() bool {
	return !slices.ContainsFunc(s.numbers().columns, func(c selected) bool {
		dataType := s.Header.Fields[c.field].Type
		return dataType == nil || !pipeline.Numeric(dataType)
	})
}

// loadWithoutNumbers reads all rows of all but the numeric features.
func (s *Selection) loadWithoutNumbers(ctx context.Context) (*pipeline.Dataset, error) {
	read := indices.Where(len(s.columns), func(i int) bool { return !s.columns[i].Role.IsNumber() || s.mayIdentify(ctx, i) })
	t, err := s.only(func(i int, _ selected) bool { return slices.Contains(read, i) }).ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	s.setAsideIdentifiers(t, read)
	t.Columns = slices.DeleteFunc(t.Columns, func(c pipeline.Column) bool { return c.Role.IsNumber() })
	return s.Dataset(t), nil
}

// transientBatches yields at most so many rows at a time. Each batch overwrites the numbers of the one before.
func (s *Selection) transientBatches(ctx context.Context, shard format.Shard, mostRows int, room *format.Room) iter.Seq2[*pipeline.Table, error] {
	return s.Batches(ctx, format.Request{BatchRows: min(mostRows, s.BatchRows()), Transient: true, Room: room, Shard: shard})
}

// BatchRows returns the number of rows that are best decoded at once.
func (s *Selection) BatchRows() int {
	return max(1024, budget.Buffer(8*batchCells, 16)/8/max(1, s.Size().Features))
}
