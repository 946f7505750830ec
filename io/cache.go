package tableio

import (
	"io"
	"slices"
	"sync"

	"github.com/knnpipe/knnpipe/io/internal/decode"
)

const (
	cacheBlock  = 512 << 10
	cacheBlocks = 256
)

// blockCache turns the many small reads of headers, pages and narrow columns into few requests to
// a remote file.
type blockCache struct {
	file io.ReaderAt
	size int64
	mu   sync.Mutex
	// recent has the latest used block last.
	recent []cachedBlock
}

type cachedBlock struct {
	start int64
	load  func() ([]byte, error)
}

func newBlockCache(file io.ReaderAt, size int64) *blockCache {
	return &blockCache{file: file, size: size}
}

func (c *blockCache) ReadAt(p []byte, offset int64) (n int, err error) {
	if len(p) >= cacheBlock || offset < 0 {
		return c.file.ReadAt(p, offset)
	}
	for n < len(p) {
		at := offset + int64(n)
		if at >= c.size {
			return n, io.EOF
		}
		data, err := c.block(at - at%cacheBlock).load()
		if err != nil {
			return n, err
		}
		n += copy(p[n:], data[at%cacheBlock:])
	}
	return n, nil
}

func (c *blockCache) block(start int64) (b cachedBlock) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.recent, func(b cachedBlock) bool { return b.start == start }); i >= 0 {
		b = c.recent[i]
		c.recent = slices.Delete(c.recent, i, i+1)
	} else {
		b = cachedBlock{start, sync.OnceValues(func() ([]byte, error) {
			data := make([]byte, min(cacheBlock, c.size-start))
			return data, decode.ReadAt(c.file, data, start)
		})}
	}
	if len(c.recent) == cacheBlocks {
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	c.recent = append(c.recent, b)
	return b
}
