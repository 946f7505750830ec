package parquet

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
	"sync/atomic"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/knnpipe/knnpipe/io/internal/decode"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// page is a dictionary or data page.
type page struct {
	header meta.PageHeader
	// offset is where its stored bytes start, and data is those bytes unpacked.
	offset int64
	data   []byte
}

// count returns the number of levels in a data page, and 0 for any other.
func (p *page) count() int {
	switch p.header.Type {
	case meta.DataPage:
		return int(p.header.DataPageHeader.V.NumValues)
	case meta.DataPageV2:
		return int(p.header.DataPageHeaderV2.V.NumValues)
	}
	return 0
}

// isIndexes reports whether a data page holds indexes into the dictionary.
func (p *page) isIndexes() bool {
	if p.header.Type == meta.DataPage {
		return isIndexed(p.header.DataPageHeader.V.Encoding)
	}
	return isIndexed(p.header.DataPageHeaderV2.V.Encoding)
}

func isIndexed(encoding meta.Encoding) bool {
	return encoding == meta.RLEDictionary || encoding == meta.PlainDictionary //nolint:staticcheck // old files use it
}

// pages reads the pages of one column chunk after another.
type pages struct {
	file  *io.SectionReader
	codec meta.CompressionCodec
	// chunk is the file from chunkStart on, if the column chunk is so small that reading it at once is quicker.
	chunk      []byte
	chunkStart int64
	// offset is where the next header starts, and left how many levels the pages from there hold.
	offset, left int64
	// skip is how many levels are to be passed over. Pages that hold no others are not read.
	skip int64
	// slots are unpacked in parallel, and ready is those among them not yet handed out.
	slots []page
	ready []*page
	// dictionary has a place of its own, since its values are used where they lie until the chunk ends.
	dictionary    page
	hasDictionary bool
	// unread is set until a page needs the dictionary. After a seek, it may be that none does.
	unread bool
	// held counts the bytes of unpacked pages in all columns of a read.
	held *atomic.Int64
}

func (p *pages) open(chunk *columnChunk) error {
	switch {
	case chunk.CryptoMetadata.Value != nil:
		return errEncrypted
	case chunk.FilePath != "":
		return fault.Data.Errorf("it only describes other files; give those, or their folder")
	}
	m := &chunk.MetaData
	p.codec, p.offset, p.left, p.skip = m.Codec, m.DataPageOffset, m.NumValues, 0
	p.ready, p.hasDictionary, p.unread = nil, false, false
	if m.DictionaryPageOffset > 0 && (m.DictionaryPageOffset < p.offset || p.offset == 0) {
		p.offset = m.DictionaryPageOffset
	}
	const smallChunk = 8 << 10
	p.chunk, p.chunkStart = p.chunk[:0], p.offset
	if rest := p.file.Size() - p.offset; p.offset >= 0 && rest > 0 && m.StoredSize > 0 && m.StoredSize <= smallChunk {
		p.chunk = resize(p.chunk, int(min(m.StoredSize+usualHeader, rest)))
		return decode.ReadAt(p.file, p.chunk, p.offset)
	}
	return nil
}

func (p *pages) readAt(dst []byte, offset int64) error {
	if from := offset - p.chunkStart; from >= 0 && from+int64(len(dst)) <= int64(len(p.chunk)) {
		copy(dst, p.chunk[from:])
		return nil
	}
	return decode.ReadAt(p.file, dst, offset)
}

// next returns a page that is valid until the following call, or nil at the end of the chunk.
func (p *pages) next(ctx context.Context) (*page, error) {
	if len(p.ready) == 0 {
		if err := p.load(ctx); err != nil || len(p.ready) == 0 {
			return nil, err
		}
	}
	next := p.ready[0]
	p.ready = p.ready[1:]
	return next, nil
}

func (p *pages) load(ctx context.Context) error {
	for used := 0; used < len(p.slots) && p.left > 0; {
		slot := &p.slots[used]
		if err := p.readHeader(slot); err != nil {
			return err
		}
		switch count := int64(slot.count()); {
		case slot.header.Type == meta.DictionaryPage:
			if p.hasDictionary {
				return errors.New("a column has two dictionaries")
			}
			p.dictionary.header, p.dictionary.offset, p.hasDictionary = slot.header, slot.offset, true
			p.unread = true
		case count == 0:
		case count <= p.skip && used == 0:
			p.skip -= count
		default:
			if p.unread && slot.isIndexes() {
				p.ready, p.unread = append(p.ready, &p.dictionary), false
			}
			p.ready, used = append(p.ready, slot), used+1
		}
	}
	if len(p.slots) > 1 {
		return parallel.Each(ctx, len(p.ready), func(i int) error { return p.unpack(p.ready[i]) })
	}
	for _, page := range p.ready {
		if err := p.unpack(page); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// scratch holds buffers for stored bytes, so that a thousand columns need not have one each.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

// resize returns n bytes of undefined content, followed by the padding that hybrid needs.
func resize(buffer []byte, n int) []byte {
	if cap(buffer) < n+padding {
		return bulk.Make[byte](n + n/16 + padding)[:n]
	}
	return buffer[:n]
}

// Statistics can make a page's header long.
const usualHeader, largestHeader = 512, 16 << 20

func (p *pages) readHeader(into *page) error {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	rest := p.file.Size() - p.offset
	if p.offset < 0 || rest <= 0 {
		return errors.New("a page lies outside the file")
	}
	for size := int64(usualHeader); ; size *= 8 {
		*buffer = resize(*buffer, int(min(size, rest)))
		if err := p.readAt(*buffer, p.offset); err != nil {
			return err
		}
		into.header = meta.PageHeader{}
		n, err := unmarshal(*buffer, &into.header)
		if err == nil {
			into.offset = p.offset + int64(n)
			break
		}
		if size >= min(rest, largestHeader) {
			return fmt.Errorf("a page header: %w", err)
		}
	}
	h, count := &into.header, int64(into.count())
	p.offset, p.left = into.offset+int64(h.CompressedPageSize), p.left-count
	if h.CompressedPageSize < 0 || h.UncompressedPageSize < 0 || p.offset > p.file.Size() || count < 0 || p.left < 0 {
		return errors.New("a page does not fit its column")
	}
	return nil
}

func (p *pages) unpack(page *page) error {
	h, v2 := &page.header, &page.header.DataPageHeaderV2.V
	if p.codec == meta.Uncompressed || v2.IsCompressed.Valid && !v2.IsCompressed.V {
		return p.readStored(page, &page.data)
	}
	size := int(h.UncompressedPageSize)
	if err := decode.Compressed.Check(int64(h.CompressedPageSize), float64(size)); err != nil {
		return err
	}
	if err := decode.Encoded.Check(p.file.Size(), float64(p.held.Add(int64(size-len(page.data))))); err != nil {
		return err
	}
	stored := scratch.Get().(*[]byte)
	defer scratch.Put(stored)
	if err := p.readStored(page, stored); err != nil {
		return err
	}
	page.data = resize(page.data, size)
	levels := copy(page.data, (*stored)[:v2.RepetitionLevelsByteLength+v2.DefinitionLevelsByteLength]) // never compressed
	return decompress(p.codec, page.data[levels:size:size], (*stored)[levels:])
}

func (p *pages) readStored(page *page, into *[]byte) error {
	*into = resize(*into, int(page.header.CompressedPageSize))
	if err := p.readAt(*into, page.offset); err != nil {
		return err
	}
	if sum := uint32(page.header.CRC); sum != 0 && sum != crc32.ChecksumIEEE(*into) {
		return errors.New("a page does not match its checksum")
	}
	return nil
}
