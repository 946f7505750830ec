package delimited

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"runtime"
	"sync"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// Read implements format.Reader.
func (r *reader) Read(ctx context.Context, request format.Request) iter.Seq2[*pipeline.Table, error] {
	return func(yield func(*pipeline.Table, error) bool) {
		if err := r.read(ctx, request, yield); err != nil {
			yield(nil, err)
		}
	}
}

func (r *reader) read(ctx context.Context, request format.Request, yield func(*pipeline.Table, error) bool) error {
	if r.used {
		return errors.New("delimited text must be opened again to be read again")
	}
	r.used = true
	for _, pick := range request.Picks {
		if pick.Field < 0 || pick.Field >= len(r.header.Fields) {
			return fmt.Errorf("%s has no field %d", r.source.name, pick.Field)
		}
	}
	cut, err := r.startShare(ctx, request.Share)
	if err != nil {
		return err
	}
	spaces := make(chan *workspace, runtime.GOMAXPROCS(0))
	for range cap(spaces) {
		spaces <- &workspace{scan: scanner{separator: r.separator}}
	}
	limit := cmp.Or(request.BatchRows, math.MaxInt)
	text, yielded := cut.nextBatch(ctx, limit), false
	for {
		// A file's next batch is cut while this one is decoded. A pipe's could be long in coming.
		var next *batch
		var ahead sync.WaitGroup
		if !text.last && r.source.again != nil {
			ahead.Go(func() { next = cut.nextBatch(ctx, limit) })
		}
		table, err := (&builder{reader: r, batch: text, request: request, spaces: spaces}).build(ctx)
		if ahead.Wait(); err != nil {
			return err
		}
		if table.Len() > 0 || !yielded && text.last {
			if yielded = true; !yield(table, nil) {
				return nil
			}
		}
		if text.last {
			return nil
		}
		if text = next; text == nil {
			text = cut.nextBatch(ctx, limit)
		}
	}
}

// startShare returns a cutter for the rows that start within a share of the bytes. The last share
// runs to the end, so the shares make up the whole even if the size is only an estimate.
func (r *reader) startShare(ctx context.Context, share format.Share) (*cutter, error) {
	cut := &cutter{source: r.source, scan: scanner{separator: r.separator}, blockBytes: r.blockBytes, stop: math.MaxInt64}
	if share.Of <= 1 {
		return cut, nil
	}
	if r.size < 0 {
		return nil, fault.Usage.Errorf("%s cannot be split by --shard, because its size is unknown; save it to a file", r.source.name)
	}
	first := r.source.offset
	boundary := func(i int) int64 {
		if i >= share.Of {
			return math.MaxInt64
		}
		return first + max(0, r.size-first)*int64(i)/int64(share.Of)
	}
	err := cut.passTo(ctx, boundary(share.Index))
	cut.stop = boundary(share.Index + 1)
	return cut, err
}
