package policies

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func breakerBench(t *testing.T, c BreakerConfig) *bench { return newBench(t, Config{Breaker: &c}) }

// awaitProbe checks that the breaker stays shut for exactly the cooldown.
func (b *bench) awaitProbe(cooldown time.Duration) {
	b.t.Helper()
	b.at += cooldown - 1
	require.False(b.t, b.Ready(), "ready before %v", cooldown)
	require.True(b.t, b.refused())
	b.at++
	require.True(b.t, b.Ready(), "not ready after %v", cooldown)
}

func TestWhatABreakerCounts(t *testing.T) {
	for o, want := range map[Outcome]Health{
		{}: HealthGood, {Status: 200}: HealthGood, {Status: 399}: HealthGood,
		{Status: 400}: HealthNeutral, {Status: 408}: HealthNeutral, {Status: 429}: HealthNeutral, {Status: 499}: HealthNeutral, {Kind: OutcomeCanceled}: HealthNeutral,
		{Status: 500}: HealthBad, {Status: 503, Final: true}: HealthBad,
		{Kind: OutcomeTimedOut}: HealthBad, {Kind: OutcomeExpired}: HealthBad, {Kind: OutcomeBroken}: HealthBad, {Kind: OutcomeNotSent}: HealthBad,
	} {
		b := breakerBench(t, BreakerConfig{Failures: 2})
		b.finish(down503, o)
		got := HealthBad
		if b.State() == StateClosed {
			b.finish(down503)
			got = map[State]Health{StateClosed: HealthGood, StateOpen: HealthNeutral}[b.State()]
		}
		assert.Equal(t, want, got, "%+v", o)
	}
}

func TestBreakerDefaults(t *testing.T) {
	b := breakerBench(t, BreakerConfig{})
	b.finish(slices.Repeat([]Outcome{down503}, 5)...)
	b.awaitProbe(5 * sec)
	c, d := b.start()
	assert.Equal(t, Decision{Probe: true, Limit: time.Minute, OnLimit: OutcomeCanceled}, d)
	for range 99 {
		require.True(t, b.refused())
	}
	b.Done(c, ok200)
	b.finish(slices.Repeat([]Outcome{down503}, 4)...)
	assert.Equal(t, []State{StateOpen, StateHalfOpen, StateClosed}, b.states, "closing starts a new streak")
}

func TestStaleResultsAreIgnored(t *testing.T) {
	b := breakerBench(t, BreakerConfig{Failures: 1, Cooldown: time.Minute})
	whileOpen, _ := b.start()
	whileProbing, _ := b.start()
	afterClosing, _ := b.start()
	b.at = sec
	b.finish(down503)
	b.at = 2 * sec
	b.Done(whileOpen, ok200)
	b.awaitProbe(59 * sec)
	probe, _ := b.start()
	b.Done(whileProbing, ok200)
	assert.True(t, b.refused())
	b.Done(probe, ok200)
	b.Done(afterClosing, down503)
	assert.Equal(t, []State{StateOpen, StateHalfOpen, StateClosed}, b.states)
}

func TestNeutralProbeFreesItsPlace(t *testing.T) {
	b := breakerBench(t, BreakerConfig{Failures: 1})
	b.finish(down503)
	b.awaitProbe(5 * sec)
	for _, o := range []Outcome{notFound404, {Kind: OutcomeCanceled}, {Status: 429}} {
		c, d := b.start()
		assert.True(t, d.Probe)
		assert.True(t, b.refused())
		b.Done(c, o)
	}
	assert.Equal(t, []State{StateOpen, StateHalfOpen}, b.states)
}

func TestProbeThatNeverReportsLosesItsPlace(t *testing.T) {
	b := breakerBench(t, BreakerConfig{Failures: 1, Cooldown: Zero, ProbeTimeout: 3 * sec})
	b.finish(down503)
	lost, _ := b.start()
	b.awaitProbe(3*sec + 1)
	next, _ := b.start()
	b.Done(lost, ok200)
	assert.True(t, b.refused(), "the lost probe neither closes the breaker nor frees the next one's place")
	b.Done(next, ok200)
	assert.Equal(t, StateClosed, b.State())
}

