package parquet

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/rle"

	"github.com/knnpipe/knnpipe/io/internal/columns"
)

// pageBytes is the size that pages are cut to, before compression. It keeps one in a core's cache.
const pageBytes = 256 << 10

// encodedPage is some rows of a column on their way out. Its buffer serves one row group after another.
type encodedPage struct {
	column int
	rows   arrow.Array
	// levels and size count the page's levels, and its bytes before compression.
	levels, size int
	compressed   []byte
}

// pageEnd returns where to end a page that starts at row lo.
func pageEnd(a arrow.Array, lo int) int {
	rows := min(a.Len()-lo, pageBytes/columns.Width(a.DataType()))
	if columns.IsText(a.DataType()) {
		offsets, _ := columns.Text(a)
		rows = sort.Search(rows, func(i int) bool { return offsets[lo+i]-offsets[lo] >= pageBytes })
	}
	return lo + max(rows, 1)
}

func (p *encodedPage) encode(t storedType) error {
	plain, levels := scratch.Get().(*[]byte), scratch.Get().(*[]byte)
	defer scratch.Put(plain)
	defer scratch.Put(levels)
	values, data := p.rows, (*plain)[:0]
	var err error
	if list, ok := values.(*array.FixedSizeList); ok {
		values, data, err = p.appendListLevels(data, list, levels)
	} else {
		p.levels = values.Len()
		data, err = appendLevels(data, definitions(values, 1, levels), 1)
	}
	if err != nil {
		return err
	}
	*plain = t.plain(data, values)
	p.size, p.rows = len(*plain), nil
	p.compressed = s2.EncodeSnappy(resize(p.compressed, s2.MaxEncodedLen(p.size)), *plain)
	return nil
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
func (p *encodedPage) appendListLevels(dst []byte, list *array.FixedSizeList, buffer *[]byte) (elements arrow.Array, _ []byte, err error) {
	const nullList, present = 0, 3
	size := columns.ListSize(list.DataType())
	elements = columns.Elements(list)
	defined := definitions(elements, present, buffer)
	shape := slices.Repeat([]byte{1}, size)
	shape[0] = 0
	repeated := make([]byte, 0, len(defined))
	var kept []int
	for row := range list.Len() {
		if list.IsNull(row) { // it has a single level
			defined[len(repeated)] = nullList
			repeated = append(repeated, 0)
			continue
		}
		if list.NullN() > 0 {
			copy(defined[len(repeated):], defined[row*size:][:size])
			kept = append(kept, row*size)
		}
		repeated = append(repeated, shape...)
	}
	if list.NullN() > 0 {
		if elements, err = columns.TakeRuns(elements, kept, size); err != nil {
			return nil, nil, err
		}
		elements = elements.(*array.FixedSizeList).ListValues()
	}
	p.levels = len(repeated)
	if dst, err = appendLevels(dst, repeated, 1); err == nil {
		dst, err = appendLevels(dst, defined[:p.levels], 2)
	}
	return elements, dst, err
}

func appendLevels(dst, levels []byte, width int) ([]byte, error) {
	encoded, err := (&rle.Encoding{BitWidth: width}).EncodeLevels(nil, levels)
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(encoded))), encoded...), err
}
