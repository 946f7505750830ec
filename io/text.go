package tableio

import (
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/knnpipe/knnpipe/io/delimited"
	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/io/internal/decode"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// text makes delimited text, whose reader works once, readable again and by shares.
type text struct {
	name    string
	options delimited.Options
	header  format.Header
	// unread is the reader that opening made, until it is used.
	unread format.Reader
	// size is that of the text, or -1 while that is unknown.
	size int64
	// again starts the text anew. It is nil for a pipe.
	again func() io.Reader
}

// named puts a name before the classified errors of a stream, which package delimited passes on as they are.
type named struct {
	name string
	in   io.Reader
}

func (r named) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	if fault.KindOf(err) != fault.Bug {
		err = fmt.Errorf("%s: %w", r.name, err)
	}
	return n, err
}

func openText(name string, options delimited.Options, in io.Reader, size int64, again func() io.Reader) (format.Reader, error) {
	reader, err := delimited.Open(name, in, size, options)
	if err != nil {
		return nil, err
	}
	return &text{name, options, reader.Header(), reader, size, again}, nil
}

func (t *text) Header() format.Header { return t.header }

func (t *text) Read(ctx context.Context, request format.Request) iter.Seq2[*pipeline.Table, error] {
	return func(yield func(*pipeline.Table, error) bool) {
		reader, err := t.start(request.Share)
		if err != nil {
			yield(nil, err)
			return
		}
		reader.Read(ctx, request)(yield)
	}
}

func (t *text) start(share format.Share) (reader format.Reader, err error) {
	reader, t.unread = t.unread, nil
	if t.again == nil {
		if err := decode.CheckPipe(reader == nil, share); err != nil {
			return nil, fmt.Errorf("%s: %w", t.name, err)
		}
		return reader, nil
	}
	if share.Of > 1 && t.size < 0 { // shares are ranges of bytes, so compressed text is measured first
		size, err := io.Copy(io.Discard, t.again())
		if err != nil {
			return nil, err
		}
		reader, t.size = nil, size
	}
	if reader != nil {
		return reader, nil
	}
	return delimited.Open(t.name, t.again(), t.size, t.options)
}
