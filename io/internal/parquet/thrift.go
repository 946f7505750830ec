package parquet

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/knnpipe/knnpipe/io/internal/decode"
)

// unmarshal decodes the Thrift struct at the start of data, and returns its length.
func unmarshal(data []byte, into any) (int, error) {
	in := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	err := thrift.NewDecoder(&boundedReader{thriftReader: in, size: len(data)}).Decode(into)
	return in.BytesRead(), err
}

type thriftReader = thrift.BytesReader

// boundedReader stops what the decoder would believe at the cost of all memory or the whole stack:
// a list longer than the data, and nesting without end.
type boundedReader struct {
	thriftReader
	size int
	// open holds, for each level of nesting, how many structs have yet to end there.
	open []int32
}

var errThrift = errors.New("a structure that Parquet does not have")

func (r *boundedReader) enter(structs int32) error {
	if r.open = append(r.open, structs); len(r.open) > decode.MaxNesting {
		return errThrift
	}
	return nil
}

func (r *boundedReader) ReadField() (thrift.Field, error) {
	field, err := r.thriftReader.ReadField()
	switch last := len(r.open) - 1; {
	case err != nil:
	case field.Type == thrift.MAP || field.Type == thrift.SET:
		err = errThrift
	case field.Type == thrift.STRUCT:
		err = r.enter(1)
	case field.Type == thrift.STOP && last >= 0:
		if r.open[last]--; r.open[last] == 0 {
			r.open = r.open[:last]
		}
	}
	return field, err
}

func (r *boundedReader) ReadList() (thrift.List, error) {
	list, err := r.thriftReader.ReadList()
	switch {
	case err != nil || list.Size == 0:
	case int(list.Size) > r.size-r.BytesRead(), list.Type == thrift.LIST, list.Type == thrift.SET, list.Type == thrift.MAP:
		err = errThrift
	case list.Type == thrift.STRUCT:
		err = r.enter(list.Size)
	}
	return list, err
}

// Discard lets the decoder skip a string without copying it.
func (r *boundedReader) Discard(n int) (int, error) {
	return r.thriftReader.(interface{ Discard(int) (int, error) }).Discard(n)
}
