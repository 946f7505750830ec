package distance

import (
	"fmt"
	"math"
	"strconv"

	"github.com/knnpipe/knnpipe/knn/internal/kernel"
)

// Minkowski returns the p-th root of the sum of p-th powers of differences.
func Minkowski(p float64) Distance { return Distance{minkowski(p)} }

type minkowski float64

func (p minkowski) String() string {
	return "minkowski:" + strconv.FormatFloat(float64(p), 'g', -1, 64)
}

func (minkowski) parse(text, power string) (Distance, error) {
	p, err := strconv.ParseFloat(power, 64)
	if err != nil {
		return Distance{}, fmt.Errorf("distance %q needs a power, as in minkowski:3", text)
	}
	return Minkowski(p), minkowski(p).check()
}

func (p minkowski) check() error {
	if !(p >= 1) {
		return fmt.Errorf("distance %s: the power must be at least 1", p)
	}
	return nil
}

func (p minkowski) metric(kernels *kernel.Set, columns Columns) (*Metric, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	if same, ok := map[float64]Distance{1: Manhattan, 2: Euclidean, math.Inf(1): Chebyshev}[float64(p)]; ok {
		return NewMetric(same, kernels, columns)
	}
	table := newPowerTable(float64(p))
	measureEach := func(distances, query, points []float64, limit float64) {
		kernels.Distances[kernel.LMax](distances, query, points)
		for i, largest := range distances {
			if point := points[i*len(query):]; table.beyond(query, point, largest, limit) {
				distances[i] = math.Inf(1)
			} else {
				distances[i] = minkowskiDistance(query, point, largest, table.p)
			}
		}
	}
	measure := func(distances, query, points []float64, limit float64) {
		if kernels.RoughPowers != nil && p <= kernel.HighestRoughPower && limit > 1e-300 {
			kernels.RoughPowers(distances, query, points, 1/limit, float32(p))
			for i, sum := range distances {
				if distances[i] = math.Inf(1); sum <= kernel.MostRoughPowers {
					measureEach(distances[i:i+1], query, points[i*len(query):], limit)
				}
			}
		} else {
			measureEach(distances, query, points, limit)
		}
	}
	// By Hölder's inequality, the norm of power q is at most cols^(1/q - 1/p) times that of a higher p.
	stretch := func(q float64) float64 { return max(1, math.Pow(float64(columns.Count), 1/q-1/float64(p))) }
	bounds := []Bound{{kernel.L2, stretch(2)}, {kernel.L1, stretch(1)}, {kernel.LMax, 1}}
	return &Metric{Measure: measure, Bounds: bounds, Widen: widenNorm, Power: float64(p), Costly: true}, nil
}

// minkowskiDistance measures in units of the largest difference, so that no power overflows.
func minkowskiDistance(a, b []float64, largest, p float64) float64 {
	if largest < 0x1p-1022 { // has no reciprocal
		return largest
	}
	b = b[:len(a)]
	unit, sum := 1/largest, 0.0
	switch whole := int(min(p, 1024)); {
	case p == 3:
		for j, x := range a {
			x = math.Abs(x-b[j]) * unit
			sum += float64(x * x * x)
		}
	case p == float64(whole):
		for j, x := range a {
			sum += wholePower(math.Abs(x-b[j])*unit, whole)
		}
	default:
		var waiting four
		count := 0
		for j, x := range a {
			if x != b[j] { // sparse rows mostly agree
				waiting[count%4], count = math.Abs(x-b[j])/largest, count+1
			}
			if count == 4 || count > 0 && j == len(a)-1 {
				waiting.raise(p)
				sum = sum + waiting[0] + waiting[1] + waiting[2] + waiting[3]
				waiting, count = four{}, 0
			}
		}
	}
	return largest * power(sum, 1/p)
}

// powerTable bounds Minkowski distances from below, far faster than powers can be taken.
type powerTable struct {
	p      float64
	floors [powerSteps + 1]uint32 // (i/powerSteps)**p in units of 1/powerOne, rounded down
}

const powerSteps, powerOne = 255, 1 << 30

func newPowerTable(p float64) *powerTable {
	t := &powerTable{p: p}
	for i := range t.floors {
		t.floors[i] = uint32(powerOne * math.Pow(float64(i)/powerSteps, p))
	}
	return t
}

// beyond reports whether two points, which differ by at most largest, are surely past limit.
func (t *powerTable) beyond(a, b []float64, largest, limit float64) bool {
	if largest < 1e-300 {
		return false
	}
	const slack = 1 + 1e-9
	most := powerOne * math.Pow(limit/largest*slack, t.p)
	if most > powerOne*float64(len(a)) {
		return false
	}
	perStep, sum, enough := powerSteps/largest, uint64(0), uint64(most)
	for ; len(a) >= 4 && len(b) >= 4 && sum <= enough; a, b = a[4:], b[4:] {
		floor := func(j int) uint64 {
			return uint64(t.floors[uint8(int(math.Abs(a[j]-b[j])*perStep))])
		}
		sum += floor(0) + floor(1) + floor(2) + floor(3)
	}
	return sum > enough
}

func wholePower(x float64, n int) float64 {
	result := 1.0
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			result *= x
		}
		x *= x
	}
	return float64(result)
}
