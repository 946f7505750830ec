package partition

import (
	"cmp"
	"slices"
)

// Folds returns each row's fold, from 0. By time, the earliest rows are in none, and get -1. There
// must be enough Units to leave no fold empty.
func (r Rows) Folds(folds int) []int {
	of := make([]int, len(r.class))
	switch {
	case r.ByTime():
		r.timeFolds(of, folds)
	case r.ByGroup():
		r.groupFolds(of, folds)
	default:
		r.classFolds(of, folds)
	}
	return of
}

// OneFoldEach returns folds of one row each or, where there are groups, of one group each.
func (r Rows) OneFoldEach() []int {
	if r.ByGroup() {
		return r.group
	}
	return Rows{}.order(len(r.class))
}

// classFolds sizes each class's part of a fold as dealing the rows out in turn would, and then
// gives each fold a run of that class's rows.
func (r Rows) classFolds(of []int, folds int) {
	dealt := 0
	for _, rows := range r.members(r.class) {
		turns := make([]int, len(rows))
		for i := range turns {
			turns[i] = (dealt + i) % folds
		}
		dealt += len(rows)
		slices.Sort(turns)
		for i, row := range rows {
			of[row] = turns[i]
		}
	}
}

// groupFolds puts each group, largest first, in the fold that has least of its classes so far.
func (r Rows) groupFolds(of []int, folds int) {
	groups, classes := r.groups(), r.members(r.class)
	slices.SortStableFunc(groups, func(a, b []int) int { return cmp.Compare(len(b), len(a)) })
	sizes, held := make([]int, folds), make([]map[int]int, folds)
	for fold := range held {
		held[fold] = map[int]int{}
	}
	for _, rows := range groups {
		best, least := 0, 0.0
		for fold := range folds {
			crowding := 0.0
			for _, row := range rows {
				crowding += float64(held[fold][r.class[row]]) / float64(len(classes[r.class[row]]))
			}
			if fold == 0 || crowding < least || crowding == least && sizes[fold] < sizes[best] {
				best, least = fold, crowding
			}
		}
		assign(of, rows, best)
		sizes[best] += len(rows)
		for _, row := range rows {
			held[best][r.class[row]]++
		}
	}
}

// timeFolds cuts the rows, in time order, into one more block than there are folds. Rows of one
// time stay together.
func (r Rows) timeFolds(of []int, folds int) {
	times := r.members(r.time)
	block, placed := 0, 0
	for i, rows := range times {
		full := placed*(folds+1) >= (block+1)*len(of)
		needed := len(times)-i <= folds-block
		if i > 0 && block < folds && (full || needed) {
			block++
		}
		assign(of, rows, block-1)
		placed += len(rows)
	}
}
