package score

import (
	"slices"
	"strconv"
	"sync"

	"github.com/knnpipe/knnpipe/knn"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/spelling"
)

// keys turns the columns of --within and --before into the numbers that the search compares.
type keys struct {
	// Keys are those of the reference rows.
	knn.Keys
	within []withinColumn
	before beforeColumn
}

// withinColumn is the values that the reference rows have in one column of --within.
type withinColumn struct {
	name    string
	matcher func() spelling.Matcher
	// numbers gives the code of each value, plus 1. It is nil unless the column has an integer type.
	numbers func() map[int]int32
	// groups numbers the pairs of a group by the earlier columns and a value of this one. The first column has none.
	groups map[[2]int32]int32
}

func newKeys(reference *pipeline.Dataset) (k keys, err error) {
	for _, f := range reference.With(pipeline.Restricting) {
		if f.Length > 0 {
			return k, fault.Usage.Errorf("--%s: column %q holds lists, which cannot be compared", f.Role, f.Name)
		}
	}
	for _, f := range reference.With(pipeline.Within) {
		c, codes := newWithinColumn(reference, f)
		if k.Within != nil {
			c.groups = map[[2]int32]int32{}
		}
		k.Within, k.within = c.subdivide(k.Within, codes, true), append(k.within, c)
	}
	if f, found := reference.First(pipeline.Before); found {
		k.before, k.Before, err = newBeforeColumn(reference, f)
	}
	return k, err
}

// newWithinColumn also returns the code of each row's value.
func newWithinColumn(reference *pipeline.Dataset, f pipeline.Field) (withinColumn, []int32) {
	c := withinColumn{name: f.Name}
	codes, numbers, whole := reference.WholeLevels(f)
	var names []string
	if whole {
		c.numbers = sync.OnceValue(func() map[int]int32 {
			known := make(map[int]int32, len(numbers))
			for code, number := range numbers {
				known[number] = int32(code) + 1
			}
			return known
		})
	} else {
		levels := reference.Levels(f).Merged()
		codes, names = levels.Codes, levels.Names
	}
	c.matcher = sync.OnceValue(func() spelling.Matcher {
		for _, number := range numbers {
			names = append(names, strconv.Itoa(number))
		}
		return spelling.NewMatcher(names)
	})
	return c, codes
}

// codesOf returns the code that the reference rows have for each query's value, or -1.
func (c withinColumn) codesOf(queries *pipeline.Dataset, f pipeline.Field) []int32 {
	codes, known, whole := queries.WholeLevels(f)
	if whole && c.numbers != nil {
		numbers := c.numbers()
		for code, number := range known {
			known[code] = int(numbers[number]) - 1
		}
	} else {
		levels := queries.Levels(f)
		codes, known = levels.Codes, c.matcher().Find(levels.Names)
	}
	for row, code := range codes {
		if code >= 0 {
			codes[row] = int32(known[code])
		}
	}
	return codes
}

// subdivide returns each row's group by the earlier columns and this one. It uses up the codes.
func (c withinColumn) subdivide(earlier, codes []int32, addsGroups bool) []int32 {
	for row, group := range earlier {
		pair := [2]int32{group, codes[row]}
		joint, known := c.groups[pair]
		if !known {
			if joint = -1; addsGroups && min(group, codes[row]) >= 0 {
				joint = int32(len(c.groups))
				c.groups[pair] = joint
			}
		}
		codes[row] = joint
	}
	return codes
}

// of returns the keys of queries, which have the reference rows' columns under the same names.
func (k keys) of(queries *pipeline.Dataset) (own knn.Keys, err error) {
	if k.Apart != nil { // other rows are in none of those groups
		own.Apart = slices.Repeat([]int32{NoGroup}, queries.Len())
	}
	fields := queries.With(pipeline.Within)
	for _, c := range k.within {
		f := fields[slices.IndexFunc(fields, func(f pipeline.Field) bool { return f.Name == c.name })]
		own.Within = c.subdivide(own.Within, c.codesOf(queries, f), false)
	}
	if k.Before != nil {
		own.Before, err = k.before.keysOf(queries)
	}
	return own, err
}
