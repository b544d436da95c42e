package properties_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/properties"
)

// A lesson is one run of a built-in scenario, with the times of its clients' events.
type lesson struct {
	*journal.Result
	setup                              *journal.Setup
	firsts, retries, probes, successes moments
}

func (*lesson) Kinds() journal.KindSet { return journal.Kinds(journal.AttemptSent, journal.CallEnded) }

func (l *lesson) Observe(e *journal.Event) {
	switch {
	case l.setup.Groups[e.Group].Downstream:
	case e.Kind == journal.CallEnded:
		if e.Reason == journal.ReasonSuccess {
			l.successes = append(l.successes, e.At)
		}
	case e.Probe:
		l.probes = append(l.probes, e.At)
	case e.Attempt == 1:
		l.firsts = append(l.firsts, e.At)
	default:
		l.retries = append(l.retries, e.At)
	}
}

// learn runs a variant. Each of set is PATH=VALUE.
func learn(t *testing.T, builtin, variant string, set ...string) *lesson {
	t.Helper()
	o := scenario.Options{Variant: variant}
	for _, text := range set {
		change, err := scenario.ParseChange(text)
		require.NoError(t, err)
		o.Set = append(o.Set, change)
	}
	s, err := scenario.Load(builtin, o)
	require.NoError(t, err)
	l := new(lesson)
	sink := func(setup *journal.Setup) journal.Sink { l.setup = setup; return l }
	l.Result, err = properties.Run(t.Context(), s, properties.Options{Sinks: []func(*journal.Setup) journal.Sink{sink}})
	require.NoError(t, err)
	return l
}

// breaks asserts that these properties were violated, and that all the others were exercised and held.
func (l *lesson) breaks(t *testing.T, violated ...string) {
	t.Helper()
	assert.Subset(t, slices.Collect(maps.Keys(l.Properties)), violated)
	for name, p := range l.Properties {
		want := journal.Held
		if slices.Contains(violated, name) {
			want = journal.Violated
		}
		assert.Equal(t, want, p.Verdict, "%s: %s", name, p.Detail)
	}
}

func (l *lesson) success(group string) float64 {
	return float64(l.Clients[group].Succeeded) / float64(l.Clients[group].Calls)
}

// load is that of the attempts sent between two whole seconds.
func (l *lesson) load(from, to time.Duration) float64 {
	return 1 + float64(len(l.retries.during(from, to)))/float64(len(l.firsts.during(from, to)))
}

// moments are times in order.
type moments []time.Duration

// during returns those from one whole second up to another.
func (m moments) during(from, to time.Duration) moments {
	i, _ := slices.BinarySearch(m, from*time.Second)
	j, _ := slices.BinarySearch(m, to*time.Second)
	return m[i:j]
}

// densest returns the most that lie within one width.
func (m moments) densest(width time.Duration) (most int) {
	for i, at := range m {
		j, _ := slices.BinarySearch(m, at+width)
		most = max(most, j-i)
	}
	return most
}

// integration/validation runs it on more seeds, and the naive variant for 21 minutes.
func TestLessonRetryStorm(t *testing.T) {
	if testing.Short() {
		t.Skip("two million attempts")
	}
	for _, variant := range []string{"naive", "backoff", "jitter"} {
		l := learn(t, "retry-storm", variant)
		l.breaks(t, "retry-load", "recovers")
		assert.Zero(t, len(l.successes.during(90, 120)), variant)
		assert.InDelta(t, 4, l.load(90, 120), 0.05, variant)
	}
	budget, breaker := learn(t, "retry-storm", "budget"), learn(t, "retry-storm", "breaker")
	for _, l := range []*lesson{budget, breaker} {
		l.breaks(t)
		assert.InEpsilon(t, 30*2000, len(l.successes.during(90, 120)), 0.02)
	}
	assert.Less(t, breaker.Recovery.AfterMS, budget.Recovery.AfterMS)
	assert.Less(t, budget.Recovery.AfterMS, 5000.0)
}

func TestLessonThunderingHerd(t *testing.T) {
	// Each wave is the whole herd at one instant. Four come after the outage, and each finds ten places.
	waves := learn(t, "thundering-herd", "no-jitter")
	waves.breaks(t, "success-rate")
	assert.Equal(t, 50, waves.retries.during(2, 10).densest(1))
	assert.Len(t, waves.successes, 40)

	full, equal := learn(t, "thundering-herd", "full-jitter"), learn(t, "thundering-herd", "equal-jitter")
	for _, l := range []*lesson{full, equal} {
		l.breaks(t)
		assert.Zero(t, l.Services["api"].Shed)
		assert.LessOrEqual(t, l.retries.during(2, 10).densest(20*time.Millisecond), 10)
	}
	assert.Less(t, equal.Clients["herd"].Attempts, full.Clients["herd"].Attempts)

	forEver := learn(t, "thundering-herd", "for-ever")
	assert.Len(t, forEver.successes, 50)
	assert.Greater(t, forEver.Clients["herd"].Load, 2000.0/14, "an attempt every 14ms, all through the outage")
}

