package policies

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestWhatIsRetried(t *testing.T) {
	type retried struct{ keyed, keyless, all bool }
	always, withKey, onlyAll := retried{true, true, true}, retried{true, false, true}, retried{all: true}
	for o, want := range map[Outcome]retried{
		{Status: 429}: always, {Kind: OutcomeNotSent}: always,
		{Status: 408}: withKey, {Status: 409}: withKey, {Status: 500}: withKey, {Status: 599}: withKey,
		{Kind: OutcomeTimedOut}: withKey, {Kind: OutcomeBroken}: withKey,
		{Status: 400}: onlyAll, {Status: 404}: onlyAll, {Status: 422}: onlyAll,
		{Status: 304}: {}, {Kind: OutcomeCanceled}: {}, {Kind: OutcomeExpired}: {}, {Status: 503, Final: true}: {},
	} {
		retries := func(c Config) bool {
			c.Attempts = 2
			return !newBench(t, c).finish(o).Stop
		}
		assert.Equal(t, want, retried{retries(Config{}), retries(Config{Keys: KeysNone}), retries(Config{Keys: KeysNone, Retry: RetryAll})}, "%+v", o)
	}
}

// Every reason applies at first. Each step takes the winner away.
func TestReasonPrecedence(t *testing.T) {
	c := Config{Attempts: 1, Deadline: sec, Backoff: fixed(sec), Budget: &BudgetConfig{}, Breaker: &BreakerConfig{Failures: 1}}
	reason := func(o Outcome) Reason {
		b := newBench(t, c)
		call, _ := b.start()
		d := b.Done(call, o)
		if !d.Stop {
			b.at += d.Wait
			d = b.Send(call)
		}
		require.True(t, d.Stop)
		return d.Reason
	}
	c.Keys = KeysNone
	assert.Equal(t, ReasonDeadline, reason(Outcome{Kind: OutcomeExpired}))
	assert.Equal(t, ReasonPermanent, reason(down503))
	c.Keys = KeysPerCall
	assert.Equal(t, ReasonAttempts, reason(down503))
	c.Attempts = 2
	assert.Equal(t, ReasonDeadline, reason(down503))
	c.Deadline++
	assert.Equal(t, ReasonBudget, reason(down503))
	c.Budget = &BudgetConfig{Reserve: 1}
	assert.Equal(t, ReasonBreaker, reason(down503))
	c.Budget = &BudgetConfig{Ratio: 1, Window: ms}
	assert.Equal(t, ReasonBudget, reason(down503), "after the wait too, the budget comes first")
}

func TestProbeIsNotRetried(t *testing.T) {
	b := newBench(t, Config{Attempts: 9, Breaker: &BreakerConfig{Failures: 1, Cooldown: Zero}})
	b.finish(down503)
	for _, o := range []Outcome{down503, {Status: 429}, {Kind: OutcomeCanceled}} {
		assert.Equal(t, stopped(ReasonAttempts), b.finish(o))
	}
}

func TestRefusalChargesNothing(t *testing.T) {
	b := newBench(t, Config{Attempts: 9, Budget: &BudgetConfig{Kind: BudgetBucket, Size: 1, Ratio: Zero}, Breaker: &BreakerConfig{Failures: 3}})
	first, _ := b.start()
	second, _ := b.start()
	third, _ := b.start()
	for _, c := range []*Call{first, second, third} {
		require.False(t, b.Done(c, down503).Stop)
	}
	require.Equal(t, stopped(ReasonBreaker), b.Send(first))
	b.at = 5 * sec
	require.True(t, b.Send(second).Probe, "the token is still there")
	b.Done(second, notFound404)
	require.Equal(t, stopped(ReasonBudget), b.Send(third))
	assert.True(t, b.Ready(), "the probe's place is still free")

	b = newBench(t, Config{Attempts: 9, Budget: &BudgetConfig{}, Breaker: &BreakerConfig{Failures: 1}})
	b.finish(down503)
	for range 100 {
		require.True(t, b.refused())
	}
	assert.False(t, b.budget.Ready(0), "refused calls earn nothing")
}

