package knn

import (
	"math"
	"math/rand/v2"

	"github.com/knnpipe/knnpipe/knn/internal/fast"
)

// shape fills row-major values with one kind of data. Reference rows and queries come from one call.
type shape func(r *rand.Rand, values []float64, cols int)

func eachValue(value func(r *rand.Rand, col int) float64) shape {
	return func(r *rand.Rand, values []float64, cols int) {
		for i := range values {
			values[i] = value(r, i%cols)
		}
	}
}

func gaussian(offset, size float64) shape {
	return eachValue(func(r *rand.Rand, _ int) float64 { return offset + size*r.NormFloat64() })
}

// clusters puts each row within about size of one of count centres.
func clusters(count int, size float64) shape {
	return func(r *rand.Rand, values []float64, cols int) {
		centres := make([]float64, count*cols)
		gaussian(0, 100)(r, centres, cols)
		for at := 0; at < len(values); at += cols {
			for j, x := range centres[r.IntN(count)*cols:][:cols] {
				values[at+j] = x + size*r.NormFloat64()
			}
		}
	}
}

// correlated mixes a few factors of falling weight, and adds noise.
func correlated(factors int, noise float64) shape {
	return func(r *rand.Rand, values []float64, cols int) {
		mix := make([]float64, factors*cols)
		gaussian(0, 1)(r, mix, cols)
		gaussian(5, noise)(r, values, cols)
		for at := 0; at < len(values); at += cols {
			for f := range factors {
				weight := r.NormFloat64() / float64(1+f)
				for j, x := range mix[f*cols:][:cols] {
					values[at+j] += weight * x
				}
			}
		}
	}
}

// zeroRowsAmong makes every fifth row all zeros.
func zeroRowsAmong(others shape) shape {
	return func(r *rand.Rand, values []float64, cols int) {
		others(r, values, cols)
		for at := 0; at < len(values); at += 5 * cols {
			clear(values[at:][:cols])
		}
	}
}

// onALine makes rounding move rows straight towards or away from each other, and every column
// round alike. That is where the triangle inequality has nothing to spare.
func onALine(r *rand.Rand, values []float64, cols int) {
	for at := 0; at < len(values); at += cols {
		x := float64(r.IntN(1021))/4 + float64(r.IntN(3)-1)*1e-7
		for j := range cols {
			values[at+j] = x
		}
	}
}

var (
	uniform   = eachValue(func(r *rand.Rand, _ int) float64 { return r.Float64() })
	logNormal = eachValue(func(r *rand.Rand, _ int) float64 { return math.Exp(r.NormFloat64()) })
)

// In "near ties", no multiple of the step is the tolerance itself, where rounding alone would decide.
var shapes = map[string]shape{
	"gaussian":   gaussian(0, 1),
	"uniform":    uniform,
	"log-normal": logNormal,
	"offset":     gaussian(1e9, 1),
	"tiny":       gaussian(0, 1e-20),
	"huge":       gaussian(0, 1e20),
	"underflow":  gaussian(0, 1e-160),
	"largest":    eachValue(func(r *rand.Rand, _ int) float64 { return MaxValue * float64(r.IntN(5)-2) / 2 }),
	"clusters":   clusters(5, 1e-6),
	"duplicates": clusters(12, 0),
	"identical":  gaussian(0.1, 0),
	"correlated": correlated(6, 0.01),
	"low rank":   correlated(2, 0),
	"line":       onALine,
	"lattice":    eachValue(func(r *rand.Rand, _ int) float64 { return float64(r.IntN(4)) / 10 }),
	"signs":      eachValue(func(r *rand.Rand, _ int) float64 { return float64(r.IntN(2)*2 - 1) }),
	"sparse":     eachValue(func(r *rand.Rand, _ int) float64 { return float64(fast.OneIf(r.IntN(12) == 0)) }),
	"near ties":  eachValue(func(r *rand.Rand, _ int) float64 { return float64(r.IntN(3)) * (1 + 3.71e-10*float64(r.IntN(6))) }),
	"any size":   eachValue(func(r *rand.Rand, _ int) float64 { return math.Ldexp(r.NormFloat64(), r.IntN(200)-100) }),
	"outliers": eachValue(func(r *rand.Rand, _ int) float64 {
		return r.NormFloat64() * math.Pow(1e6, float64(fast.OneIf(r.IntN(300) == 0)*r.IntN(4)))
	}),
	"heavy tails": eachValue(func(r *rand.Rand, _ int) float64 { return r.NormFloat64() / r.NormFloat64() }),
	"indicators": eachValue(func(r *rand.Rand, col int) float64 {
		return [...]float64{float64(r.IntN(2)), float64(r.IntN(5)) / 4, float64(fast.OneIf(r.IntN(9) == 0))}[col%3]
	}),
	"mixed columns": eachValue(func(r *rand.Rand, col int) float64 {
		return [...]float64{3000 * r.Float64(), 7, float64(r.IntN(2)), 1e-6 * r.Float64()}[col%4]
	}),
}

func toFloat32(values []float64) []float32 {
	narrow := make([]float32, len(values))
	for i, x := range values {
		narrow[i] = float32(x)
	}
	return narrow
}
