package simclock

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const ms = time.Millisecond

// Each distribution against its own distribution function. By the
// Dvoretzky–Kiefer–Wolfowitz bound a gap of 0.012 has a chance near one in a million.
func TestDistributionsHaveTheirShape(t *testing.T) {
	normal := func(z float64) float64 { return (1 + math.Erf(z/math.Sqrt2)) / 2 }
	for name, c := range map[string]struct {
		d   Distribution
		cdf func(ms float64) float64
	}{
		"uniform":     {Uniform(2*ms, 6*ms), func(x float64) float64 { return (x - 2) / 4 }},
		"exponential": {Exponential(10 * ms), func(x float64) float64 { return 1 - math.Exp(-x/10) }},
		"normal":      {Normal(3*ms, 4*ms), func(x float64) float64 { return normal((x-3)/4) - normal((-x-3)/4) }},
		"log-normal":  {LogNormal(10*ms, 80*ms), func(x float64) float64 { return normal(math.Log(x/10) / math.Log(8) * math.Sqrt2 * math.Erfinv(0.98)) }},
	} {
		samples := make([]time.Duration, 50_000)
		for i := range samples {
			samples[i] = c.d.Sample(NewStream(1).With(uint64(i)))
		}
		slices.Sort(samples)
		gap := 0.0
		for i, x := range samples {
			gap = max(gap, math.Abs(c.cdf(float64(x)/1e6)-float64(i)/float64(len(samples))))
		}
		assert.Less(t, gap, 0.012, name)
	}
	assert.Equal(t, 3*ms, Fixed(3*ms).Sample(NewStream(1)))
}

func TestPortableArithmeticIsAccurate(t *testing.T) {
	for i := range uint64(20_000) {
		u := NewStream(1).With(i).Float64()
		x := math.Exp(80*u - 40)
		require.InDelta(t, math.Log(x), ln(x), 2e-12)
		require.InEpsilon(t, x, exp(80*u-40), 1e-12)
	}
	assert.Zero(t, ln(1))
}

func TestHugeSamplesSaturate(t *testing.T) {
	assert.Equal(t, Never, Scale(time.Hour, 1e30))
	for i := range uint64(1000) {
		require.GreaterOrEqual(t, LogNormal(1, Never).Sample(NewStream(i)), time.Duration(0))
	}
}

func TestStreamsDifferByPath(t *testing.T) {
	root := NewStream(1)
	seen := map[Stream]bool{}
	for _, s := range []Stream{
		root, NewStream(2), root.With(0), root.With(1), root.With(0).With(1), root.With(1).With(0),
		root.Named(""), root.Named("ab"), root.Named("ba"), root.Named("a").Named("b"), root.With('a').With('b'),
	} {
		assert.False(t, seen[s])
		seen[s] = true
	}
	assert.Equal(t, root.Named("a").With(3), NewStream(1).Named("a").With(3))
}
