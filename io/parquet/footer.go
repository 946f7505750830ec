package parquet

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/knnpipe/knnpipe/io/internal/decode"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
)

var errEncrypted = fault.Data.Errorf("encrypted Parquet is not supported; save a copy without encryption")

func readFooter(file *io.SectionReader) (*meta.FileMetaData, error) {
	var tail [8]byte
	end := file.Size() - int64(len(tail))
	if err := decode.ReadAt(file, tail[:], max(end, 0)); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch {
	case string(tail[4:]) == encryptedMagic:
		return nil, errEncrypted
	case string(tail[4:]) != magic || length > end:
		return nil, decode.ErrCutOff
	case length > decode.MaxMetadata:
		return nil, decode.ErrMetadata
	}
	data := make([]byte, length)
	if err := decode.ReadAt(file, data, end-length); err != nil {
		return nil, err
	}
	footer := new(meta.FileMetaData)
	if _, err := unmarshal(data, footer); err != nil {
		return nil, fmt.Errorf("its footer: %w", err)
	}
	return footer, nil
}

// unmarshal decodes the Thrift struct at the start of data, and returns its length.
func unmarshal(data []byte, into any) (int, error) {
	in := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	err := thrift.NewDecoder(in).Decode(into)
	return in.BytesRead(), err
}
