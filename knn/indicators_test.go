package knn

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
	"github.com/knnpipe/knnpipe/knn/internal/scan"
	"github.com/knnpipe/knnpipe/knn/internal/search"
)

func TestChebyshevOnIndicatorsVotesAsAScanDoes(t *testing.T) {
	const rows, classes, k = 400, 3, 4
	r := rand.New(rand.NewPCG(5, 6))
	reference, labels, targets := draw(r, shapes["indicators"], rows, 14), make([]int32, rows), make([]float64, rows)
	for row := range rows {
		labels[row], targets[row] = r.Int32N(classes), r.NormFloat64()
	}
	var votes [2][]outcome
	var components [2][]int32
	for i, plan := range [][]search.Builder{methods, {scan.Build}} {
		ix, err := newIndex(t.Context(), reference, Options{Distance: Chebyshev}, kernel.Available()[0], plan)
		if err != nil || strings.Contains(ix.Method(), "indicator") != (i == 0) {
			t.Fatal(ix.Method(), err)
		}
		found, err := ix.SearchSelf(t.Context(), 0, rows, k)
		if err != nil {
			t.Fatal(err)
		}
		voter, regressor := NewClassifier(labels, classes, true).Voter(), NewRegressor(targets)
		for row := range rows {
			o := outcome{Vote: voter.Vote(found, row, k, Weights(row%2)), prediction: regressor.Predict(found, row, k, Weights(row%2))}
			voter.Shares(o.shares[:classes])
			votes[i] = append(votes[i], o)
		}
		if components[i], err = ix.Components(t.Context(), 1); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(votes[0], votes[1]) || !slices.Equal(components[0], components[1]) {
		t.Error("the votes or the components differ")
	}
}
