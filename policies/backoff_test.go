package policies

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func scheduleOf(c BackoffConfig) *schedule {
	s := schedule(c.WithDefaults())
	return &s
}

func TestBackoffStaysWithinItsSchedule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := time.Duration(rapid.Int64Range(1, int64(time.Minute)).Draw(t, "base"))
		limit := base * time.Duration(rapid.IntRange(1, 1000).Draw(t, "cap"))
		factor := rapid.Float64Range(1, 10).Draw(t, "factor")
		retry := rapid.IntRange(1, 80).Draw(t, "retry")
		previous := time.Duration(rapid.Int64Range(0, int64(limit)).Draw(t, "previous"))
		random := rapid.Uint64().Draw(t, "random")
		v := math.Min(float64(limit), float64(base)*math.Pow(factor, float64(retry-1)))
		for jitter, want := range map[Jitter][2]float64{
			JitterNone: {v, v}, JitterFull: {0, v}, JitterEqual: {v / 2, v},
			JitterDecorrelated: {float64(base), float64(min(limit, 3*max(base, previous)))},
		} {
			s := scheduleOf(BackoffConfig{Base: base, Factor: factor, Cap: limit, Jitter: jitter})
			low, high := s.Wait(retry, previous, 0), s.Wait(retry, previous, math.MaxUint64)
			require.InDelta(t, want[0], float64(low), 1+v*1e-13, jitter)
			require.InDelta(t, want[1], float64(high), 1+v*1e-13, jitter)
			wait := s.Wait(retry, previous, random)
			require.True(t, low <= wait && wait <= high, jitter)
		}
	})
}

func TestBackoffNeverOverflows(t *testing.T) {
	s := scheduleOf(BackoffConfig{Base: sec, Jitter: JitterNone})
	for _, retry := range []int{35, 64, 1100, math.MaxInt} {
		assert.Equal(t, 30*sec, s.Wait(retry, 0, 0))
	}
	for _, jitter := range []Jitter{JitterNone, JitterFull, JitterEqual, JitterDecorrelated} {
		s = scheduleOf(BackoffConfig{Base: sec, Cap: never, Jitter: jitter})
		assert.Equal(t, never, s.Wait(100, never/2, math.MaxUint64), jitter)
	}
}

func TestBackoffOfZero(t *testing.T) {
	assert.Zero(t, scheduleOf(BackoffConfig{Base: Zero}).Wait(5000, 0, math.MaxUint64))
	assert.Zero(t, scheduleOf(BackoffConfig{Cap: Zero}).Wait(1, 0, math.MaxUint64))
}

func TestJitterIsEvenAndFollowsTheSeed(t *testing.T) {
	waits := func(seed uint64) (all []time.Duration) {
		p := mustNew(t, Config{Attempts: 2, Backoff: &BackoffConfig{Base: sec}}, Options{Seed: seed})
		for range 10_000 {
			c := p.Begin(CallOptions{})
			p.Send(&c)
			all = append(all, p.Done(&c, down503).Wait)
		}
		return all
	}
	var tenths [10]int
	for _, w := range waits(1) {
		tenths[w/(100*ms)]++
	}
	for _, n := range tenths {
		assert.InDelta(t, 1000, n, 4*30) // √(10,000 × 0.1 × 0.9) = 30
	}
	assert.Equal(t, waits(1), waits(1))
	assert.NotEqual(t, waits(1)[:5], waits(2)[:5])
	assert.NotEqual(t, waits(0)[:5], waits(0)[:5], "unseeded policies must not move in step")
}
