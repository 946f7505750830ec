package knn

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// Distance says how far apart two rows are. It is comparable, and its zero value is Euclidean.
type Distance struct {
	kind  distanceKind
	power float64 // of a Minkowski distance
}

type distanceKind uint8

const (
	euclidean distanceKind = iota
	manhattan
	chebyshev
	cosine
	minkowski
)

// The distances that take no parameter.
var (
	Euclidean = Distance{kind: euclidean}
	Manhattan = Distance{kind: manhattan}
	Chebyshev = Distance{kind: chebyshev}
	// Cosine is half the squared distance between rows of length 1. A row of zeros stays zeros.
	Cosine = Distance{kind: cosine}
)

var distanceNames = [...]string{"euclidean", "manhattan", "chebyshev", "cosine", "minkowski"}

// cosineZero is the cosine distance under which only rounding separates two rows.
const cosineZero = 1e-20

// Minkowski returns the p-th root of the sum of p-th powers of differences. New rejects p under 1.
func Minkowski(p float64) Distance { return Distance{kind: minkowski, power: p} }

// ParseDistance reads what String writes: euclidean, manhattan, chebyshev, cosine or minkowski:P.
func ParseDistance(text string) (Distance, error) {
	name, power, hasPower := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	if name == distanceNames[minkowski] {
		p, err := strconv.ParseFloat(power, 64)
		if err != nil {
			return Distance{}, fmt.Errorf("distance %q needs a power, as in minkowski:3", text)
		}
		return Minkowski(p), Minkowski(p).check()
	}
	for kind, known := range distanceNames {
		if name == known && !hasPower {
			return Distance{kind: distanceKind(kind)}, nil
		}
	}
	return Distance{}, fmt.Errorf("unknown distance %q: use euclidean, manhattan, chebyshev, minkowski:P or cosine", text)
}

func (d Distance) String() string {
	if d.kind == minkowski {
		return distanceNames[minkowski] + ":" + strconv.FormatFloat(d.power, 'g', -1, 64)
	}
	return distanceNames[d.kind]
}

func (d Distance) check() error {
	if d.kind == minkowski && !(d.power >= 1) {
		return fmt.Errorf("distance %s: the power must be at least 1", d)
	}
	return nil
}

// simplified gives the Minkowski distances that have a name of their own that name.
func (d Distance) simplified() Distance {
	switch d {
	case Minkowski(1):
		return Manhattan
	case Minkowski(2):
		return Euclidean
	case Minkowski(math.Inf(1)):
		return Chebyshev
	}
	return d
}

// norms returns the norm that measures d or, for Minkowski, all that bound it.
func (d Distance) norms() []kernel.Norm {
	switch d.kind {
	case manhattan:
		return []kernel.Norm{kernel.L1}
	case chebyshev:
		return []kernel.Norm{kernel.LMax}
	case minkowski:
		return []kernel.Norm{kernel.L2, kernel.L1, kernel.LMax}
	default:
		return []kernel.Norm{kernel.L2}
	}
}

// stretch returns the most that one of d's norms can be, as a multiple of d, between rows of cols values.
func (d Distance) stretch(norm kernel.Norm, cols int) float64 {
	if d.kind != minkowski {
		return 1
	}
	perPower := [...]float64{kernel.L1: 1, kernel.L2: 0.5, kernel.LMax: 0}[norm]
	return max(1, math.Pow(float64(cols), perPower-1/d.power))
}
