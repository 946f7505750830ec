package parquet

import (
	"bytes"
	"encoding/binary"
	"testing"

	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

func TestBothMeaningsOfLZ4(t *testing.T) {
	plain := bytes.Repeat([]byte("neighbour"), 50)
	block := make([]byte, lz4.CompressBlockBound(len(plain)))
	n, err := lz4.CompressBlock(plain, block, nil)
	if err != nil {
		t.Fatal(err)
	}
	framed := append(binary.BigEndian.AppendUint64(nil, uint64(len(plain))<<32|uint64(n)), block[:n]...)
	for copies, stored := range map[int][]byte{1: block[:n], 2: bytes.Repeat(framed, 2)} {
		got := make([]byte, copies*len(plain))
		if err := decompress(meta.Lz4, got, stored); err != nil || !bytes.Equal(got, bytes.Repeat(plain, copies)) {
			t.Errorf("%d blocks: %q, %v", copies, got, err)
		}
		if decompress(meta.Lz4, got, stored[:len(stored)-1]) == nil {
			t.Errorf("%d blocks: a short page was accepted", copies)
		}
	}
}
