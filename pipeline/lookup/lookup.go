// Package lookup finds columns by the names and patterns that people type.
package lookup

import (
	"path"
	"slices"
	"strings"

	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/wording"
)

// Finder looks columns up by name: exactly or else, where only one fits, whatever the case or padding.
type Finder struct {
	source string
	names  []string
	loose  map[string][]int // by folded name
}

// NewFinder returns a finder for the columns of the named source.
func NewFinder(source string, names []string) *Finder {
	f := &Finder{source, names, make(map[string][]int, len(names))}
	positions := indices.Range(len(names))
	for i, name := range names {
		folded := wording.Fold(name)
		if earlier := f.loose[folded]; earlier == nil {
			f.loose[folded] = positions[i : i+1 : i+1]
		} else {
			f.loose[folded] = append(earlier, i)
		}
	}
	return f
}

// SameName reports whether two names differ in no more than case and padding.
func SameName(a, b string) bool { return wording.Fold(a) == wording.Fold(b) }

func (f *Finder) candidates(name string) []int {
	found := f.loose[wording.Fold(name)]
	if len(found) > 1 {
		if exact := slices.DeleteFunc(slices.Clone(found), func(i int) bool { return f.names[i] != name }); len(exact) > 0 {
			return exact
		}
	}
	return found
}

// Has reports whether any column goes by the name.
func (f *Finder) Has(name string) bool { return f.candidates(name) != nil }

// Find returns the position of the one column that goes by the name.
func (f *Finder) Find(name string) (int, error) {
	found := f.candidates(name)
	switch len(found) {
	case 0:
		return 0, fault.Usage.Errorf("%s has no column %q; %s", f.source, name, wording.Suggest(name, f.names))
	case 1:
		return found[0], nil
	}
	return 0, fault.Data.Errorf("%s: the name %q fits %d columns (%s); spell it exactly, or rename one",
		f.source, name, len(found), wording.List(indices.Take(f.names, found)))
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
	for _, spell := range []func(string) string{flat, func(s string) string { return flat(wording.Fold(s)) }} {
		found := indices.Where(len(f.names), func(i int) bool {
			matches, _ := path.Match(spell(pattern), spell(f.names[i])) // a malformed pattern matches nothing
			return matches
		})
		if found != nil {
			return found
		}
	}
	return nil
}

// FreeName returns name, with underscores added until no column goes by it.
func (f *Finder) FreeName(name string) string {
	for f.Has(name) {
		name += "_"
	}
	return name
}
