package knn

import (
	"github.com/knnpipe/knnpipe/knn/internal/distance"
	"github.com/knnpipe/knnpipe/knn/internal/result"
	"github.com/knnpipe/knnpipe/knn/internal/vote"
)

// Distance says how far apart two rows are. It is comparable, and its zero value is Euclidean.
type Distance = distance.Distance

// The distances that take no parameter.
var (
	Euclidean = distance.Euclidean
	Manhattan = distance.Manhattan
	Chebyshev = distance.Chebyshev
	// Cosine is half the squared distance between rows of length 1. A row of zeros is at 1 from every row.
	Cosine = distance.Cosine
	// Haversine is kilometres on a sphere of radius 6371.0088, between rows of a latitude and a longitude in degrees.
	Haversine = distance.Haversine
	// Gower is the mean over the columns of the absolute difference, for a number, and of 0 or 1, for a category
	// (see Options.Levels). The caller scales each number by its range.
	Gower = distance.Gower
)

// Minkowski returns the p-th root of the sum of p-th powers of differences. New rejects p under 1.
func Minkowski(p float64) Distance { return distance.Minkowski(p) }

// ParseDistance reads what a Distance's String method writes, such as cosine or minkowski:3.
func ParseDistance(text string) (Distance, error) { return distance.Parse(text) }

// Result holds, for each query, its k nearest rows and all rows tied with the k-th, which is enough to
// answer any smaller k exactly. It is safe for concurrent use. See [result.Result.Neighbors].
type Result = result.Result

// Merge joins the results of the same queries against different slices of the reference rows
// (see Options.FirstRow) into the result of one search for k. Each part must have been searched
// for at least k. The result keeps no matrix or Index alive.
func Merge(k int, parts ...*Result) *Result { return result.Merge(k, parts...) }

// Take returns the result of some of r's queries as a search among only the given reference rows would have it, in which
// a row's number is its position among those. They count from 0, are ascending, and include every row that was found
// for those queries. It turns a self-search with folds as Keys.Apart into the search of one fold.
func Take(r *Result, queries, rows []int) *Result { return result.Take(r, queries, rows) }

type (
	// Classifier holds the classes of the reference rows. It is safe for concurrent use: each goroutine
	// gets a voter of its own from [vote.Classifier.Voter].
	Classifier = vote.Classifier
	// ClassVoter takes one vote at a time, with [vote.ClassVoter.Vote].
	ClassVoter = vote.ClassVoter
	// Vote is the outcome for one query: its Class, the Confidence in it, and whether it was Tied.
	Vote = vote.Vote
	// Regressor holds the targets of the reference rows, for [vote.Regressor.Predict]. It is safe for concurrent use.
	Regressor = vote.Regressor
	// ValueVoter predicts at many k for the cost of the largest. See [vote.Regressor.Voter].
	ValueVoter = vote.ValueVoter
	// Weights says how much each neighbour's vote counts.
	Weights = vote.Weights
)

const (
	// Uniform gives each neighbour one vote.
	Uniform = vote.Uniform
	// InverseDistance divides each vote by its distance. If some voters are at distance 0, only they vote.
	InverseDistance = vote.InverseDistance
)

// ParseWeights reads uniform or distance.
func ParseWeights(text string) (Weights, error) { return vote.ParseWeights(text) }

// NewClassifier takes each reference row's class, a code in [0, classes), by row number. The last
// resort in a tie is the lowest code. With balanced, each vote is divided by the size of its class,
// not counting a row that the query leaves out. The caller must not change labels afterwards.
func NewClassifier(labels []int32, classes int, balanced bool) *Classifier {
	return vote.NewClassifier(labels, classes, balanced)
}

// NewRegressor takes each reference row's finite target, by row number.
// The caller must not change targets afterwards.
func NewRegressor(targets []float64) *Regressor { return vote.NewRegressor(targets) }
