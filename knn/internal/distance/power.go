package distance

import "math"

// math.Pow differs in its last bit between CPUs, so Minkowski distances take their powers here.
// Each float64() around a product stops the compiler from fusing it with the sum that follows.

// four is values that go through each step together, since a step mostly waits for the one before it.
type four [4]float64

// power returns x**p for x >= 0 and p > 0, to about 1e-14, where that does not overflow.
func power(x, p float64) float64 {
	values := four{x}
	values.raise(p)
	return values[0]
}

// raise takes the power of each value. Its logarithm is the series of 2 atanh((m-1)/(m+1)) for the
// mantissa m nearest to 1, and the exponential is the Taylor series about the nearest whole exponent.
func (values *four) raise(p float64) {
	var ratios, series, exponents four
	for i, x := range values {
		m, exponent := math.Frexp(x)
		if m < math.Sqrt2/2 {
			m, exponent = m+m, exponent-1
		}
		ratios[i], exponents[i] = (m-1)/(m+1), float64(exponent)
		series[i] = ratios[i] * ratios[i]
	}
	series.polynomial([]float64{1. / 19, 1. / 17, 1. / 15, 1. / 13, 1. / 11, 1. / 9, 1. / 7, 1. / 5, 1. / 3, 1})
	for i, x := range values {
		y := float64(p * (exponents[i] + float64(2*math.Log2E*ratios[i]*series[i])))
		whole := math.Floor(y + 0.5)
		if series[i], values[i] = 0, 0; x != 0 && !(y < -1000) {
			series[i], values[i] = (y-whole)*math.Ln2, math.Float64frombits(uint64(1023+int(whole))<<52)
		}
	}
	series.polynomial([]float64{
		1. / 6227020800, 1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320,
		1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6, 1. / 2, 1, 1,
	})
	for i := range values {
		values[i] = float64(values[i] * series[i])
	}
}

// polynomial takes its coefficients from the highest degree down.
func (values *four) polynomial(coefficients []float64) {
	var a, b, c, d float64
	for _, coefficient := range coefficients {
		a, b = float64(a*values[0])+coefficient, float64(b*values[1])+coefficient
		c, d = float64(c*values[2])+coefficient, float64(d*values[3])+coefficient
	}
	*values = four{a, b, c, d}
}
