package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/knnpipe/knnpipe/io/internal/decode"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

var errPageSize = errors.New("a page does not unpack to its stated size")

// decompress fills dst exactly. The codecs of parquet-go grow their output without limit instead,
// and its LZ4 does so for ever on a damaged page.
func decompress(codec meta.CompressionCodec, dst, src []byte) error {
	if len(dst) == 0 {
		return nil
	}
	switch codec {
	case meta.Snappy:
		if n, err := s2.DecodedLen(src); err != nil || n != len(dst) {
			return errPageSize
		}
		_, err := s2.Decode(dst, src)
		return err
	case meta.Zstd:
		return decode.Zstd(dst, src)
	case meta.Gzip:
		in, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return err
		}
		return readExactly(dst, in)
	case meta.Brotli:
		return readExactly(dst, brotli.NewReader(bytes.NewReader(src)))
	case meta.Lz4Raw:
		return lz4Block(dst, src)
	case meta.Lz4: // Hadoop frames its blocks, and other writers gave the same name to a bare one
		if hadoopLZ4(dst, src) {
			return nil
		}
		return lz4Block(dst, src)
	}
	return fault.Data.Errorf("compression by %s is not supported; save it with Snappy or zstd", codec)
}

// readExactly also reads the end of in, where a checksum is verified.
func readExactly(dst []byte, in io.Reader) error {
	if _, err := io.ReadFull(in, dst); err != nil {
		return err
	}
	if _, err := io.ReadFull(in, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return errPageSize
	}
	return nil
}

func lz4Block(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	if err == nil && n != len(dst) {
		return errPageSize
	}
	return err
}

func hadoopLZ4(dst, src []byte) bool {
	for len(src) >= 8 {
		unpacked, packed := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; unpacked > len(dst) || packed > len(src) || lz4Block(dst[:unpacked], src[:packed]) != nil {
			return false
		}
		dst, src = dst[unpacked:], src[packed:]
	}
	return len(dst) == 0 && len(src) == 0
}
