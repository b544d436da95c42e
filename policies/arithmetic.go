package policies

import (
	"math"
	"math/bits"
	"time"
)

// Decisions must come out the same on every platform, so they are made in
// integers, or in floating point with each product rounded by a conversion.

const (
	never   = time.Duration(math.MaxInt64)
	million = 1_000_000 // ratios are millionths: in floating point, 1.2 − 1 < 0.2
)

func millionths(ratio float64) int64 { return int64(math.Round(ratio * million)) }

// later returns t + d, or never if that overflows.
func later(t, d time.Duration) time.Duration {
	if d > never-max(t, 0) {
		return never
	}
	return t + d
}

// grow returns min(limit, d × factor^n), for a factor of at least 1.
func grow(d time.Duration, factor float64, n int, limit time.Duration) time.Duration {
	if d == 0 {
		return 0
	}
	v := float64(d)
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			v = float64(v * factor)
		}
		factor = float64(factor * factor)
	}
	if v >= float64(limit) {
		return limit
	}
	return min(limit, time.Duration(math.Round(v)))
}

// between maps 64 random bits to [low, high].
func between(low, high time.Duration, random uint64) time.Duration {
	offset, _ := bits.Mul64(random, uint64(high-low)+1)
	return low + time.Duration(offset)
}

// draw returns the nth random value of a seed, with the constants of MurmurHash3's finalizer.
func draw(seed, n uint64) uint64 {
	z := seed + (n+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>33) * 0xff51afd7ed558ccd
	z = (z ^ z>>33) * 0xc4ceb9fe1a85ec53
	return z ^ z>>33
}
