package partition

import (
	"cmp"
	"math"
	"slices"
)

// The sides of a hold-out. Neither is an earlier row of a group that is held out by time.
const (
	Neither = iota - 1
	Train
	Test
)

// HoldOut returns each row's side. It holds out the share rounded up, and more where that keeps a
// group or a time whole, but always leaves something to train on. There must be two Units.
func (r Rows) HoldOut(share float64) []int {
	n := len(r.class)
	// Without the allowance, 0.07 of 100 rows would round up to 8.
	size := min(n-1, max(1, int(math.Ceil(share*float64(n)*(1-1e-12)))))
	sides := make([]int, n)
	switch {
	case r.ByTime():
		holdOutLast(sides, r.members(r.time), size)
		r.setAsideHeldGroups(sides)
	case r.ByGroup():
		holdOutLast(sides, r.groups(), size)
	case r.shuffle && count(r.class) <= n-size:
		classes := r.members(r.class)
		for class, quota := range quotas(classes, size, n) {
			assign(sides, classes[class][:quota], Test)
		}
	default:
		assign(sides, r.order(n)[n-size:], Test)
	}
	return sides
}

func holdOutLast(sides []int, units [][]int, size int) {
	for i := len(units) - 1; i > 0 && size > 0; i-- {
		assign(sides, units[i], Test)
		size -= len(units[i])
	}
}

func (r Rows) setAsideHeldGroups(sides []int) {
	for _, rows := range r.members(r.group) {
		if slices.ContainsFunc(rows, func(row int) bool { return sides[row] == Test }) {
			assign(sides, slices.DeleteFunc(rows, func(row int) bool { return sides[row] == Test }), Neither)
		}
	}
}

// quotas shares size out among classes of n rows in all, by largest remainder. Each class keeps a
// row to train on.
func quotas(classes [][]int, size, n int) []int {
	quotas, byRemainder := make([]int, len(classes)), make([]int, len(classes))
	left := size
	for class, rows := range classes {
		quotas[class], byRemainder[class] = size*len(rows)/n, class
		left -= quotas[class]
	}
	slices.SortStableFunc(byRemainder, func(a, b int) int {
		return cmp.Compare(size*len(classes[b])%n, size*len(classes[a])%n)
	})
	for left > 0 {
		byRemainder = slices.DeleteFunc(byRemainder, func(class int) bool { return quotas[class] >= len(classes[class])-1 })
		for _, class := range byRemainder[:min(left, len(byRemainder))] {
			quotas[class]++
			left--
		}
	}
	return quotas
}
