package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/knnpipe/knnpipe/io/internal/decode"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
)

var errEncrypted = fault.Data.Errorf("encrypted Parquet is not supported; save a copy without encryption")

// footer and its parts hold what reading needs of FileMetaData in parquet.thrift. Leaving out the
// statistics makes a wide file quicker to open, and parquet-go's own type refuses a key with no value.
type footer struct {
	Schema    []meta.SchemaElement `thrift:"2,required"`
	RowGroups []rowGroup           `thrift:"4,required"`
	Pairs     []struct {
		Key   string `thrift:"1,required"`
		Value string `thrift:"2,optional"`
	} `thrift:"5,optional"`
}

type rowGroup struct {
	Columns []columnChunk `thrift:"1,required"`
	NumRows int64         `thrift:"3,required"`
}

type columnChunk struct {
	FilePath string `thrift:"1,optional"`
	MetaData struct {
		Codec                meta.CompressionCodec `thrift:"4,required"`
		NumValues            int64                 `thrift:"5,required"`
		StoredSize           int64                 `thrift:"7,optional"`
		DataPageOffset       int64                 `thrift:"9,required"`
		DictionaryPageOffset int64                 `thrift:"11,optional"`
	} `thrift:"3,optional"`
	CryptoMetadata meta.ColumnCryptoMetaData `thrift:"8,optional"`
}

const checksumSize = 16

// footerChecksum returns what knnpipe writes just before a footer, where other readers do not look.
// Parquet has no checksum for the footer, which holds the names and a chain's history. The length is
// there so that the checksum lapses when another program edits the footer in place.
func footerChecksum(footer []byte) []byte {
	mark := binary.LittleEndian.AppendUint32([]byte("knnpipe\x00"), uint32(len(footer)))
	return binary.LittleEndian.AppendUint32(mark, crc32.ChecksumIEEE(footer))
}

func readFooter(file *io.SectionReader) (*footer, error) {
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
	before := min(checksumSize, end-length)
	data := make([]byte, before+length)
	if err := decode.ReadAt(file, data, end-length-before); err != nil {
		return nil, err
	}
	stored, data := data[:before], data[before:]
	if want := footerChecksum(data); bytes.HasPrefix(stored, want[:checksumSize-crc32.Size]) && !bytes.Equal(stored, want) {
		return nil, errors.New("its footer does not match its checksum")
	}
	f := new(footer)
	if _, err := unmarshal(data, f); err != nil {
		return nil, fmt.Errorf("its footer: %w", err)
	}
	return f, nil
}
