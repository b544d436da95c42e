package properties_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/properties"
	"github.com/retrysim/retrysim/properties/simtest"
)

// soundSystem exercises every property, and keeps them all.
const soundSystem = `
version: 1
name: sound
duration: 16s
network: {latency: {uniform: [1ms, 5ms]}, loss: 0.01, duplicate: 0.01}
clients:
  app:
    target: api
    callers: 20
    think: {exponential: 200ms}
    policy:
      attempts: 3
      timeout: 300ms
      deadline: 1500ms
      backoff: {base: 50ms, jitter: equal}
      budget: {}
      breaker: {failures: 5, cooldown: 500ms}
services:
  api:
    time: {exponential: 30ms}
    limiter: {rate: 100, burst: 5}
    fail_after_commit: 0.05
    downstream: {target: db}
  db: {time: 5ms}
faults:
  - {kind: errors, target: api, at: 4s, for: 500ms, share: 0.5, status: 400}
  - {kind: partition, target: api, at: 5s, for: 2s}
  - {kind: errors, target: api, at: 9s, for: 200ms, status: 429, retry_after: 2s}
properties:
  no-duplicate-orders: {}
  retry-load: {}
  single-probe: {}
  breaker-cooldown: {}
  no-lost-orders: {}
  safe-retries: {}
  retry-after: {}
  deadline: {}
  backoff: {}
  rate-limit: {}
  recovers: {within: 3s}
  success-rate: {min: 0.5}
`

// parsed reads a scenario. Each of set is PATH=VALUE.
func parsed(t *testing.T, text string, set ...string) *scenario.Scenario {
	t.Helper()
	var o scenario.Options
	for _, text := range set {
		change, err := scenario.ParseChange(text)
		require.NoError(t, err)
		o.Set = append(o.Set, change)
	}
	s, err := scenario.Parse("test.yaml", []byte(text), o)
	require.NoError(t, err)
	return s
}

func resultOf(t *testing.T, s *scenario.Scenario, o properties.Options) *journal.Result {
	t.Helper()
	r, err := properties.Run(t.Context(), s, o)
	require.NoError(t, err)
	return r
}

func namesWith(r *journal.Result, verdict journal.Verdict) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Properties)), func(name string) bool { return r.Properties[name].Verdict != verdict })
}

type offByOneBackoff struct{}

func (offByOneBackoff) Wait(retry int, _ time.Duration, _ uint64) time.Duration {
	return 50 * time.Millisecond << retry
}

// sharedKeyStore answers every request with the first order.
type sharedKeyStore struct{ first uint32 }

func (s *sharedKeyStore) Check(actors.StoreRequest) uint32              { return 0 }
func (s *sharedKeyStore) Recheck(actors.StoreRequest) uint32            { return s.first }
func (s *sharedKeyStore) Committed(_ actors.StoreRequest, order uint32) { s.first = order }
func (s *sharedKeyStore) Answered(actors.StoreRequest, uint32)          {}
func (s *sharedKeyStore) Crash(int)                                     {}

// leakyBreaker never gets a probe's place back unless the probe succeeds.
type leakyBreaker struct{ policies.Breaker }

func (b leakyBreaker) Record(now time.Duration, p policies.Permit, h policies.Health) {
	if !p.Probe || h == policies.HealthGood {
		b.Breaker.Record(now, p, h)
	}
}

func breakerOfApp(c policies.BreakerConfig, wrap func(policies.Breaker) policies.Breaker) actors.Plugins {
	return actors.Plugins{Breakers: map[string]func(policies.BreakerEnv) policies.Breaker{
		"app": func(env policies.BreakerEnv) policies.Breaker { return wrap(policies.NewBreaker(c, env)) },
	}}
}

func TestASoundSystemKeepsEveryProperty(t *testing.T) {
	r := resultOf(t, parsed(t, soundSystem), properties.Options{})
	assert.Len(t, namesWith(r, journal.Held), 12, "%+v", r.Properties)
	assert.True(t, r.OK)
}

