package tableio

import (
	"context"
	"math"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// piece is a file, or one share of it, that a read takes in.
type piece struct {
	*part
	share format.Share
}

// divide returns the pieces in a share of the whole, and the files that come before them.
//
// The files are laid end to end along a line from 0 to share.Of, each as long as its weight. A file
// that spans the middles of some shares is split evenly among those; any other goes to the share
// that its own middle is in. So the shares are consecutive, and each row is in exactly one.
func (p *parts) divide(share format.Share) (pieces []piece, before []*part) {
	weight := func(f *part) int64 {
		if p.header.Rows >= 0 {
			return f.rows + 1
		}
		return f.Size + 1
	}
	var total, done int64
	for _, f := range p.files {
		total += weight(f)
	}
	shares := max(share.Of, 1)
	position := func() float64 { return float64(float64(done) / float64(total) * float64(shares)) } // rounded alike on every CPU
	for _, f := range p.files {
		start := position()
		done += weight(f)
		end := position()
		first, count := int(math.Round(start)), int(math.Round(end)-math.Round(start))
		if count == 0 {
			first, count = min(int((start+end)/2), shares-1), 1
		}
		switch {
		case first+count <= share.Index:
			before = append(before, f)
		case count == 1 && first == share.Index:
			pieces = append(pieces, piece{part: f})
		case first <= share.Index:
			pieces = append(pieces, piece{f, format.Share{Index: share.Index - first, Of: count}})
		}
	}
	return pieces, before
}

// countRows returns the rows in some files. Text is scanned for that once, with no column decoded.
func (p *parts) countRows(ctx context.Context, files ...*part) (total int64, err error) {
	err = parallel.Each(ctx, len(files), func(i int) error {
		if files[i].rows >= 0 {
			return nil
		}
		request := format.Request{BatchRows: 1 << 16, Reject: ignoreReject}
		return p.readPiece(ctx, piece{part: files[i]}, request, func(*pipeline.Table) error { return nil })
	})
	for _, f := range files {
		total += f.rows
	}
	return total, err
}
