// Package knn finds exact k-nearest neighbours and lets them vote.
//
// Wrap row-major numbers in a [Matrix], build an [Index] with [New], and call [Index.Search].
// The [Result] lists neighbours, and feeds a [Classifier] or a [Regressor].
//
// Distances are those of direct float64 differences. Two distances within a relative 1e-9 are
// equal, and all rows tied with the k-th nearest share its vote. Every answer has the same bits
// on every CPU, whatever the search method, thread count, batch size or slicing of the rows.
package knn

// tie is the relative gap within which two distances, or two vote totals, are equal.
const tie = 1e-9

// tiedWith returns the largest value that is equal to x.
func tiedWith(x float64) float64 { return x * (1 + tie) }
