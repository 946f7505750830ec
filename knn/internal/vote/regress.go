package vote

import (
	"math"

	"github.com/knnpipe/knnpipe/knn/internal/result"
)

// Regressor holds the target values of the reference rows. It is safe for concurrent use.
type Regressor struct {
	targets []float64
	scale   float64 // a power of two that keeps sums of targets finite
}

// NewRegressor takes each reference row's finite target, by row number.
func NewRegressor(targets []float64) *Regressor {
	for _, target := range targets {
		if math.Abs(target) > 0x1p960 {
			return &Regressor{targets: targets, scale: 0x1p-64}
		}
	}
	return &Regressor{targets: targets, scale: 1}
}

// Predict is ValueVoter.Predict for one k.
func (g *Regressor) Predict(r *result.Result, query, k int, w Weights) float64 {
	return g.Voter().Predict(r, query, k, w)
}

// Voter returns the scratch space that one goroutine needs to predict at many k.
func (g *Regressor) Voter() *ValueVoter { return &ValueVoter{regressor: g} }

// ValueVoter makes predictions, one at a time. Those for one query with rising k build on each other.
type ValueVoter struct {
	regressor *Regressor

	cursor
	closer, tied weighted
}

// weighted adds up some rows. The arrays are indexed by Weights.
type weighted struct {
	sum, weight [2]float64
	rows        int
}

// Predict returns the weighted mean target of the k nearest rows of a query, or NaN if it has no
// neighbours. k is at most the k searched.
func (v *ValueVoter) Predict(r *result.Result, query, k int, w Weights) float64 {
	if v.moveTo(r, query, k) {
		v.closer, v.tied = weighted{}, weighted{}
	}
	if kth := v.neighbors.Kth(v.closerHits, k-v.closer.rows); kth != v.kth {
		v.sumThrough(kth)
	}
	closer, tied := &v.closer, &v.tied
	share := min(1, float64(k-closer.rows)/float64(tied.rows))
	return (closer.sum[w] + float64(share*tied.sum[w])) / (closer.weight[w] + float64(share*tied.weight[w])) / v.regressor.scale
}

// sumThrough brings the sums up to a new k-th distance.
func (v *ValueVoter) sumThrough(kth float64) {
	v.kth, v.tied = kth, weighted{}
	n := &v.neighbors
	for at := v.closerHits; at < len(n.Hits) && n.Hits[at].Distance <= result.TiedWith(kth); {
		distance, part := n.Hits[at].Distance, &v.tied
		end := n.Through(at+1, distance)
		if closerThan(distance, kth) {
			part, v.closerHits = &v.closer, end
		}
		sum, rows := v.regressor.sumLevel(n, n.Hits[at:end])
		for w, weight := range [2]float64{Uniform: 1, InverseDistance: InverseDistance.at(distance, v.nearest)} {
			part.sum[w] += float64(weight * sum)
			part.weight[w] += float64(weight * float64(rows))
		}
		part.rows, at = part.rows+rows, end
	}
}

func (g *Regressor) target(row int64) float64 { return float64(g.targets[row] * g.scale) }

// sumLevel adds up the targets of rows at one distance. It rounds once, so that the sum does not
// depend on how they were ordered or grouped.
func (g *Regressor) sumLevel(n *result.Neighborhood, hits []result.Hit) (total float64, rows int) {
	if len(hits) == 1 && hits[0].ID >= 0 && hits[0].ID != n.Self {
		return g.target(hits[0].ID), 1
	}
	sum := make(exactSum, 0, 8)
	for _, h := range hits {
		size := n.Size(h)
		rows += size
		if h.ID < 0 {
			members := n.Groups[^h.ID]
			sum = g.addGroup(sum, members)
			if size < members.Size() {
				sum = sum.add(-g.target(n.Self))
			}
		} else if size > 0 {
			sum = sum.add(g.target(h.ID))
		}
	}
	return sum.rounded(), rows
}

func (g *Regressor) addGroup(sum exactSum, members *result.Group) exactSum {
	whole, without := members.Parts()
	for _, row := range without {
		sum = sum.add(-g.target(members.First + int64(row)))
	}
	if whole.Size() <= result.SmallGroup {
		return g.addRows(sum, whole)
	}
	for _, part := range result.Summary(whole, g, func() exactSum { return g.addRows(nil, whole) }) {
		sum = sum.add(part)
	}
	return sum
}

func (g *Regressor) addRows(sum exactSum, members *result.Group) exactSum {
	for row := range members.All {
		sum = sum.add(g.target(row))
	}
	return sum
}

// exactSum is a sum without rounding: parts of rising size whose bits do not overlap (Shewchuk, 1997).
type exactSum []float64

func (s exactSum) add(x float64) exactSum {
	kept := s[:0]
	for _, part := range s {
		var lost float64
		if x, lost = twoSum(x, part); lost != 0 {
			kept = append(kept, lost)
		}
	}
	return append(kept, x)
}

// rounded returns the float64 nearest to the sum.
func (s exactSum) rounded() float64 {
	var sum, lost float64
	i := len(s) - 1
	for ; i >= 0 && lost == 0; i-- {
		sum, lost = twoSum(sum, s[i])
	}
	// If that rounding was from exactly halfway, the smaller parts decide it.
	if i >= 0 && (lost < 0) == (s[i] < 0) {
		if other := sum + (lost + lost); other-sum == lost+lost {
			return other
		}
	}
	return sum
}

// twoSum returns a+b and what rounding it lost.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}
