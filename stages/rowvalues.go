package stages

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/indices"
	"github.com/knnpipe/knnpipe/pipeline/matrix"
	"github.com/knnpipe/knnpipe/pipeline/parallel"
)

// incompleteRows returns a test of whether a row lacks a feature or its label.
func incompleteRows(d *pipeline.Dataset) (func(int) bool, error) {
	numbers, err := d.Features()
	if err != nil {
		return nil, err
	}
	flags, codes := numbers.Incomplete(), valueCodes(d)
	return func(i int) bool {
		return flags != nil && flags[i] || slices.ContainsFunc(codes, func(codes []int32) bool { return codes[i] < 0 })
	}, nil
}

// repeatedRows returns a test of whether a row has the features and label of one that it was asked about before.
func repeatedRows(d *pipeline.Dataset) (func(int) bool, error) {
	numbers, err := d.Features()
	if err != nil {
		return nil, err
	}
	// Numbering a text that differs in most rows is slow, so it is done only for those that their numbers do not tell apart.
	manyTexts := slices.ContainsFunc(d.With(pipeline.Category), func(f pipeline.Field) bool { return f.Distinct() > d.Len()/2 })
	if manyTexts {
		if alike, few := rowsWithEqualNumbers(numbers, d.Len()/4); few {
			repeats, places := repeatsAmong(d.Take(alike), numbers.Take(alike)), make([]int32, d.Len())
			for place, position := range alike {
				places[position] = int32(place + 1)
			}
			return func(i int) bool { return places[i] > 0 && repeats(int(places[i]-1)) }, nil
		}
	}
	return repeatsAmong(d, numbers), nil
}

// rowsWithEqualNumbers returns the rows that equal another, unless more than most equal an earlier one.
func rowsWithEqualNumbers(numbers *matrix.Matrix, most int) (positions []int, few bool) {
	firstEqual, alike := numbers.FirstEqual(), make([]bool, numbers.Rows)
	for i := 0; i < numbers.Rows && most >= 0; i++ {
		if first := firstEqual(i); first != i {
			alike[first], alike[i], most = true, true, most-1
		}
	}
	return indices.Where(len(alike), func(i int) bool { return alike[i] }), most >= 0
}

func repeatsAmong(d *pipeline.Dataset, numbers *matrix.Matrix) func(int) bool {
	codes := valueCodes(d)
	for _, f := range d.With(pipeline.Restricting) { // they tell rows apart, and may be missing
		codes = append(codes, d.Levels(f).Codes)
	}
	firstEqual := numbers.FirstEqual(codes...)
	return func(i int) bool { return firstEqual(i) != i }
}

// valueCodes returns the codes of the categories and the label.
func valueCodes(d *pipeline.Dataset) [][]int32 {
	fields := d.With(pipeline.Category | pipeline.Label)
	codes := make([][]int32, len(fields))
	parallel.Ranges(len(fields), 1, func(at, _ int) { codes[at] = finiteCodes(d.Levels(fields[at]), fields[at]) })
	return codes
}

// finiteCodes returns the codes of a field's levels, in which an infinite number is missing too.
func finiteCodes(levels pipeline.Levels, f pipeline.Field) []int32 {
	if arrow.IsFloating(f.Type().ID()) {
		for i, code := range levels.Codes {
			if code >= 0 && strings.HasSuffix(levels.Names[code], "Inf") {
				levels.Codes[i] = -1
			}
		}
	}
	return levels.Codes
}
