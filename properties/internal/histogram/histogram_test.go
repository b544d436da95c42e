package histogram

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func of(all ...time.Duration) *Histogram {
	h := new(Histogram)
	for _, d := range all {
		h.Add(d)
	}
	return h
}

// ofEverySize returns n durations, from nanoseconds to centuries.
func ofEverySize(random *rand.Rand, n int) []time.Duration {
	all := make([]time.Duration, n)
	for i := range all {
		all[i] = time.Duration(random.Int64() >> random.IntN(64))
	}
	return all
}

func figures(h *Histogram) []time.Duration {
	return []time.Duration{time.Duration(h.Count()), h.Mean(), h.Max(), h.Quantile(0), h.Quantile(0.5), h.Quantile(0.99), h.Quantile(1)}
}

func TestEmpty(t *testing.T) { assert.Equal(t, make([]time.Duration, 7), figures(of())) }

func TestAFewAreExact(t *testing.T) {
	assert.Equal(t, []time.Duration{4, 2501, 4001, 1001, 2001, 4001, 4001}, figures(of(3001, 1001, 4001, 2001)))
}

func TestEqualDurationsAreExact(t *testing.T) {
	for _, d := range []time.Duration{0, 5 * time.Millisecond, math.MaxInt64} {
		assert.Equal(t, []time.Duration{1000, d, d, d, d, d, d}, figures(of(slices.Repeat([]time.Duration{d}, 1000)...)))
	}
}

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{exact, exact + 1, 100, 10_000} {
		all := ofEverySize(random, n)
		h := of(all...)
		slices.Sort(all)
		for percent := 1; percent <= 100; percent++ {
			want := float64(all[(percent*n+99)/100-1])
			require.InDelta(t, want, float64(h.Quantile(float64(percent)/100)), want/100, "p%d of %d", percent, n)
		}
	}
}

func TestMergeIsLikeAddingEach(t *testing.T) {
	random, sizes := rand.New(rand.NewPCG(1, 1)), []int{0, 1, exact / 2, exact, 500}
	for _, m := range sizes {
		for _, n := range sizes {
			a, b := ofEverySize(random, m), ofEverySize(random, n)
			merged := of(a...)
			merged.Merge(of(b...))
			assert.Equal(t, figures(of(slices.Concat(a, b)...)), figures(merged), "%d and %d", m, n)
		}
	}
}
