package tableio

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/knnpipe/knnpipe/io/delimited"
	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/io/internal/decode"
	"github.com/knnpipe/knnpipe/io/internal/hdf5"
	"github.com/knnpipe/knnpipe/io/internal/ipc"
	"github.com/knnpipe/knnpipe/io/internal/parquet"
	"github.com/knnpipe/knnpipe/io/storage"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

const stdinName = "standard input"

// errEmpty marks a file with nothing in it but white space.
var errEmpty = errors.New("is empty")

// opener opens single files and pipes.
type opener struct {
	text  delimited.Options
	group string
}

// open returns a file's reader, and a function that closes it.
func (o opener) open(ctx context.Context, entry storage.Entry) (reader format.Reader, closeFile func() error, err error) {
	file, err := storage.Open(ctx, entry)
	if err != nil {
		return nil, nil, err
	}
	if file.Size() < 0 {
		reader, err = o.openPipe(ctx, entry.Location, file.Stream())
	} else {
		reader, err = o.openStored(ctx, entry.Location, file)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return reader, file.Close, nil
}

func (o opener) openPipe(ctx context.Context, name string, in io.Reader) (format.Reader, error) {
	enlargePipe(in)
	reader, err := o.openStream(ctx, name, in, nil)
	if errors.Is(err, errEmpty) {
		return nil, fault.Data.Errorf("%s is empty; the command before this one may have failed", name)
	}
	return reader, err
}

func (o opener) openStored(ctx context.Context, name string, file storage.File) (format.Reader, error) {
	head := make([]byte, min(headSize, file.Size()))
	if err := decode.ReadAt(file, head, 0); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	found, err := identifyStored(name, head, file)
	switch err = cmp.Or(err, o.checkGroup(name, found)); {
	case err != nil:
		return nil, err
	case found.compressed():
		return o.openStream(ctx, name, file.Stream(), file)
	case found == textContent:
		return openText(name, o.text, file.Stream(), file.Size(), file.Stream)
	case !storage.IsRemote(name):
		return o.openBinary(ctx, name, found, file, file.Size())
	}
	remote := &readAhead{file: file, size: file.Size()}
	reader, err := o.openBinary(ctx, name, found, remote, file.Size())
	if err == nil {
		remote.columns = len(reader.Header().Fields)
	}
	return reader, err
}

// openStream opens a pipe, or a compressed file if one is given.
func (o opener) openStream(ctx context.Context, name string, in io.Reader, file storage.File) (format.Reader, error) {
	in, found, err := o.peek(name, in)
	outer := found
	if err == nil && outer.compressed() {
		in, found, err = o.peek(name, unpack(outer, in))
	}
	switch {
	case err != nil:
		return nil, err
	case found.compressed():
		return nil, fault.Data.Errorf("%s is compressed twice; unpack it once", name)
	case found == textContent && file == nil:
		return openText(name, o.text, named{name, in}, -1, nil)
	case found == textContent:
		return openText(name, o.text, named{name, in}, -1, func() io.Reader { return named{name, unpack(outer, file.Stream())} })
	case found == arrowStreamContent && file == nil:
		return ipc.OpenStream(name, in)
	}
	data, err := io.ReadAll(in) // the other formats are not read from front to back
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, decode.ReadError(err))
	}
	return o.openBinary(ctx, name, found, bytes.NewReader(data), int64(len(data)))
}

// peek identifies a stream, and returns a reader that starts at its beginning.
func (o opener) peek(name string, in io.Reader) (io.Reader, content, error) {
	buffered := bufio.NewReaderSize(in, headSize)
	head, err := buffered.Peek(streamMarkSize)
	if err == nil && !ipc.IsStream(head) { // a live Arrow stream may have no more to give yet
		head, err = buffered.Peek(headSize)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, fmt.Errorf("%s: %w", name, decode.ReadError(err))
	}
	found, err := identify(name, head)
	return buffered, found, cmp.Or(err, o.checkGroup(name, found))
}

// checkGroup refuses a #group after a file that has none.
func (o opener) checkGroup(name string, found content) error {
	if o.group != "" && found != hdf5Content && !found.compressed() {
		return fault.Usage.Errorf("%s is not an HDF5 file, so it has no groups; leave out #%s", name, o.group)
	}
	return nil
}

func (o opener) openBinary(ctx context.Context, name string, found content, in io.ReaderAt, size int64) (format.Reader, error) {
	switch found {
	case parquetContent:
		return parquet.Open(ctx, name, in, size)
	case hdf5Content:
		return hdf5.OpenTable(name, in, size, o.group)
	}
	return ipc.Open(name, in, size)
}
