package scenario

import (
	"io/fs"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/netsim"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/simclock"
)

const (
	fixture = "testdata/v1/scenario.yaml"
	small   = `version: 1
duration: 10s
clients:
  app:
    target: orders
    think: 1s
    policy:
      attempts: 4
      budget: {ratio: 0.3}
services:
  orders: {fail_after_commit: 0.3}
faults:
  - {kind: down, target: orders, at: 1s, for: 1s}
  - {kind: stall, target: orders, at: 2s, for: 1s}
`
)

func parse(t testing.TB, text string, o Options) *Scenario {
	t.Helper()
	s, err := Parse("f", []byte(text), o)
	require.NoError(t, err, text)
	return s
}

func everyKey() *Scenario {
	const ms, s = time.Millisecond, time.Second
	return &Scenario{
		Version: 1, Name: "every-key", About: "Each key, set to something other than its default.",
		System: actors.System{
			Seed: math.MaxUint64, Duration: 10 * s, Drain: policies.Zero,
			Network: netsim.Link{Latency: simclock.Normal(2*ms, ms/2), Loss: 0.01, Duplicate: 0.02},
			Clients: map[string]actors.Client{
				"closed": {
					Target: "api", Instances: 2, Callers: 3, Think: simclock.Exponential(s), Lookup: &actors.Lookup{After: 2 * s, Attempts: 5},
					Policy: actors.Policy{
						Attempts: policies.Unlimited, Timeout: 500 * ms, Deadline: 3 * s,
						Backoff: &policies.BackoffConfig{Base: 50 * ms, Factor: 1.5, Cap: 2 * s, Jitter: policies.JitterEqual},
						Budget:  &policies.BudgetConfig{Kind: policies.BudgetBucket, Ratio: 0.1, Window: 5 * s, Reserve: 1, Size: 4},
						Breaker: &actors.Breaker{Probes: policies.Unlimited, BreakerConfig: policies.BreakerConfig{
							Failures: 3, FailureRate: 0.5, Window: 4 * s, Minimum: 6, Counts: policies.CountsCalls, Cooldown: s,
							CooldownJitter: 0.25, CooldownFactor: 2, CooldownCap: 8 * s, ProbeTimeout: 7 * s, Scope: policies.ScopeReplica,
						}},
					},
				},
				"open":   {Target: "api", Rate: 2.5, Policy: actors.Policy{Keys: policies.KeysNone, Retry: policies.RetryAll}},
				"bursty": {Target: "db", Callers: 2, Bursts: []actors.Burst{{At: s, Calls: 3, Callers: 1}}},
			},
			Services: map[string]actors.Service{
				"api": {
					Time: simclock.LogNormal(10*ms, 80*ms), Replicas: 2, Workers: 8, Queue: policies.Zero, DropExpired: true,
					Limiter: &policies.LimiterConfig{Rate: 50, Burst: 20}, FailBeforeCommit: 0.1, FailAfterCommit: 0.2,
					Store: actors.StoreResponseCache, KeyTTL: 24 * time.Hour, RetryAfterFormat: actors.RetryAfterDate,
					Downstream: &actors.Downstream{Target: "db", Policy: actors.Policy{Attempts: 2}},
				},
				"db": {Time: simclock.Uniform(ms, 5*ms)},
			},
			Faults: []actors.Fault{
				{Kind: actors.FaultDown, Target: "api", At: s, For: s, Replica: new(0)},
				{Kind: actors.FaultFlaky, Target: "db", At: 2 * s, Next: 3},
				{Kind: actors.FaultErrors, Target: "api", At: 3 * s, For: s, Share: 0.5, Status: 429, RetryAfter: 2 * s},
				{Kind: actors.FaultPartition, Target: "db", At: 4 * s, For: s, Direction: netsim.Replies},
				{Kind: actors.FaultSpike, Target: "open", At: 5 * s, For: s, Factor: 4},
			},
		},
		Properties: map[string]Property{
			"retry-load": {Max: 1.5, Window: policies.Zero, Reserve: 2}, "recovers": {Within: 2 * s, To: 0.8},
			"success-rate": {Min: 0.5}, "mine": {Optional: true},
		},
		Variants: []Variant{{"calm", []Change{{"faults", "null"}, {"services.db.time", "1ms"}}}},
		Digest:   "0123456789012345", Requires: []string{"property mine"}, Replay: "go test -run '^TestCheckout$'",
	}
}

func TestVersion1(t *testing.T) {
	s, err := Load(fixture, Options{})
	require.NoError(t, err)
	assert.Equal(t, everyKey(), s)
}

func TestBuiltins(t *testing.T) {
	require.Contains(t, Builtins(), "flaky-orders")
	for _, name := range Builtins() {
		s, err := Load(name, Options{})
		require.NoError(t, err)
		assert.Equal(t, name, s.Name)
		assertRoundTrip(t, s)
	}
}

