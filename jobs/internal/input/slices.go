package input

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/pack"
)

// LoadForSlices is Load without the features, which must all be numeric, and which Slices yields.
func (s *Selection) LoadForSlices(ctx context.Context) (*pipeline.Dataset, error) {
	d, err := s.loadWithoutNumbers(ctx)
	if err != nil {
		return nil, err
	}
	// The first rows show what the features are.
	first := &pipeline.Dataset{}
	for stripe := range s.stripes(narrowStripe) {
		for batch, err := range stripe.Batches(ctx, format.Request{BatchRows: 1024}) {
			if err == nil {
				batch, err = batch.FindCategories()
			}
			if err != nil {
				return nil, err
			}
			rows := s.Dataset(batch)
			if _, err := rows.FiniteFeatures(); err != nil {
				return nil, err
			}
			first.Fields = append(first.Fields, rows.Fields...)
			break
		}
	}
	s.continueChain(first)
	d.History, d.Inputs = first.History, first.RawInputs()
	return d, s.checkUnreadOrder(ctx, first)
}

// Slices returns a function that yields the complete numeric features, packed, at most so many rows
// or one batch at a time.
func (s *Selection) Slices(reading Reading) func(ctx context.Context, mostRows int) iter.Seq2[*matrix.Matrix, error] {
	if reading == FrugalSlices && s.plainlyTyped() && s.Header.Rows > 0 {
		return s.checked(s.stripedSlices)
	}
	return s.checked(s.consecutiveSlices)
}

type slicer func(ctx context.Context, mostRows int, yield func(*matrix.Matrix, error) bool)

func (s *Selection) checked(slices slicer) func(context.Context, int) iter.Seq2[*matrix.Matrix, error] {
	return func(ctx context.Context, mostRows int) iter.Seq2[*matrix.Matrix, error] {
		return func(yield func(*matrix.Matrix, error) bool) {
			slices(ctx, mostRows, func(m *matrix.Matrix, err error) bool {
				if err == nil && m.Incomplete() != nil {
					err = s.findGap(ctx)
				}
				if _, listsRows := errors.AsType[*pipeline.BadRows](err); listsRows { // they would be taken for queries to set aside
					err = fault.Data.Errorf("%s", err.Error())
				}
				return yield(m, err) && err == nil
			})
		}
	}
}

// stripedSlices reads each slice as a share of the rows, a few columns at a time.
func (s *Selection) stripedSlices(ctx context.Context, mostRows int, yield func(*matrix.Matrix, error) bool) {
	rows := int(s.Header.Rows)
	of := (rows + mostRows - 1) / mostRows
	for index := range of {
		packer, _, err := s.packStripes(ctx, rows/of+1, narrowStripe, format.Shard{Index: index, Of: of})
		if err != nil {
			yield(nil, err)
		}
		if err != nil || !yield(packer.Matrix(), nil) {
			return
		}
	}
}

func (s *Selection) consecutiveSlices(ctx context.Context, mostRows int, yield func(*matrix.Matrix, error) bool) {
	var packer *pack.Packer
	for batch, err := range s.numbers().transientBatches(ctx, format.Shard{}, max(1024, mostRows/4), nil) {
		if err == nil && packer != nil && packer.Room() < batch.Len() {
			full := packer.Matrix()
			if packer = nil; !yield(full, nil) {
				return
			}
		}
		if err == nil && batch.Len() > 0 {
			packer = cmp.Or(packer, pack.NewPacker(max(mostRows, batch.Len())))
			err = batch.PackInto(packer)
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

// findGap reads the rows again to say where a missing value is, which a packed slice cannot.
func (s *Selection) findGap(ctx context.Context) error {
	for stripe := range s.stripes(narrowStripe) {
		for batch, err := range stripe.transientBatches(ctx, format.Shard{}, math.MaxInt, nil) {
			if err == nil {
				_, err = s.Dataset(batch).FiniteFeatures()
			}
			if err != nil {
				return err
			}
		}
	}
	return fault.IO.Errorf("%s changed while it was being read; run the job again", s.Name)
}
