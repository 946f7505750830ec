package pipeline

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/xrash/smetrics"
	"golang.org/x/text/unicode/norm"

	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// Finder looks columns up by name: exactly or else, where only one fits, whatever the case or padding.
type Finder struct {
	source       string
	names        []string
	exact, loose map[string][]int
}

// NewFinder returns a finder for the columns of the named source.
func NewFinder(source string, names []string) *Finder {
	f := &Finder{source, names, map[string][]int{}, map[string][]int{}}
	for i, name := range names {
		f.exact[name] = append(f.exact[name], i)
		f.loose[loosely(name)] = append(f.loose[loosely(name)], i)
	}
	return f
}

func loosely(name string) string { return strings.ToLower(norm.NFC.String(strings.TrimSpace(name))) }

// SameName reports whether two names differ in no more than case and padding.
func SameName(a, b string) bool { return loosely(a) == loosely(b) }

func (f *Finder) candidates(name string) []int {
	if found := f.exact[name]; found != nil {
		return found
	}
	return f.loose[loosely(name)]
}

// Has reports whether any column goes by the name.
func (f *Finder) Has(name string) bool { return f.candidates(name) != nil }

// Find returns the position of the one column that goes by the name.
func (f *Finder) Find(name string) (int, error) {
	found := f.candidates(name)
	switch len(found) {
	case 0:
		return 0, fault.Usage.Errorf("%s has no column %q; %s", f.source, name, Suggest(name, f.names))
	case 1:
		return found[0], nil
	}
	return 0, fault.Data.Errorf("%s: the name %q fits %d columns (%s); spell it exactly, or rename one",
		f.source, name, len(found), List(Pick(f.names, found)))
}

// Match returns the positions of the columns that the names or glob patterns stand for.
func (f *Finder) Match(patterns []string) ([]int, error) {
	var matched []int
	for _, pattern := range patterns {
		found := f.glob(pattern)
		if found == nil {
			position, err := f.Find(pattern)
			if err != nil {
				return nil, err
			}
			found = []int{position}
		}
		matched = append(matched, found...)
	}
	return matched, nil
}

func (f *Finder) glob(pattern string) []int {
	if f.Has(pattern) {
		return nil
	}
	flat := strings.NewReplacer("/", "\x00").Replace // a slash in a column's name separates nothing
	for _, spell := range []func(string) string{flat, func(s string) string { return flat(loosely(s)) }} {
		found := Positions(len(f.names), func(i int) bool {
			matches, _ := path.Match(spell(pattern), spell(f.names[i])) // a malformed pattern matches nothing
			return matches
		})
		if found != nil {
			return found
		}
	}
	return nil
}

// Column returns the named column, as an Arrow array even if it is packed.
func (t *Table) Column(name string) (Column, error) {
	position, err := NewFinder("the input", t.Names()).Find(name)
	if err != nil {
		return Column{}, err
	}
	c := t.Columns[position]
	if c.Data != nil {
		return c, nil
	}
	first := 0
	for _, before := range t.Columns[:position] {
		if before.Data == nil {
			first += before.Width()
		}
	}
	cols := Positions(t.Matrix.Cols, func(col int) bool { return col >= first && col < first+c.Width() })
	return (&Table{Columns: []Column{c}, Matrix: t.Matrix.Select(cols)}).Unpack().Columns[0], nil
}

// FreeName returns name, with underscores added until no column of the table goes by it.
func (t *Table) FreeName(name string) string {
	for finder := NewFinder("", t.Names()); finder.Has(name); {
		name += "_"
	}
	return name
}

// Suggest words the help for a mistyped name: the closest choice or, if none is close, the choices.
func Suggest(typed string, choices []string) string {
	closest, best := "", 0.8
	for _, choice := range choices {
		if score := smetrics.JaroWinkler(loosely(typed), loosely(choice), 0.7, 4); score > best {
			closest, best = choice, score
		}
	}
	if closest != "" {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return "choose from " + List(choices)
}

// List quotes names for a message, and counts those past the first dozen.
func List(names []string) string {
	const most = 12
	quoted := slices.Clone(names[:min(len(names), most)])
	for i, name := range quoted {
		quoted[i] = strconv.Quote(name)
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}

// Count spells a number with its noun: 1 row, 2 rows.
func Count(n int, noun string) string {
	return fmt.Sprint(n, " ", english.PluralWord(n, noun, ""))
}

// OneOf returns an error unless an option's value is one of the choices.
func OneOf(option, value string, choices ...string) error {
	switch {
	case slices.Contains(choices, value):
		return nil
	case value == "":
		return fault.Usage.Errorf("%s is needed; choose from %s", option, List(choices))
	}
	return fault.Usage.Errorf("%s cannot be %q; %s", option, value, Suggest(value, choices))
}