// Only hosted code can miss its deadline.
func TestEachMistakeBreaksItsProperty(t *testing.T) {
	const policy = "clients.app.policy."
	for name, c := range map[string]struct {
		set     []string
		plugins actors.Plugins
		broken  []string
	}{
		"a store that ignores keys": {set: []string{"services.api.store=none"}, broken: []string{"no-duplicate-orders"}},
		"keys that expire too soon": {set: []string{"services.api.key_ttl=10ms"}, broken: []string{"no-duplicate-orders"}},
		"a tier that drops the key": {
			set: []string{"services.api.downstream.policy={keys: none}", "services.db.fail_after_commit=0.05"}, broken: []string{"no-duplicate-orders"},
		},
		"a new key each attempt": {set: []string{policy + "keys=per-attempt"}, broken: []string{"no-duplicate-orders", "safe-retries"}},
		"a tier with no budget": {
			set: []string{"services.api.downstream.policy={attempts: 9}", "services.db.fail_before_commit=0.3"}, broken: []string{"retry-load"},
		},
		"everyone probes":     {set: []string{policy + "breaker.probes=unlimited"}, broken: []string{"single-probe"}},
		"retrying all":        {set: []string{policy + "retry=all"}, broken: []string{"backoff", "retry-after", "safe-retries"}},
		"hoping for too much": {set: []string{"properties.success-rate.min=0.99"}, broken: []string{"success-rate"}},
		"a short cooldown": {
			plugins: breakerOfApp(policies.BreakerConfig{Failures: 5, Cooldown: 400 * time.Millisecond}, func(b policies.Breaker) policies.Breaker { return b }),
			broken:  []string{"breaker-cooldown"},
		},
		"a leaked probe place": {
			plugins: breakerOfApp(policies.BreakerConfig{Failures: 5, Cooldown: 500 * time.Millisecond}, func(b policies.Breaker) policies.Breaker { return leakyBreaker{b} }),
			broken:  []string{"recovers", "success-rate"},
		},
		"an exponent off by one": {
			plugins: actors.Plugins{Backoffs: map[string]func() policies.Backoff{"app": func() policies.Backoff { return offByOneBackoff{} }}},
			broken:  []string{"backoff"},
		},
		"one key for all": {
			plugins: actors.Plugins{Stores: map[string]func() actors.Store{"api": func() actors.Store { return new(sharedKeyStore) }}},
			broken:  []string{"no-lost-orders"},
		},
		"a burst of one too many": {
			plugins: actors.Plugins{Limiters: map[string]func() policies.Limiter{
				"api": func() policies.Limiter { return policies.NewLimiter(policies.LimiterConfig{Rate: 100, Burst: 6}) },
			}},
			broken: []string{"rate-limit"},
		},
	} {
		r := resultOf(t, parsed(t, soundSystem, c.set...), properties.Options{Plugins: c.plugins})
		assert.Equal(t, c.broken, namesWith(r, journal.Violated), name)
		assert.False(t, r.OK, name)
	}
}

// awkwardPolicies adds to the safe ones a reserve, and figures that do not divide evenly.
var awkwardPolicies = rapid.Custom(func(t *rapid.T) actors.Policy {
	p := simtest.SafePolicies().Draw(t, "policy")
	p.Budget.Reserve = rapid.IntRange(0, 3).Draw(t, "reserve")
	p.Budget.Ratio = float64(200_000-rapid.IntRange(0, 150_000).Draw(t, "ratio")) / 1e6
	p.Budget.Window -= time.Duration(rapid.IntRange(0, 999).Draw(t, "window"))
	if p.Backoff != nil {
		p.Backoff.Base -= time.Duration(rapid.IntRange(0, 999).Draw(t, "base"))
		p.Backoff.Factor = rapid.Float64Range(1, 4).Draw(t, "factor")
	}
	return p
})

// simtest's suites have no reserves, and few crashes of a tier that has borrowed.
func TestCorrectPoliciesRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	scenarios, kept := simtest.Scenarios(simtest.Space{Policies: awkwardPolicies, MaxCallers: 40}), map[string]bool{}
	for i := range 200 {
		s, reserve := scenarios.Example(i), 0
		for _, c := range s.Clients {
			reserve = max(reserve, c.Instances*c.Policy.Budget.Reserve)
		}
		for name, v := range s.Services {
			if v.Downstream != nil {
				reserve = max(reserve, v.Replicas*v.Downstream.Policy.Budget.Reserve)
			}
			if v.Limiter != nil {
				v.Limiter = &policies.LimiterConfig{Rate: v.Limiter.Rate / 3, Burst: v.Limiter.Burst}
				s.Services[name] = v
			}
		}
		s.Properties["retry-load"] = scenario.Property{Reserve: reserve}
		for n := range time.Duration(3) {
			s.Faults = append(s.Faults, actors.Fault{Kind: actors.FaultCrash, Target: "api", At: (n + 1) * s.Duration / 4, For: time.Millisecond})
		}

		r := resultOf(t, s, properties.Options{})
		require.True(t, r.OK, "example %d: %+v", i, r.Properties)
		for _, name := range namesWith(r, journal.Held) {
			kept[name] = true
		}
		for name, c := range r.Clients {
			f := c.Failed
			require.Equal(t, c.Calls, c.Succeeded+f.Attempts+f.Budget+f.Breaker+f.Deadline+f.Permanent+f.Unfinished, "example %d: %s", i, name)
		}
	}
	assert.Len(t, kept, 10)
}
