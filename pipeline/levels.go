package pipeline

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unsafe"

	"golang.org/x/text/unicode/norm"

	"github.com/knnpipe/knnpipe/pipeline/arrays"
	"github.com/knnpipe/knnpipe/pipeline/bulk"
	"github.com/knnpipe/knnpipe/pipeline/cells"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/numeral"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
	"github.com/knnpipe/knnpipe/pipeline/spelling"
)

// Levels is a column as codes for its different values.
type Levels struct {
	// Codes holds an index into Names for each row, or -1 where the value is missing.
	Codes []int32
	// Names are the values in one spelling each, so that 1 and 1.0 are the same.
	Names []string
	// First is the position at which each name first appears.
	First []int
}

// Levels numbers the column's different values in order of appearance.
func (c Column) Levels() Levels { return c.stored().levels() }

// storedValues numbers some rows' values as they are stored, in order of appearance. Value i is at
// values[at[i]], and first appears at position first[i] of codes, which has -1 for a null.
type storedValues struct {
	values           Column
	at, codes, first []int
	repeats          bool // equal values may have different codes
}

func (c Column) stored() storedValues {
	if c.Data.NullN() == 0 && c.mostlyDiffers() {
		positions := c.ownCodes()
		return storedValues{c, positions, positions, positions, true}
	}
	codes, first := arrays.Encode(c.Data)
	return storedValues{c, first, codes, first, false}
}

// mostlyDiffers reports whether a long column has next to no repeats in a sample.
func (c Column) mostlyDiffers() bool {
	const sampled = 1 << 13
	if c.Data.Len() < 8*sampled {
		return false
	}
	sample := c.Take(indices.Spaced(c.Data.Len(), sampled)).Data
	_, first := arrays.Encode(sample)
	return len(first) > (sampled-sample.NullN())*99/100
}

// ownCodes returns each row's position, or -1 for a null.
func (c Column) ownCodes() []int {
	codes := indices.Range(c.Data.Len())
	for i := 0; i < len(codes) && c.Data.NullN() > 0; i++ {
		if c.Data.IsNull(i) {
			codes[i] = -1
		}
	}
	return codes
}

// levels merges the stored values that people mean as one. Spelling a value is slow, so it is done once for each.
func (s storedValues) levels() Levels {
	names, first, codes := bulk.Make[string](len(s.at)), s.first, s.codes
	var respelled atomic.Bool
	parallel.Ranges(len(names), 1<<14, func(lo, hi int) {
		for stored := lo; stored < hi; stored++ {
			text := s.values.Text(s.at[stored])
			if names[stored] = levelName(text, s.values.Notation); names[stored] != text || text == "" {
				respelled.Store(true)
			}
		}
	})
	var merged []int
	if s.repeats || respelled.Load() || !arrays.IsText(s.values.Data.DataType()) {
		var kept []int
		merged, kept = arrays.EncodeTexts(names)
		for i, at := range kept {
			names[i] = names[at]
		}
		clear(names[len(kept):])
		names, first = names[:len(kept):len(kept)], indices.Take(first, kept)
	}
	levels := Levels{Codes: bulk.Make[int32](len(codes)), Names: copyTexts(names), First: first}
	for i, code := range codes {
		if code >= 0 && merged != nil {
			code = merged[code]
		}
		levels.Codes[i] = int32(code)
	}
	return levels
}

// copyTexts moves texts into one allocation of their own, so that they do not hold on to a column's buffer.
func copyTexts(texts []string) []string {
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	rest := bulk.Make[byte](size)
	for i, text := range texts {
		texts[i], rest = unsafe.String(unsafe.SliceData(rest), len(text)), rest[copy(rest, text):]
	}
	return texts
}

func levelName(text string, notation numeral.Notation) string {
	if _, isNumber := notation.Parse(text); isNumber {
		text = notation.Plain(text)
	}
	return canonical(text)
}