func TestAttemptGetsTheNearestLimit(t *testing.T) {
	for _, tc := range []struct {
		config Config
		within time.Duration
		want   Decision
	}{
		{Config{}, 0, Decision{OnLimit: OutcomeCanceled}},
		{Config{Timeout: sec, Deadline: 2 * sec}, 0, Decision{Limit: sec, OnLimit: OutcomeTimedOut}},
		{Config{Timeout: sec, Deadline: sec}, 0, Decision{Limit: sec, OnLimit: OutcomeExpired}},
		{Config{Deadline: sec}, ms, Decision{Limit: ms, OnLimit: OutcomeExpired}},
		{Config{Deadline: sec}, time.Hour, Decision{Limit: sec, OnLimit: OutcomeExpired}},
		{Config{}, -1, stopped(ReasonDeadline)},
	} {
		b := newBench(t, tc.config)
		c := b.Begin(CallOptions{Within: tc.within})
		assert.Equal(t, tc.want, b.Send(&c), "%+v", tc)
	}
}

func TestRetryAfterIsAFloor(t *testing.T) {
	asks := func(wait time.Duration) Outcome { return Outcome{Status: 503, RetryAfter: wait} }
	b := newBench(t, Config{Attempts: 2, Backoff: &BackoffConfig{Cap: sec}})
	for range 100 {
		require.Equal(t, Decision{Wait: 7 * sec}, b.finish(asks(7*sec)), "with jitter on, and above the cap")
	}
	assert.Equal(t, stopped(ReasonDeadline), b.finish(asks(never)))
	assert.Equal(t, Decision{Wait: 2 * sec}, newBench(t, Config{Attempts: 2, Backoff: fixed(2 * sec)}).finish(asks(sec)))
	assert.Equal(t, stopped(ReasonDeadline), newBench(t, Config{Attempts: 2, Deadline: 7 * sec}).finish(asks(7*sec)))
	assert.Equal(t, Decision{}, newBench(t, Config{Attempts: 2, Retry: RetryAll}).finish(asks(sec)))
}

func TestNoAttemptCountMeansForEver(t *testing.T) {
	assert.Equal(t, stopped(ReasonAttempts), newBench(t, Config{}).finish(down503))
	_, err := New(Config{Attempts: -1}, Options{})
	var field *FieldError
	require.ErrorAs(t, err, &field)
	assert.Equal(t, "attempts", field.Path)
}

func TestClockThatStepsBackRevivesNothing(t *testing.T) {
	b := newBench(t, Config{Budget: &BudgetConfig{}, Breaker: &BreakerConfig{Failures: 1}})
	b.at = time.Hour
	c, _ := b.start()
	b.at = 0
	b.Done(c, down503)
	b.at = time.Hour
	b.awaitProbe(5 * sec)
}

// A breaker passed in Options always gets the time, so it serves as the reference.
func TestSkippingTheClockChangesNoDecision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := Config{Attempts: 3, Timeout: sec, Breaker: &BreakerConfig{
			Failures: 2, Cooldown: 2 * sec, ProbeTimeout: 3 * sec,
			Counts: rapid.SampledFrom([]Counts{CountsAttempts, CountsCalls}).Draw(t, "counts"),
		}}
		clock := &handClock{}
		skipping, err := New(c, Options{Clock: clock})
		require.NoError(t, err)
		timed, err := New(c, Options{Clock: clock, NewBreaker: func(env BreakerEnv) Breaker { return NewBreaker(*c.Breaker, env) }})
		require.NoError(t, err)
		require.True(t, skipping.untimed && !timed.untimed)
		var calls [3]struct {
			a, b         Call
			begun, inAir bool
		}
		for range 100 {
			clock.at += time.Duration(rapid.IntRange(0, 2).Draw(t, "gap")) * sec
			call := &calls[rapid.IntRange(0, 2).Draw(t, "call")]
			if !call.begun {
				o := CallOptions{Within: rapid.SampledFrom([]time.Duration{0, 0, 4 * sec}).Draw(t, "within")}
				call.a, call.b = skipping.Begin(o), timed.Begin(o)
			}
			var got, want Decision
			if call.inAir {
				o := rapid.SampledFrom([]Outcome{down503, ok200, notFound404}).Draw(t, "outcome")
				got, want = skipping.Done(&call.a, o), timed.Done(&call.b, o)
			} else {
				got, want = skipping.Send(&call.a), timed.Send(&call.b)
			}
			require.Equal(t, want, got)
			call.begun, call.inAir = !got.Stop, !got.Stop && !call.inAir
		}
	})
}

func TestCoreAllocatesNothing(t *testing.T) {
	b := newBench(t, Default())
	assert.Zero(t, testing.AllocsPerRun(1000, func() {
		b.at += sec
		c := b.Begin(CallOptions{})
		b.Send(&c)
		b.Done(&c, down503)
		b.Send(&c)
		b.Done(&c, ok200)
	}))
}
