package simtest_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/policies/httppolicy"
	"github.com/retrysim/retrysim/properties/simtest"
)

// Check also fails if no run exercises one of these properties.
func TestHostedPolicyTransportKeepsEveryClientPropertyUnderChaos(t *testing.T) {
	for name, changes := range map[string][]string{
		"seconds": nil,
		"dates": {
			"services.orders.retry_after_format", "date", "clients.app.policy.backoff.jitter", "decorrelated",
			"clients.app.policy.breaker", "{failure_rate: 0.5, window: 2s, minimum: 10, cooldown: 500ms, cooldown_jitter: 0.5, counts: calls}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := hostedShop(t, append([]string{
				"duration", "15s", "network.loss", "0.02", "network.duplicate", "0.02",
				"services.orders.fail_after_commit", "0.1", "services.orders.limiter", "{rate: 25, burst: 10}",
				"clients.app.policy", `{attempts: 4, timeout: 600ms, deadline: 1500ms, backoff: {base: 50ms, cap: 1s},
  budget: {ratio: 0.2}, breaker: {failures: 4, cooldown: 500ms}}`,
				"properties", `{no-duplicate-orders: {}, no-lost-orders: {}, retry-load: {}, single-probe: {}, breaker-cooldown: {},
  safe-retries: {}, retry-after: {}, deadline: {}, backoff: {}, recovers: {within: 4s}, success-rate: {min: 0.1}}`,
			}, changes...)...)
			client := simtest.Client("app", func(env simtest.Env) simtest.Call {
				report := env.ReportBreaker()
				p, err := policies.New(s.Clients["app"].Policy.Config(), policies.Options{
					Clock: env.Clock, Seed: env.Seed,
					Hooks: policies.Hooks{StateChange: func(c policies.StateChange) { report(c.To.String()) }},
				})
				require.NoError(t, err)
				transport := httppolicy.NewTransport(p, httppolicy.TransportOptions{Base: env.Transport})
				return func(ctx context.Context, id string) error {
					return hostedRequest(ctx, transport, http.MethodPost, env.URL+"/orders", "", id)
				}
			})
			simtest.Check(t, s, client, simtest.Chaos(), simtest.Seeds(25), simtest.SaveIn(t.TempDir()))
			assert.Equal(t, simtest.Run(t, s, client, simtest.Chaos()).Digest, simtest.Run(t, s, client, simtest.Chaos()).Digest)
		})
	}
}
