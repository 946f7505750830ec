// Package kernel holds the inner loops of the search.
package kernel

import "math"

// MaxValue is the largest magnitude that Gather accepts.
const MaxValue = 1e150

// Norm is a way to measure a difference.
type Norm int

// The norms.
const (
	L2 Norm = iota
	L1
	LMax
)

// Source is row-major values, and how to scale them.
type Source struct {
	Float32       []float32
	Float64       []float64
	Shift, Spread []float64
	Cols          int
}

// Stride is the length of a point with cols values.
func Stride(cols int) int { return (cols + 3) &^ 3 }

// Set is the kernels for one kind of CPU.
type Set struct {
	Name      string
	Gather    func(points []float64, src *Source, rows []int32) bool
	Distances [3]func(out, query, points []float64)
}

// Length is the Euclidean length of a point.
func (*Set) Length(point []float64) (sum float64) {
	for _, x := range point {
		sum += float64(x * x)
	}
	return math.Sqrt(sum)
}

// Go is the plain kernels.
var Go = &Set{Name: "go", Gather: gather, Distances: [3]func(out, query, points []float64){
	distances(func(s, d float64) float64 { return s + float64(d*d) }),
	distances(func(s, d float64) float64 { return s + math.Abs(d) }),
	distances(func(s, d float64) float64 { return max(s, math.Abs(d)) }),
}}

func distances(add func(sum, difference float64) float64) func(out, query, points []float64) {
	return func(out, query, points []float64) {
		for i := range out {
			sum := 0.0
			for j, x := range query {
				sum = add(sum, x-points[i*len(query)+j])
			}
			out[i] = sum
		}
	}
}

func gather(points []float64, src *Source, rows []int32) bool {
	ok := true
	for i, row := range rows {
		point := points[i*Stride(src.Cols):][:src.Cols]
		for j := range point {
			if src.Float32 != nil {
				point[j] = float64(src.Float32[int(row)*src.Cols+j])
			} else {
				point[j] = src.Float64[int(row)*src.Cols+j]
			}
			if src.Shift != nil {
				point[j] = (point[j] - src.Shift[j]) / src.Spread[j]
			}
			ok = ok && math.Abs(point[j]) <= MaxValue
		}
	}
	return ok
}
