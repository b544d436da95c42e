package actors

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/simclock"
)

func TestAClosedLoopThinksCallsAndWaits(t *testing.T) {
	s := callsAt().app(func(c *Client) { c.Think = simclock.Fixed(200 * ms) })
	s.Duration = 1100 * ms
	assert.Equal(t, []time.Duration{200 * ms, 500 * ms, 800 * ms}, column(run(t, s).of(journal.CallStarted), at))
}

func TestABurstFollowsWhatIsStillOwed(t *testing.T) {
	s := callsAt().app(func(c *Client) {
		c.Callers, c.Bursts = 2, []Burst{{Calls: 2}, {At: 50 * ms, Calls: 9, Callers: 1}}
	})
	s.Duration = 400 * ms
	assert.Equal(t, []time.Duration{0, 0, 100 * ms, 100 * ms, 200 * ms, 300 * ms}, column(run(t, s).of(journal.CallStarted), at))
}

func TestDrawsAreKeyed(t *testing.T) {
	open := callsAt().app(func(c *Client) { c.Rate, c.Instances = 20, 3 }).api(func(s *Service) { s.FailBeforeCommit = 0.5 })
	arrivals := column(run(t, open).of(journal.CallStarted), at)
	require.Greater(t, len(arrivals), 100)
	open.app(func(c *Client) { c.Policy = Policy{Attempts: 5, Backoff: &policies.BackoffConfig{}} })
	assert.Equal(t, arrivals, column(run(t, open).of(journal.CallStarted), at), "a policy changes no arrival")

	firstCaller := func(callers int, others ...string) []time.Duration {
		s := callsAt().app(func(c *Client) {
			c.Callers, c.Think, c.Policy = callers, simclock.Exponential(sec), Policy{Attempts: 5, Backoff: &policies.BackoffConfig{}}
		}).api(func(s *Service) { s.FailBeforeCommit, s.Time = 0.5, simclock.Exponential(ms) })
		s.Network.Latency = simclock.Uniform(ms, 9*ms)
		for _, name := range others {
			s.Clients[name] = s.Clients["app"]
		}
		return column(run(t, s).of(journal.AttemptEnded).where(func(e journal.Event) bool { return e.Caller == 0 && int(e.Group) == len(others) }), at)
	}
	require.NotEmpty(t, firstCaller(1))
	assert.Equal(t, firstCaller(1), firstCaller(30, "another"), "other callers change none of this one's draws")
}

func TestALookupFindsAnOrderAndChangesNoDigest(t *testing.T) {
	s := callsAt(0, 5*sec).api(func(s *Service) { s.FailAfterCommit = 1 }).
		with(Fault{Kind: FaultDown, At: sec, For: sec}, Fault{Kind: FaultDown, At: 5 * sec, For: ms})
	_, plain := record(t, s)
	r, w := record(t, s.app(func(c *Client) { c.Lookup = &Lookup{} }))
	assert.Equal(t, []time.Duration{1100 * ms, 2100 * ms, 6 * sec}, column(r.of(journal.LookupSent), at))
	assert.Equal(t, []uint32{1, 0}, column(r.of(journal.LookupAnswered), func(e journal.Event) uint32 { return e.Order }))
	assert.Equal(t, plain.Digest(), w.Digest())
}

func TestARunThatCannotEndIsStopped(t *testing.T) {
	down := Fault{Kind: FaultDown, At: sec, For: sec}
	for want, s := range map[string]*System{
		"its open breaker refuses each call at once": func() *System {
			s := callsAt().app(func(c *Client) { c.Policy.Breaker = &Breaker{} }).with(down)
			s.Network.Latency = simclock.Fixed(ms)
			return s
		}(),
		"its calls take no time": callsAt().with(down),
		"retries without a wait": callsAt(sec).app(func(c *Client) { c.Policy.Attempts = policies.Unlimited }).with(down),
	} {
		w, err := New(s, Options{})
		require.NoError(t, err)
		err = w.Run(t.Context())
		require.ErrorIs(t, err, ErrStuck)
		assert.ErrorContains(t, err, want)
	}
}

func TestARunStopsAtItsEventLimitOrWhenCancelled(t *testing.T) {
	s := callsAt().app(func(c *Client) { c.Callers = 1000 })
	w, err := New(s, Options{MaxEvents: 100})
	require.NoError(t, err)
	require.ErrorIs(t, w.Run(t.Context()), ErrLimit)
	assert.EqualValues(t, 101, w.Events())

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w, err = New(s, Options{Progress: func(time.Duration) { cancel() }})
	require.NoError(t, err)
	require.ErrorIs(t, w.Run(ctx), context.Canceled)
	assert.Less(t, w.Elapsed(), s.Duration)
}

func TestAPluginForNobodyIsRefused(t *testing.T) {
	_, err := New(callsAt(0), Options{Plugins: Plugins{Stores: map[string]func() Store{"app": func() Store { return noStore{} }}}})
	assert.EqualError(t, err, `a store is plugged in for "app", but the scenario has no such service`)
}
