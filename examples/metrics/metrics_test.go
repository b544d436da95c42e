package metrics_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/examples/metrics"
	"github.com/retrysim/retrysim/policies"
)

func TestAnOutageShowsInTheMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry := prometheus.NewRegistry()
		config := policies.Config{
			Attempts: 3, Backoff: &policies.BackoffConfig{Base: time.Second, Jitter: policies.JitterNone},
			Breaker: &policies.BreakerConfig{Failures: 3},
		}
		policy, err := policies.New(config, policies.Options{Hooks: metrics.Hooks(registry)})
		require.NoError(t, err)
		orders := policy.For("orders")
		call := func(result error) error {
			return orders.Do(t.Context(), func(context.Context, policies.Attempt) error { return result })
		}
		shows := func(lines ...string) {
			w := httptest.NewRecorder()
			promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
			for _, line := range lines {
				assert.Contains(t, w.Body.String(), "\n"+line+"\n")
			}
		}

		require.ErrorIs(t, call(io.EOF), policies.ErrAttempts)
		require.ErrorIs(t, call(nil), policies.ErrBreaker)
		shows(
			`policy_attempts_total{retry="false",target="orders"} 1`,
			`policy_attempts_total{retry="true",target="orders"} 2`,
			`policy_call_duration_seconds_sum{reason="attempts",target="orders"} 3`,
			`policy_refusals_total{by="breaker",target="orders"} 1`,
			`policy_breaker_trips_total{target="orders"} 1`,
			`policy_breaker_state{target="orders"} 1`,
			`policy_failure_streak{target="orders"} 3`,
		)

		time.Sleep(5 * time.Second)
		require.NoError(t, call(nil))
		shows(
			`policy_call_duration_seconds_count{reason="success",target="orders"} 1`,
			`policy_breaker_state{target="orders"} 0`,
			`policy_failure_streak{target="orders"} 0`,
		)
	})
}