func TestLoadFindsFilesAndBuiltins(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("order-lab", []byte(small), 0o600))
	require.NoError(t, os.WriteFile("mine.yaml", []byte(small), 0o600))
	require.NoError(t, os.Mkdir("failure-lab", 0o700))
	for arg, group := range map[string]string{"order-lab": "app", "mine.yaml": "app", "failure-lab": "app", "flaky-orders": "checkout"} {
		s, err := Load(arg, Options{})
		require.NoError(t, err)
		assert.Contains(t, s.Clients, group)
		assert.Equal(t, strings.TrimSuffix(arg, ".yaml"), s.Name)
		assert.EqualValues(t, 1, s.Seed)
	}
	_, err := Load("flaky-order", Options{})
	assert.ErrorContains(t, err, `did you mean "flaky-orders"?`)
	_, err = Load("gone.yaml", Options{})
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = Load(".", Options{})
	assert.ErrorContains(t, err, "is a directory")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := strings.ReplaceAll(small, "orders", "café")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"byte-order mark": "\ufeff" + clean,
		"UTF-16":          utf16,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"comments":        "# top\n" + strings.ReplaceAll(clean, "\n", " # why\n\n"),
		"trailing blanks": strings.ReplaceAll(clean, "\n", " \t\n"),
		"mixed accents":   strings.Replace(clean, "é", "e\u0301", 2),
		"spellings":       strings.NewReplacer("0.3", "30%", "down", "Down", " 4", ` "4"`, "10s", "10_000 ms").Replace(clean),
		"merge keys":      strings.NewReplacer("- {kind: down", "- &f {kind: down", "stall, target: café, at: 2s, for: 1s", "stall, at: 2s, <<: *f").Replace(clean),
		"JSON": `{"services":{"caf\u00e9":{"fail_after_commit":3e-1}},"duration":"10s","properties":null,
	"clients": {
		"app": {"policy": {"budget": {"ratio": 0.3}, "attempts": 4}, "think": "1s", "target": "café"}
	},
	"faults": [{"kind":"down","target":"café","at":"1s","for":"1s"},
		{"kind":"stall","target":"café","at":"2s","for":"1s"}]}`,
	} {
		assert.Equal(t, parse(t, clean, Options{}), parse(t, text, Options{}), name)
	}
}

func TestErrorsGiveLineKeyAndMend(t *testing.T) {
	for _, c := range [][3]string{
		{"attempts", "atempts", `f:8: clients.app.policy.atempts: unknown key; did you mean "attempts"?`},
		{"    target: orders\n", "", `f:4: clients.app.target: missing; name a service: choose from orders`},
		{"target: orders\n", "target: order\n", `f:5: clients.app.target: there is no service named "order"; did you mean "orders"?`},
		{"commit: 0.3", "commit: 30", `f:11: services.orders.fail_after_commit: is a share, so it must be from 0 to 1; for 30 percent write 0.3 or 30%`},
		{"think: 1s", "think: 5", `f:6: clients.app.think: "5" has no unit; write 5s or 5ms`},
		{"2s, for: 1s", "2s", `f:14: faults.1.for: missing; say how long the fault lasts, as in for: 5s`},
		{"duration: 10s\n", "", `f:1: duration: missing; say for how long calls start, as in duration: 60s`},
		{"version: 1", "future: 1\nvariants: 1\nversion: 2", `f:3: version: the file is version 2, newer than the version 1 that this release reads; upgrade retrysim`},
		{"  app:\n", "  app.v2:\n    rate: 1\n", `f:5: clients."app.v2".rate: a group takes only one of think, rate and bursts; remove the other`},
		{"faults:", "variants: [{name: a}, {name: a}]\nfaults:", `f:12: variants.1.name: an earlier variant is named "a" too; rename one`},
		{"faults:", "variants:\n- name: a\n  set:\n    seed: 2\n    clients.app.think: 1\nfaults:", `f:16: variant "a": clients.app.think: "1" has no unit; write 1s or 1ms`},
	} {
		_, err := Parse("f", []byte(strings.Replace(small, c[0], c[1], 1)), Options{})
		assert.EqualError(t, err, c[2])
		assert.ErrorAs(t, err, new(*policies.FieldError))
	}
}

func TestChecked(t *testing.T) {
	assert.Equal(t, map[string]Property{
		"no-duplicate-orders": {Optional: true}, "single-probe": {Optional: true},
		"retry-load": {Max: 1.2, Window: 10 * time.Second, Optional: true},
	}, parse(t, small, Options{}).Checked())
	assert.Empty(t, parse(t, small+"properties: {}", Options{}).Checked())
	assert.Equal(t, map[string]Property{"recovers": {Within: 30 * time.Second, To: 0.9}},
		parse(t, small+"properties:\n  recovers:\n", Options{}).Checked())
}
