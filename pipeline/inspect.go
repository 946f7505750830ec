package pipeline

import (
	"cmp"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/knnpipe/knnpipe/pipeline/dates"
	"github.com/knnpipe/knnpipe/pipeline/identifiers"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/lookup"
	"github.com/knnpipe/knnpipe/pipeline/numeral"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// FindCategories returns the table with the Category role on each feature that holds text, and the Date role too
// if that is dates. A column that holds mostly numbers stays numeric, and a word in it is an error.
func (t *Table) FindCategories() (*Table, error) {
	found := t.Clone()
	var stray error
	for i, c := range t.Columns {
		if !c.Role.IsNumber() || Numeric(c.Data.DataType()) {
			continue
		}
		if id := c.Data.DataType().ID(); id == arrow.DATE32 || id == arrow.TIMESTAMP {
			found.Columns[i].Role |= Category | Date
			continue
		}
		if words, numbers := countWords(c); words > numbers {
			found.Columns[i].Role |= Category
			if order, areDates := recognizeDates(c); areDates {
				found.Columns[i].Role |= Date
				found.Columns[i].Notation.DateOrder = cmp.Or(c.Notation.DateOrder, order)
			}
		} else if words > 0 && stray == nil {
			_, stray = t.Numbers(c)
		}
	}
	return found, stray
}

// countWords counts cells until words are sure to be the majority.
func countWords(c Column) (int, int) {
	var allWords, allNumbers atomic.Int64
	n := c.Data.Len()
	parallel.Ranges(n, 1<<13, func(lo, hi int) {
		if allWords.Load() > int64(n/2) {
			return
		}
		var words, numbers int64
		for i := lo; i < hi; i++ {
			text := c.Text(i)
			if numeral.IsWord(text) {
				words++
			} else if _, ok := c.Notation.Parse(text); ok {
				numbers++
			} else if _, ok := numeral.Parse(text); ok {
				numbers++
			} else if strings.TrimSpace(text) != "" {
				words++
			}
		}
		allWords.Add(words)
		allNumbers.Add(numbers)
	})
	return int(allWords.Load()), int(allNumbers.Load())
}

// recognizeDates judges a sample of the rows, and reads the rest only for an order that the sample leaves open.
func recognizeDates(c Column) (order string, areDates bool) {
	const sampled = 1 << 14
	sample := c.Take(indices.Spaced(c.Data.Len(), sampled)).Levels().Names
	if len(sample) == 0 {
		sample = c.Levels().Names
	}
	areDates, needsOrder := dates.Recognize(sample)
	if areDates && needsOrder {
		if order, _ = dates.OrderOf(sample); order == "" {
			order, _ = dates.OrderOf(c.Levels().Names)
		}
	}
	return order, areDates
}

// withDefaultRoles gives a table that has no roles those that a command with no column flags would.
func (t *Table) withDefaultRoles() (*Table, error) {
	if len(t.With(^Role(0))) == 0 {
		t = t.Clone()
		for i, c := range t.Columns {
			t.Columns[i].Role = DefaultRole(c.Name)
		}
		for i, c := range t.Columns {
			judged := identifiers.Column{Name: c.Name, Data: c.Data, Notation: c.Notation}
			if (i == 0 && judged.CountsRows() || judged.IsID()) && len(t.With(Feature)) > 1 {
				t.Columns[i].Role = Index
			}
		}
	}
	return t.FindCategories()
}

// DefaultRole returns the role of an input's column of which the user has said nothing.
func DefaultRole(name string) Role {
	if lookup.SameName(name, "id") {
		return Index
	}
	return Feature
}
