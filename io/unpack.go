package tableio

import (
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/knnpipe/knnpipe/io/internal/decode"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// unpacker reads gzip or zstd up to the limit on expansion.
type unpacker struct {
	stored   countingReader
	decoder  io.Reader
	unpacked int64
	err      error
}

// countingReader also keeps the source's own error, to tell a failed read from damaged data.
type countingReader struct {
	io.Reader
	count int64
	err   error
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.count += int64(n); !errors.Is(err, io.EOF) {
		c.err = err
	}
	return n, err
}

func unpack(compression content, in io.Reader) io.Reader {
	u := &unpacker{stored: countingReader{Reader: in}}
	var err error
	if compression == gzipContent {
		u.decoder, err = gzip.NewReader(&u.stored)
	} else { // without concurrency it starts no goroutine, and needs no closing
		u.decoder, err = zstd.NewReader(&u.stored, zstd.WithDecoderConcurrency(1))
	}
	u.fail(err)
	return u
}

func (u *unpacker) Read(p []byte) (int, error) {
	if u.err != nil {
		return 0, u.err
	}
	n, err := u.decoder.Read(p)
	u.unpacked += int64(n)
	if u.err = decode.Compressed.Check(u.stored.count, float64(u.unpacked)); u.err == nil {
		u.fail(err)
	}
	return n, u.err
}

// fail records err. It hides io.ErrUnexpectedEOF, which callers of io.ReadFull take for a short but proper end.
func (u *unpacker) fail(err error) {
	switch {
	case err == nil, errors.Is(err, io.EOF):
		u.err = err
	case u.stored.err != nil:
		u.err = decode.ReadError(u.stored.err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		u.err = decode.ErrCutOff
	default:
		u.err = fault.Data.Errorf("it cannot be unpacked (%w); make or copy it again", err)
	}
}
