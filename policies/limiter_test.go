package policies

import (
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func takeAll(l Limiter, now time.Duration) (taken int, wait time.Duration) {
	for ; ; taken++ {
		if ok, wait := l.Take(now); !ok {
			return taken, wait
		}
	}
}

// requireWithinRate checks every interval between two admissions.
func requireWithinRate(t require.TestingT, admitted []time.Duration, rate, burst int) {
	for i := range admitted {
		for j := i; j < len(admitted); j++ {
			if time.Duration(j-i+1-burst)*sec > time.Duration(rate)*(admitted[j]-admitted[i]) {
				require.Failf(t, "minted tokens", "%d admitted from %v to %v", j-i+1, admitted[i], admitted[j])
			}
		}
	}
}

func TestLimiterSaysExactlyHowLongToWait(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := LimiterConfig{Rate: rapid.Float64Range(0.001, 1e6).Draw(t, "rate"), Burst: rapid.IntRange(2, 20).Draw(t, "burst")}
		l := NewLimiter(c)
		taken, now := takeAll(l, 0)
		require.Equal(t, c.Burst, taken)
		for n := 1; n <= 20; n++ {
			require.InEpsilon(t, float64(n)/c.Rate, now.Seconds(), 1e-3)
			early, _ := l.Take(now - 1)
			require.False(t, early)
			taken, wait := takeAll(l, now)
			require.Equal(t, 1, taken)
			now += wait
		}
	})
}

func TestLimiterAtExtremes(t *testing.T) {
	slow := NewLimiter(LimiterConfig{Rate: 1e-10, Burst: 3})
	taken, wait := takeAll(slow, 0)
	assert.Equal(t, 3, taken)
	assert.Equal(t, never, wait)
	taken, _ = takeAll(slow, 365*24*time.Hour)
	assert.Zero(t, taken)

	fast := NewLimiter(LimiterConfig{Rate: 1e9, Burst: 3})
	for _, now := range []time.Duration{0, time.Hour, never} {
		taken, _ = takeAll(fast, now)
		assert.Equal(t, 3, taken)
	}
}

func TestTimesOutOfOrderMintNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate, burst := rapid.IntRange(1, 20).Draw(t, "rate"), rapid.IntRange(1, 5).Draw(t, "burst")
		l := NewLimiter(LimiterConfig{Rate: float64(rate), Burst: burst})
		var latest time.Duration
		var admitted []time.Duration
		for _, step := range rapid.SliceOfN(rapid.IntRange(-500, 100), 50, 150).Draw(t, "steps") {
			now := latest + time.Duration(step)*ms
			latest = max(latest, now)
			if ok, _ := l.Take(now); ok {
				admitted = append(admitted, latest)
			}
		}
		require.GreaterOrEqual(t, len(admitted), burst)
		requireWithinRate(t, admitted, rate, burst)
	})
}

func TestKeyedLimiterMintsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const keys = 4
		c, clock := LimiterConfig{Rate: 2, Burst: rapid.IntRange(1, 3).Draw(t, "burst")}, &handClock{}
		room := rapid.IntRange(1, keys).Draw(t, "room")
		l, err := NewKeyedLimiter(c, KeyedLimiterOptions{Clock: clock, MaxKeys: room})
		require.NoError(t, err)
		var admitted [keys][]time.Duration
		kept := [keys]Limiter{NewLimiter(c), NewLimiter(c), NewLimiter(c), NewLimiter(c)}
		for range 150 {
			clock.at += rapid.SampledFrom([]time.Duration{0, 0, 0, 100 * ms, 500 * ms}).Draw(t, "gap")
			key := rapid.IntRange(0, keys-1).Draw(t, "key")
			ok, wait := l.Take(strconv.Itoa(key))
			if ok {
				admitted[key] = append(admitted[key], clock.at)
			}
			if wantOK, wantWait := kept[key].Take(clock.at); room == keys && (ok != wantOK || wait != wantWait) {
				t.Fatalf("with room for all, freeing changed an answer to %v, %v", ok, wait)
			}
			require.LessOrEqual(t, len(l.buckets), room)
		}
		for _, times := range admitted {
			requireWithinRate(t, times, 2, c.Burst)
		}
	})
}

func TestKeyedLimiterFreesIdleKeys(t *testing.T) {
	keys := 1_000_000
	if testing.Short() {
		keys = 20_000
	}
	clock := &handClock{}
	l, err := NewKeyedLimiter(LimiterConfig{Rate: 1}, KeyedLimiterOptions{Clock: clock})
	require.NoError(t, err)
	admitted := 0
	for i := range keys {
		clock.at += ms
		if ok, _ := l.Take(strconv.Itoa(i)); ok {
			admitted++
		}
	}
	assert.Equal(t, keys, admitted)
	assert.Equal(t, 1000, len(l.buckets), "only the last second's keys are still refilling")
}

func TestKeyedLimiterUnderConcurrentCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, err := NewKeyedLimiter(LimiterConfig{Rate: 10, Burst: 20}, KeyedLimiterOptions{})
		require.NoError(t, err)
		var admitted [4]atomic.Int64
		together(1000, func(i int) {
			for range 6 {
				if ok, _ := l.Take(strconv.Itoa(i % 4)); ok {
					admitted[i%4].Add(1)
				}
				time.Sleep(sec)
			}
		})
		for i := range admitted {
			assert.EqualValues(t, 20+5*10, admitted[i].Load())
		}
	})
}

func TestKeyedLimiterRefusesBadInput(t *testing.T) {
	_, err := NewKeyedLimiter(LimiterConfig{Rate: -1}, KeyedLimiterOptions{})
	require.ErrorContains(t, err, "rate")
	_, err = NewKeyedLimiter(LimiterConfig{Rate: 1}, KeyedLimiterOptions{MaxKeys: -1})
	assert.ErrorContains(t, err, "MaxKeys")
}
