// Package vote turns the neighbours of a query into a class or a number.
package vote

import (
	"fmt"
	"strings"

	"github.com/knnpipe/knnpipe/knn/internal/result"
)

// Weights says how much each neighbour's vote counts.
type Weights uint8

const (
	// Uniform gives each neighbour one vote.
	Uniform Weights = iota
	// InverseDistance divides each vote by its distance. If some voters are at distance 0, only they vote.
	InverseDistance
)

var weightsNames = [...]string{Uniform: "uniform", InverseDistance: "distance"}

// ParseWeights reads what String writes: uniform or distance.
func ParseWeights(text string) (Weights, error) {
	for w, name := range weightsNames {
		if strings.EqualFold(strings.TrimSpace(text), name) {
			return Weights(w), nil
		}
	}
	return Uniform, fmt.Errorf("unknown weights %q: use uniform or distance", text)
}

func (w Weights) String() string { return weightsNames[w] }

// at returns the weight of a voter relative to the nearest one, which cannot overflow.
func (w Weights) at(distance, nearest float64) float64 {
	if w == Uniform || distance <= nearest {
		return 1
	}
	return nearest / distance
}

// closerThan reports whether a voter has a whole vote, as opposed to a share of the last ones.
func closerThan(distance, kth float64) bool { return distance < kth*(1-result.Tie) }

// cursor is how far a voter has counted one query's neighbours.
type cursor struct {
	result       *result.Result
	query, k     int
	neighbors    result.Neighborhood
	nearest, kth float64
	closerHits   int // the hits before this one have whole votes
}

// moveTo reports whether the count has to start again. It panics on a k that the result cannot answer exactly.
func (c *cursor) moveTo(r *result.Result, query, k int) (restarted bool) {
	if k < 1 || k > r.K() {
		panic(fmt.Sprintf("knn: a vote of %d neighbours from a search for %d", k, r.K()))
	}
	if restarted = r != c.result || query != c.query || k < c.k; restarted {
		*c = cursor{result: r, query: query, neighbors: result.Of(r, query), nearest: r.Nearest(query), kth: -1}
	}
	c.k = k
	return restarted
}
