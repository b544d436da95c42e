package simclock

import "math"

// math.Log and math.Exp give different bits on different processors, and Go may
// fuse a multiplication with an addition. These two use only operations that
// IEEE 754 defines exactly, and each float64(...) forbids a fusion.

// ln returns the logarithm of a positive, normal x, to within 1e-12.
func ln(x float64) float64 {
	// Split x into m × 2^k with m in [√½, √2).
	const sqrtHalf = 0x3fe6a09e667f3bcd
	raw := math.Float64bits(x)
	k := int64(raw-sqrtHalf) >> 52
	m := math.Float64frombits(raw - uint64(k)<<52)

	// ln m = 2 artanh s = 2(s + s³/3 + s⁵/5 + …), in halves that run in parallel.
	s := (m - 1) / (m + 1)
	s2 := float64(s * s)
	s4 := float64(s2 * s2)
	even := 2 + float64(s4*(2.0/5+float64(s4*(2.0/9+float64(s4*(2.0/13))))))
	odd := 2.0/3 + float64(s4*(2.0/7+float64(s4*(2.0/11))))
	return float64(float64(k)*math.Ln2) + float64(s*(even+float64(s2*odd)))
}

// exp returns e to the x, to about 12 digits.
func exp(x float64) float64 {
	k := math.Round(x / math.Ln2)
	r := x - float64(k*math.Ln2)
	sum := 1.0
	for n := 11.0; n > 0; n-- {
		sum = 1 + float64(sum*r)/n
	}
	return math.Ldexp(sum, int(k))
}
