package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"sort"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/knnpipe/knnpipe/io/internal/columns"
	"github.com/knnpipe/knnpipe/io/internal/ipc"
	"github.com/knnpipe/knnpipe/pipeline/arrays"
)

// pageBytes is the size that pages are cut to, before compression. It keeps one in a core's cache.
const pageBytes = 256 << 10

// encodedPage is some rows of a column on their way out. Its buffer serves one row group after another.
type encodedPage struct {
	column int
	row    int // its first, in the row group
	// pieces is nil in the page that holds the dictionary, which is nil if the column has none.
	pieces     []arrow.Array
	dictionary dictionary
	nulls      int
	// levels and size count the page's levels, and its bytes before compression.
	levels, size       int
	header, compressed []byte
	ready              bool  // to be written
	offset             int64 // in the file
}

func (p *encodedPage) writeTo(out *ipc.Output) error {
	p.offset = out.Tell()
	_, err := out.Write(p.header)
	if err == nil {
		_, err = out.Write(p.compressed)
	}
	return err
}

// cutPages divides the pieces of a column into those of each page. Where a page ends does not
// depend on where a piece does.
func cutPages(pieces []arrow.Array) (pages [][]arrow.Array) {
	room := 0
	for _, piece := range pieces {
		for lo := 0; lo < piece.Len(); {
			if room <= 0 {
				pages, room = append(pages, nil), pageBytes
			}
			hi := lo + sort.Search(piece.Len()-lo, func(rows int) bool { return columns.SizeOfRows(piece, lo, lo+rows) >= room })
			pages[len(pages)-1] = append(pages[len(pages)-1], array.NewSlice(piece, int64(lo), int64(hi)))
			room, lo = room-columns.SizeOfRows(piece, lo, hi), hi
		}
	}
	return pages
}

func (p *encodedPage) encode(t storedType) (err error) {
	plain := scratch.Get().(*[]byte)
	defer scratch.Put(plain)
	var header meta.PageHeader
	if p.pieces == nil {
		*plain, p.levels, p.nulls = p.dictionary.appendValues((*plain)[:0], t.physical.ByteSize()), 0, 0
		header.Type, header.DictionaryPageHeader = meta.DictionaryPage, thrift.Null[meta.DictionaryPageHeader]{
			Valid: true, V: meta.DictionaryPageHeader{NumValues: int32(p.dictionary.size()), Encoding: meta.Plain},
		}
	} else {
		if *plain, err = p.appendRows((*plain)[:0], t); err != nil {
			return err
		}
		header.Type, header.DataPageHeader = meta.DataPage, thrift.Null[meta.DataPageHeader]{Valid: true, V: meta.DataPageHeader{
			NumValues: int32(p.levels), Encoding: p.encoding(), DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE,
		}}
	}
	p.size = len(*plain)
	p.compressed = s2.EncodeSnappy(resize(p.compressed, s2.MaxEncodedLen(p.size)), *plain)
	// Arrow's page writer cannot add the checksum.
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(p.size), int32(len(p.compressed)), int32(crc32.ChecksumIEEE(p.compressed))
	p.header, err = thrift.Marshal(new(thrift.CompactProtocol), &header)
	return err
}

// encoding is that of the column's data pages.
func (p *encodedPage) encoding() meta.Encoding {
	if p.dictionary != nil {
		return meta.RLEDictionary
	}
	return meta.Plain
}

// appendRows appends the levels and the values of a data page.
func (p *encodedPage) appendRows(dst []byte, t storedType) ([]byte, error) {
	values, err := arrays.Concat(p.pieces)
	if err != nil {
		return nil, err
	}
	p.pieces, p.nulls = nil, values.NullN()
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	if list, ok := values.(array.ListLike); ok {
		values, dst, err = p.appendListLevels(dst, list, buffer)
	} else {
		p.levels = values.Len()
		dst, err = appendLevels(dst, definitions(values, 1, buffer), 1)
	}
	switch {
	case err != nil:
		return nil, err
	case p.dictionary != nil:
		return appendIndices(dst, p.dictionary, values, p.row, buffer), nil
	}
	return t.plain(dst, values), nil
}

// definitions returns a level for each value: present, or one less for a null.
func definitions(values arrow.Array, present byte, buffer *[]byte) []byte {
	*buffer = resize(*buffer, values.Len())
	if values.NullN() > 0 {
		repeat(*buffer, present-1)
	}
	for lo, hi := range presentRuns(values) {
		repeat((*buffer)[lo:hi], present)
	}
	return *buffer
}

// appendListLevels appends both kinds of level, and returns the elements of the lists that are not null.
func (p *encodedPage) appendListLevels(dst []byte, list array.ListLike, buffer *[]byte) (elements arrow.Array, _ []byte, err error) {
	const nullList, emptyList, present = 0, 1, 3
	elements = arrays.Elements(list)
	ofElements := definitions(elements, present, buffer)
	first, _ := list.ValueOffsets(0)
	room := elements.Len() + list.Len()
	defined, repeated := make([]byte, 0, room), bytes.Repeat([]byte{1}, room)
	var kept []int
	for row := range list.Len() {
		repeated[len(defined)] = 0
		switch start, end := list.ValueOffsets(row); {
		case list.IsNull(row):
			defined = append(defined, nullList)
		case start == end:
			defined = append(defined, emptyList)
		default:
			defined = append(defined, ofElements[start-first:end-first]...)
			for i := start; i < end && list.NullN() > 0; i++ {
				kept = append(kept, int(i-first))
			}
		}
	}
	if list.NullN() > 0 {
		if elements, err = arrays.Take(elements, kept); err != nil {
			return nil, nil, err
		}
	}
	p.levels = len(defined)
	if dst, err = appendLevels(dst, repeated[:p.levels], 1); err == nil {
		dst, err = appendLevels(dst, defined, 2)
	}
	return elements, dst, err
}

func appendLevels(dst, levels []byte, width int) ([]byte, error) {
	encoded, err := (&rle.Encoding{BitWidth: width}).EncodeLevels(nil, levels)
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(encoded))), encoded...), err
}