func TestFailureRate(t *testing.T) {
	rate := BreakerConfig{FailureRate: 0.5, Minimum: 6, Window: 10 * sec}
	b := breakerBench(t, rate)
	b.finish(down503, down503, down503, down503, down503, notFound404)
	assert.Equal(t, StateClosed, b.State(), "below the minimum, and no streak applies")
	b.at = 10*sec + 1
	b.finish(ok200, ok200, ok200, ok200, down503, down503, down503)
	assert.Equal(t, StateClosed, b.State(), "the old failures have left the window")
	b.finish(down503)
	b.awaitProbe(5 * sec)
	b.finish(ok200, down503)
	assert.Equal(t, StateClosed, b.State(), "closing starts a new window")

	rate.Failures = 2
	b = breakerBench(t, rate)
	b.finish(down503, down503)
	assert.Equal(t, StateOpen, b.State(), "either rule opens it")
}

func TestBreakerKeepsProbingThroughALongOutage(t *testing.T) {
	for _, c := range []BreakerConfig{{Failures: 2}, {FailureRate: 0.5, Minimum: 2, Window: sec}} {
		b := breakerBench(t, c)
		b.finish(down503, down503)
		for b.at < 20*time.Minute {
			b.awaitProbe(5 * sec)
			b.finish(down503)
		}
		b.awaitProbe(5 * sec)
		b.finish(ok200)
		assert.Equal(t, StateClosed, b.State())
	}
}

func TestCooldownStretchesToItsCapAndStartsAgain(t *testing.T) {
	b := breakerBench(t, BreakerConfig{Failures: 1, Cooldown: sec, CooldownFactor: 2, CooldownCap: 5 * sec})
	for range 2 {
		for _, cooldown := range append([]time.Duration{1, 2, 4}, slices.Repeat([]time.Duration{5}, 70)...) {
			b.finish(down503)
			b.awaitProbe(cooldown * sec)
		}
		b.finish(ok200)
	}
}

func TestCooldownJitterSpreadsAFleet(t *testing.T) {
	b := breakerBench(t, BreakerConfig{Failures: 1, Cooldown: 10 * sec, CooldownJitter: 0.5})
	var fleet []*Policy
	for i := range 1000 {
		p := b.For(strconv.Itoa(i))
		c := p.Begin(CallOptions{})
		p.Send(&c)
		p.Done(&c, down503)
		fleet = append(fleet, p)
	}
	readyAt := func(at time.Duration) int {
		b.at = at
		return len(slices.DeleteFunc(slices.Clone(fleet), func(p *Policy) bool { return !p.Ready() }))
	}
	assert.Zero(t, readyAt(10*sec-1))
	for i := 1; i < 5; i++ {
		assert.InDelta(t, 200*i, readyAt(time.Duration(10+i)*sec), 4*16) // √(1,000 × 0.25) < 16
	}
	assert.Equal(t, 1000, readyAt(15*sec))
	assert.Equal(t, StateClosed, b.State(), "each has a breaker of its own")
}

func TestCountingCalls(t *testing.T) {
	b := newBench(t, Config{Attempts: 3, Breaker: &BreakerConfig{Failures: 2, Counts: CountsCalls}})
	call := func(outcomes ...Outcome) {
		c := b.Begin(CallOptions{})
		for _, o := range outcomes {
			require.False(t, b.Send(&c).Stop)
			b.Done(&c, o)
		}
	}
	call(down503, down503, down503)
	call(down503, down503, ok200)
	call(down503, down503, down503)
	assert.Equal(t, StateClosed, b.State())
	call(down503, down503, down503)
	assert.Equal(t, StateOpen, b.State())
}

func TestCallWhoseRetryIsRefusedCountsAsFailed(t *testing.T) {
	b := newBench(t, Config{Attempts: 2, Budget: &BudgetConfig{Ratio: 1, Window: sec}, Breaker: &BreakerConfig{Failures: 1, Counts: CountsCalls}})
	c, _ := b.start()
	require.False(t, b.Done(c, down503).Stop)
	b.at = 2 * sec
	assert.Equal(t, stopped(ReasonBudget), b.Send(c))
	assert.Equal(t, StateOpen, b.State())
}

func TestReplicasShareTheBudget(t *testing.T) {
	b := newBench(t, Config{Attempts: 9, Budget: &BudgetConfig{Ratio: 1}, Breaker: &BreakerConfig{Failures: 1, Scope: ScopeReplica}})
	one, two := b.For("1"), b.For("2")
	c := b.Begin(CallOptions{})
	one.Send(&c)
	require.False(t, one.Done(&c, down503).Stop)
	assert.False(t, one.Ready())
	require.False(t, two.Send(&c).Stop)
	assert.Equal(t, stopped(ReasonBudget), two.Done(&c, down503))
}