func TestLessonLockstepProbes(t *testing.T) {
	lockstep, jittered := learn(t, "lockstep-probes", "lockstep"), learn(t, "lockstep-probes", "jittered")
	lockstep.breaks(t)
	jittered.breaks(t)
	assert.Equal(t, 100, lockstep.probes.densest(time.Second), "the whole fleet")
	assert.Less(t, jittered.probes.densest(time.Second), 50)
	// The outage ends at 24.5s.
	assert.Empty(t, lockstep.successes.during(24, 29))
	assert.NotEmpty(t, jittered.successes.during(24, 25))
	assert.Greater(t, jittered.Recovery.AfterMS, lockstep.Recovery.AfterMS, "the price: its last breakers close later")
}

func TestLessonPartialOutage(t *testing.T) {
	none, shared, each := learn(t, "partial-outage", "no-breaker"), learn(t, "partial-outage", "shared-breaker"), learn(t, "partial-outage", "per-replica")
	none.breaks(t, "success-rate")
	shared.breaks(t, "success-rate")
	each.breaks(t)
	assert.Less(t, shared.success("app"), 0.5)
	assert.Greater(t, none.success("app"), 0.85)
	// Flapping: each of the ten breakers opens again and again, and lets calls through in between.
	assert.Greater(t, shared.Clients["app"].BreakerTrips, int64(100))
	assert.Greater(t, len(shared.firsts.during(15, 50)), 1000)
	assert.Zero(t, each.Clients["app"].Failed.Breaker)
}

func TestLessonDeepRetries(t *testing.T) {
	perCall := func(variant string, violated ...string) float64 {
		l := learn(t, "deep-retries", variant)
		l.breaks(t, violated...)
		return float64(l.Services["database"].Requests) / float64(l.Clients["app"].Calls)
	}
	assert.Equal(t, 64.0, perCall("every-tier", "retry-load"))
	assert.Equal(t, 4.0, perCall("one-tier", "retry-load"))
	for variant, bound := range map[string]float64{"budgets": 1.728, "one-tier-budget": 1.2} {
		got := perCall(variant)
		assert.LessOrEqual(t, got, bound, variant)
		assert.Greater(t, got, bound-0.01, variant)
	}
}

func TestLessonDeadlineBudget(t *testing.T) {
	without, with := learn(t, "deadline-budget", "no-propagation"), learn(t, "deadline-budget", "propagation")
	without.breaks(t, "recovers")
	with.breaks(t)
	assert.Greater(t, without.Services["gateway"].Wasted, without.Clients["app"].Calls/4)
	assert.Greater(t, without.Services["payments"].Unconfirmed, without.Services["payments"].Orders/4)
	assert.Zero(t, with.Services["gateway"].Wasted+with.Services["payments"].Wasted)
	assert.Greater(t, without.Recovery.AfterMS, 8000.0)
	assert.Less(t, with.Recovery.AfterMS, 1000.0)
}

func TestLessonBankedCredit(t *testing.T) {
	lifetime, window := learn(t, "banked-credit", "lifetime"), learn(t, "banked-credit", "window")
	lifetime.breaks(t, "retry-load")
	window.breaks(t)
	assert.Less(t, lifetime.Clients["app"].Load, 1.2, "its total looks fine")
	assert.InDelta(t, 4, lifetime.load(600, 630), 0.1)
	assert.InDelta(t, 1+0.2*(30+10)/30, window.load(600, 630), 0.03, "the outage's credit, and one window's before it")
}

func TestLessonTightBudget(t *testing.T) {
	learn(t, "tight-budget", "no-budget").breaks(t, "retry-load", "recovers")

	ten := learn(t, "tight-budget", "ten-percent")
	ten.breaks(t, "recovers")
	assert.Zero(t, len(ten.successes.during(30, 480)))

	two := learn(t, "tight-budget", "two-percent")
	two.breaks(t)
	assert.InDelta(t, 181_000, two.Recovery.AfterMS, 4*16_000, "the drain of a Poisson queue varies by 16s")

	short := learn(t, "tight-budget", "short-queue")
	short.breaks(t)
	assert.Less(t, short.Recovery.AfterMS, 1000.0)
}

func TestLookupsSettleUnconfirmedOrders(t *testing.T) {
	const lookup = "clients.team-a.lookup={after: 1s}"
	// With one attempt, each failure after a commit leaves an order unconfirmed.
	run := func(set ...string) *lesson {
		return learn(t, "order-lab", "", append(set, "clients.team-a.policy={attempts: 1}", "services.orders.limiter=null")...)
	}
	without, with := run(), run(lookup)
	unconfirmed := without.Services["orders"].Unconfirmed
	require.Positive(t, unconfirmed)
	assert.Zero(t, without.Services["orders"].Settled)

	assert.Equal(t, unconfirmed, with.Services["orders"].Unconfirmed)
	assert.Equal(t, unconfirmed, with.Services["orders"].Settled)
	assert.Equal(t, unconfirmed+20*3, with.Clients["team-a"].Lookups, "and three in vain for each call to the dead server")
	assert.Equal(t, without.Clients["team-a"].Attempts, with.Clients["team-a"].Attempts, "a lookup is not a retry")
	assert.Equal(t, without.Digest, with.Digest)

	forgetful := run(lookup, "services.orders.key_ttl=500ms").Services["orders"]
	assert.Equal(t, unconfirmed, forgetful.Unconfirmed)
	assert.Zero(t, forgetful.Settled, "the key expired before anyone asked")
}
