package simtest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/properties/simtest"
)

// pluggedBackoff doubles from 50ms. With skew 1 its exponent is off by one.
type pluggedBackoff struct{ skew int }

func (b pluggedBackoff) Wait(retry int, _ time.Duration, _ uint64) time.Duration {
	return 50 * time.Millisecond << (retry - 1 + b.skew)
}

// pluggedBudget earns one retry for each price first attempts, and holds one at most.
type pluggedBudget struct{ price, earned int }

func (b *pluggedBudget) First(time.Duration)      { b.earned++ }
func (b *pluggedBudget) Succeeded(time.Duration)  {}
func (b *pluggedBudget) Ready(time.Duration) bool { return b.earned >= b.price }
func (b *pluggedBudget) Spend(time.Duration)      { b.earned = 0 }

// pluggedBreaker opens for 300ms at any failure, and then lets so many probes in.
type pluggedBreaker struct {
	changed     func(policies.State)
	probes, out int
	state       policies.State
	since       time.Duration
	generation  uint64
}

func (b *pluggedBreaker) move(now time.Duration, to policies.State) {
	b.state, b.since, b.out = to, now, 0
	b.generation++
	b.changed(to)
}

func (b *pluggedBreaker) Ready(now time.Duration) bool {
	if b.state == policies.StateOpen {
		return now-b.since >= 300*time.Millisecond
	}
	return b.state == policies.StateClosed || b.out < b.probes
}

func (b *pluggedBreaker) Admit(now time.Duration) (policies.Permit, bool) {
	if !b.Ready(now) {
		return policies.Permit{}, false
	}
	if b.state == policies.StateOpen {
		b.move(now, policies.StateHalfOpen)
	}
	b.out++
	return policies.Permit{Ticket: b.generation, Probe: b.state == policies.StateHalfOpen}, true
}

func (b *pluggedBreaker) Record(now time.Duration, p policies.Permit, h policies.Health) {
	switch {
	case p.Ticket != b.generation:
	case h == policies.HealthBad:
		b.move(now, policies.StateOpen)
	case h == policies.HealthGood && p.Probe:
		b.move(now, policies.StateClosed)
	default:
		b.out--
	}
}

// pluggedLimiter admits so many requests in each whole second.
type pluggedLimiter struct {
	limit, taken int
	second       time.Duration
}

func (l *pluggedLimiter) Take(now time.Duration) (bool, time.Duration) {
	if second := now.Truncate(time.Second); second != l.second {
		l.second, l.taken = second, 0
	}
	l.taken++
	return l.taken <= l.limit, l.second + time.Second - now
}

// pluggedStore keeps keys in a map, which a crash empties unless it is durable.
type pluggedStore struct {
	durable bool
	orders  map[journal.ID]uint32
}

func (s *pluggedStore) Check(actors.StoreRequest) uint32              { return 0 }
func (s *pluggedStore) Recheck(r actors.StoreRequest) uint32          { return s.orders[r.Key] }
func (s *pluggedStore) Committed(r actors.StoreRequest, order uint32) { s.orders[r.Key] = order }
func (s *pluggedStore) Answered(actors.StoreRequest, uint32)          {}

func (s *pluggedStore) Crash(int) {
	if !s.durable {
		clear(s.orders)
	}
}

func TestPluggedPartsAreJudged(t *testing.T) {
	backoff := func(skew int) simtest.Option {
		return simtest.Backoff("app", func() policies.Backoff { return pluggedBackoff{skew} })
	}
	budget := func(price int) simtest.Option {
		return simtest.Budget("app", func() policies.Budget { return &pluggedBudget{price: price} })
	}
	breaker := func(probes int) simtest.Option {
		return simtest.Breaker("app", func(env policies.BreakerEnv) policies.Breaker {
			return &pluggedBreaker{changed: env.Changed, probes: probes}
		})
	}
	limiter := func(limit int) simtest.Option {
		return simtest.Limiter("orders", func() policies.Limiter { return &pluggedLimiter{limit: limit} })
	}
	store := func(durable bool) simtest.Option {
		return simtest.Store("orders", func() actors.Store { return &pluggedStore{durable, map[journal.ID]uint32{}} })
	}
	for _, c := range []struct {
		requires, property string
		good, bad          simtest.Option
		path, value        string
	}{
		{"backoff app", "backoff", backoff(0), backoff(1), "clients.app.policy.backoff", "{base: 50ms, jitter: none}"},
		{"budget app", "retry-load", budget(5), budget(2), "services.orders.fail_before_commit", "0.5"},
		{"breaker app", "single-probe", breaker(1), breaker(2), "faults", "[{kind: down, target: orders, at: 1s, for: 3s}]"},
		// A fixed window lets twice its limit through around its edge.
		{"limiter orders", "rate-limit", limiter(5), limiter(10), "services.orders.limiter", "{rate: 5, burst: 10}"},
		{"store orders", "no-duplicate-orders", store(true), store(false), "faults", "[{kind: crash, target: orders, at: 1s, for: 100ms}]"},
	} {
		t.Run(c.requires, func(t *testing.T) {
			s := hostedShop(t, "clients.app.policy", hostedPolicy, "clients.app.think", "{exponential: 100ms}", c.path, c.value, "properties", "{"+c.property+": {}}")
			small := hostedSaved(t, s, c.bad)
			assert.Equal(t, journal.Violated, simtest.Run(t, small, c.bad).Properties[c.property].Verdict)
			assert.Equal(t, []string{c.requires}, small.Requires)
			assert.Equal(t, small.Digest, simtest.Run(t, small, c.bad).Digest)
			assert.True(t, simtest.Run(t, small, c.good).OK)
			simtest.Check(t, s, c.good, simtest.SaveIn(t.TempDir()))
		})
	}
}
