package delimited

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// chunkCells is how many cells one goroutine encodes at a time.
const chunkCells = 32 << 10

type writer struct {
	out     io.Writer
	missing missingTokens
	// width is the number of fields in the header, once that is written.
	width  int
	chunks [][]byte
}

// NewWriter returns a writer of UTF-8 CSV with commas, a header and \n line ends. Text that a
// spreadsheet would run as a formula gets a leading apostrophe.
func NewWriter(out io.Writer) format.Writer {
	return &writer{out: out, missing: newMissingTokens(nil), chunks: make([][]byte, 4*runtime.GOMAXPROCS(0))}
}

// field is one column of the CSV.
type field struct {
	name   string
	encode encoder
}

func (w *writer) Write(table *pipeline.Table) error {
	var fields []field
	for _, c := range table.Columns {
		more, err := w.fieldsOf(c.Name, c.Data)
		if err != nil {
			return err
		}
		fields = append(fields, more...)
	}
	switch {
	case len(fields) == 0:
		return nil
	case w.width == 0:
		w.width = len(fields)
		if err := w.write(w.header(fields)); err != nil {
			return err
		}
	case w.width != len(fields):
		return fmt.Errorf("a table of %d columns cannot follow one of %d in a CSV file", len(fields), w.width)
	}
	return w.writeRows(fields, table.Columns[0].Data.Len())
}

// Close has nothing to add: CSV has no footer.
func (w *writer) Close() error { return nil }

func (w *writer) write(text []byte) error {
	_, err := w.out.Write(text)
	if err != nil && fault.KindOf(err) == fault.Bug {
		return fault.IO.Errorf("writing CSV: %w", err)
	}
	return err
}

func (w *writer) fieldsOf(name string, data arrow.Array) ([]field, error) {
	list, isList := data.(*array.FixedSizeList)
	if !isList {
		encode := w.encoderOf(data)
		if encode == nil {
			return nil, fault.Data.Errorf("column %q has type %s, which CSV cannot hold; write Parquet or Arrow instead", name, data.DataType())
		}
		return []field{{name, skippingNulls(data, encode)}}, nil
	}
	items, err := w.fieldsOf(name, list.ListValues())
	if err != nil {
		return nil, err
	}
	size, offset := int(list.DataType().(*arrow.FixedSizeListType).Len()), list.Offset()
	var fields []field
	for i := range size {
		for _, item := range items {
			fields = append(fields, field{
				fmt.Sprintf("%s[%d]%s", name, i, item.name[len(name):]),
				skippingNulls(list, func(out []byte, row int) []byte { return item.encode(out, (offset+row)*size+i) }),
			})
		}
	}
	return fields, nil
}

func (w *writer) header(fields []field) (out []byte) {
	for _, f := range fields {
		// Quotes keep a name from being read as a number or as the start of a comment.
		name := []byte(f.name)
		_, comment := afterCommentSign([]byte(f.name + ","))
		out = append(w.appendText(out, name, comment || cell{text: name, number: isNumber(name)}.isValue()), ',')
	}
	out[len(out)-1] = '\n'
	return out
}

func (w *writer) writeRows(fields []field, rows int) error {
	chunkRows := max(1, chunkCells/len(fields))
	for first := 0; first < rows; first += chunkRows * len(w.chunks) {
		chunks := w.chunks[:min(len(w.chunks), (rows-first+chunkRows-1)/chunkRows)]
		parallel.Ranges(len(chunks), 1, func(i, _ int) {
			from := first + i*chunkRows
			chunks[i] = appendRows(chunks[i][:0], fields, from, min(rows, from+chunkRows))
		})
		for _, chunk := range chunks {
			if err := w.write(chunk); err != nil {
				return err
			}
		}
	}
	return nil
}

func appendRows(out []byte, fields []field, from, to int) []byte {
	for row := from; row < to; row++ {
		start := len(out)
		for i := range fields {
			out = append(fields[i].encode(out, row), ',')
		}
		if out = out[:len(out)-1]; len(out)-start < len(fields) {
			out = append(out, `""`...) // a row of nulls alone would be passed over as empty
		}
		out = append(out, '\n')
	}
	return out
}

// appendText appends a cell of text, in quotes if asked or if it would not read back the same without.
func (w *writer) appendText(out, text []byte, quote bool) []byte {
	quote = quote || bytes.ContainsAny(text, usualSeparators+"\"\r\n") || len(trim(text)) < len(text) || w.missing.has(text, false) ||
		w.width == 1 && bytes.IndexByte(text, ' ') >= 0
	if quote {
		out = append(out, '"')
	}
	if isFormula(text) {
		out = append(out, '\'')
	}
	if !quote {
		return append(out, text...)
	}
	for part := range bytes.SplitAfterSeq(text, []byte{'"'}) {
		out = append(append(out, part...), '"')
	}
	return out
}

// isFormula says whether a spreadsheet might run text. It may ignore white space in front, and take
// full-width signs for the plain ones.
func isFormula(text []byte) bool {
	if len(text) == 0 || text[0] > '@' && text[0] < utf8.RuneSelf {
		return false
	}
	text = trim(bytes.TrimLeftFunc(text, func(c rune) bool { return c < ' ' || unicode.IsSpace(c) }))
	sign, size := utf8.DecodeRune(text)
	if size == len(text) || !strings.ContainsRune("=+-@＝＋－＠", sign) {
		return false
	}
	_, point := parseNumber(text, '.')
	_, comma := parseNumber(text, ',')
	return point == word && comma == word
}
