//nolint:bodyclose // *http.Response is only a type argument here
package findings

import (
	"net/http"
	"testing"
	"time"

	"github.com/failsafe-go/failsafe-go/budget"
	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/failsafehttp"
	"github.com/failsafe-go/failsafe-go/timeout"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/policies/httppolicy"
	"github.com/retrysim/retrysim/properties/simtest"
)

func failsafeBreaker(delay time.Duration) simtest.Option {
	return over(func(env simtest.Env) http.RoundTripper {
		report := env.ReportBreaker()
		breaker := circuitbreaker.NewBuilder[*http.Response]().
			WithFailureThreshold(5).WithSuccessThreshold(1).WithDelay(delay).
			OnStateChanged(func(e circuitbreaker.StateChangedEvent) { report(e.NewState.String()) }).Build()
		return failsafehttp.NewRoundTripper(env.Transport, breaker, timeout.New[*http.Response](3*time.Second))
	})
}

// In failsafe-go v0.9.8 an attempt from before the opening that times out while the
// breaker is half-open counts as the probe. An open delay above the timeout leaves none so late.
func TestFailsafeTakesALateResultForTheProbes(t *testing.T) {
	partition := simtest.Variant("partition")
	r := expect(t, journal.Violated, "single-probe", partition, failsafeBreaker(500*time.Millisecond))
	assert.Contains(t, r.Properties["single-probe"].Detail, "2 probes in flight")

	r = expect(t, journal.Held, "single-probe", partition, failsafeBreaker(3500*time.Millisecond))
	assert.False(t, r.Properties["single-probe"].Inferred)
}

// The budget of failsafe-go v0.9.8 is a share of the executions in flight, and fast failures are never long in flight.
func TestFailsafeBudgetLimitsRetriesInFlightNotLoad(t *testing.T) {
	failing := simtest.Variant("fast-failures")
	r := expect(t, journal.Violated, "retry-load", failing, over(func(env simtest.Env) http.RoundTripper {
		retry := failsafehttp.NewRetryPolicyBuilder().WithMaxAttempts(4).WithBudget(budget.NewBuilder().WithMaxRate(0.2).Build())
		return failsafehttp.NewRoundTripper(env.Transport, retry.Build())
	}))
	t.Logf("load %.2f", r.Clients["checkout"].Load)
	assert.InDelta(t, 4, r.Clients["checkout"].Load, 0.2)

	r = expect(t, journal.Held, "retry-load", failing, over(func(env simtest.Env) http.RoundTripper {
		p, err := policies.New(policies.Config{Attempts: 4, Budget: &policies.BudgetConfig{Ratio: 0.2}}, policies.Options{Seed: env.Seed})
		require.NoError(t, err)
		return httppolicy.NewTransport(p, httppolicy.TransportOptions{Base: env.Transport})
	}))
	assert.InDelta(t, 1.2, r.Clients["checkout"].Load, 0.01)
}
