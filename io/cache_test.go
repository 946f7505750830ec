package tableio

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
)

type countedReads struct {
	io.ReaderAt
	reads int
}

func (c *countedReads) ReadAt(p []byte, offset int64) (int, error) {
	c.reads++
	return c.ReaderAt.ReadAt(p, offset)
}

func TestBlockCacheAsksOnceForEachBlock(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	data, random := make([]byte, 2*cacheBlock+100), rand.New(source)
	_, _ = source.Read(data) // cannot fail
	file := &countedReads{ReaderAt: bytes.NewReader(data)}
	cache := newBlockCache(file, int64(len(data)))
	for range 200 {
		got, at := make([]byte, random.IntN(cacheBlock/4)), random.IntN(len(data))
		want := data[at:min(len(data), at+len(got))]
		n, err := cache.ReadAt(got, int64(at))
		if !bytes.Equal(got[:n], want) || errors.Is(err, io.EOF) != (n < len(got)) {
			t.Fatalf("reading %d bytes at %d gave %d, %v", len(got), at, n, err)
		}
	}
	if file.reads != 3 {
		t.Errorf("%d requests for 3 blocks", file.reads)
	}
}