// canonical gives one spelling to text that people mean as one value: 1 and 1.0, True and TRUE,
// an é of one character or of two, a date and its midnight.
func canonical(text string) string {
	text = norm.NFC.String(strings.TrimSpace(text))
	if truth, ok := cells.ParseBool(text); ok {
		return strconv.FormatBool(truth)
	}
	if whole, ok := strings.CutSuffix(strings.TrimRight(text, "0"), "."); ok && !strings.HasSuffix(text, ".") {
		if _, err := strconv.ParseInt(whole, 10, 64); err == nil {
			text = whole
		}
	}
	if day, clock := text[:min(len(text), 10)], text[min(len(text), 11):]; clock == "00:00:00" || clock == "00:00:00Z" {
		return day
	}
	if text == "-0" {
		return "0"
	}
	return text
}

// Counts returns the number of rows at each level.
func (l Levels) Counts() []int {
	counts := make([]int, len(l.Names))
	for _, code := range l.Codes {
		if code >= 0 {
			counts[code]++
		}
	}
	return counts
}

// comparer returns the sort order of codes: numbers as numbers, and before text.
func (l Levels) comparer() func(a, b int) int {
	numbers := make([]*big.Float, len(l.Names)) // float64 would merge large whole numbers
	for code, name := range l.Names {
		if _, ok := numeral.Parse(name); ok {
			numbers[code], _, _ = big.ParseFloat(name, 10, 256, big.ToNearestEven)
		}
	}
	return func(a, b int) int {
		switch x, y := numbers[a], numbers[b]; {
		case x != nil && y != nil:
			return cmp.Or(x.Cmp(y), strings.Compare(l.Names[a], l.Names[b]))
		case x != nil:
			return -1
		case y != nil:
			return 1
		}
		return strings.Compare(l.Names[a], l.Names[b])
	}
}

// MostCommon returns the codes of up to n levels with the most rows. Equals come in their sort order.
func (l Levels) MostCommon(n int) (codes []int) {
	counts, compare := l.Counts(), l.comparer()
	for code, count := range counts {
		at := len(codes)
		for at > 0 && (count > counts[codes[at-1]] || count == counts[codes[at-1]] && compare(code, codes[at-1]) < 0) {
			at--
		}
		if at < n {
			codes = slices.Insert(codes[:min(len(codes), n-1)], at, code)
		}
	}
	return codes
}

// Sorted renumbers the levels in their sort order: numbers as numbers, and before text.
func (l Levels) Sorted() Levels {
	order := indices.Range(len(l.Names))
	slices.SortFunc(order, l.comparer())
	rank := make([]int32, len(order))
	for at, code := range order {
		rank[code] = int32(at)
	}
	sorted := Levels{Codes: bulk.Make[int32](len(l.Codes)), Names: indices.Take(l.Names, order)}
	if l.First != nil {
		sorted.First = indices.Take(l.First, order)
	}
	for i, code := range l.Codes {
		if sorted.Codes[i] = code; code >= 0 {
			sorted.Codes[i] = rank[code]
		}
	}
	return sorted
}

// MostCategories is the number of different values past which text is ids or free text.
const MostCategories = 10_000

// Merged returns the levels with each value's spellings, such as Male and male, as one: the most frequent or, of
// equals, the one that sorts first. It uses up the codes.
func (l Levels) Merged() Levels {
	if len(l.Names) > MostCategories {
		return l
	}
	groups := spelling.Groups(l.Names)
	if slices.Equal(groups, indices.Range(len(groups))) {
		return l
	}
	counts, renumbered := l.Counts(), make([]int32, len(groups))
	var chosen []int
	for code, first := range groups {
		if renumbered[code] = renumbered[first]; first == code {
			renumbered[code], chosen = int32(len(chosen)), append(chosen, code)
		}
		if best := &chosen[renumbered[code]]; cmp.Or(counts[code]-counts[*best], cmp.Compare(l.Names[*best], l.Names[code])) > 0 {
			*best = code
		}
	}
	for i, code := range l.Codes {
		if code >= 0 {
			l.Codes[i] = renumbered[code]
		}
	}
	return Levels{l.Codes, indices.Take(l.Names, chosen), indices.Take(l.First, chosen)}
}
