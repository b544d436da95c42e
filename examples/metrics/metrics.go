// Package metrics shows Prometheus metrics on a policy's hooks. Copy it, and
// choose your own names and buckets.
package metrics

import (
	"context"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/retrysim/retrysim/policies"
)

// Hooks registers the metrics with r and returns the hooks that feed them. Each
// target, which over HTTP is a host, gets series of its own, so drop that label
// if your users choose the hosts.
func Hooks(r prometheus.Registerer) policies.Hooks {
	with := promauto.With(prometheus.WrapRegistererWithPrefix("policy_", r))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"target"})
	}
	attempts := counter("attempts_total", "Attempts. Load is all of them over those that are not retries.", "target", "retry")
	refusals := counter("refusals_total", "Calls ended by the budget or the breaker.", "target", "by")
	trips := counter("breaker_trips_total", "Openings of the breaker.", "target")
	state := gauge("breaker_state", "0 closed, 1 open, 2 half-open.")
	streak := gauge("failure_streak", "Attempts that failed in a row.")
	calls := with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "call_duration_seconds", Help: "Whole calls, waits included, by why they ended.",
	}, []string{"target", "reason"})

	return policies.Hooks{
		Attempt: func(_ context.Context, a policies.AttemptEnd) {
			attempts.WithLabelValues(a.Name, strconv.FormatBool(a.Number > 1)).Inc()
		},
		Call: func(_ context.Context, c policies.CallEnd) {
			calls.WithLabelValues(c.Name, c.Reason.String()).Observe(c.Took.Seconds())
		},
		Refusal:     func(_ context.Context, c policies.CallEnd) { refusals.WithLabelValues(c.Name, c.Reason.String()).Inc() },
		Trip:        func(c policies.StateChange) { trips.WithLabelValues(c.Name).Inc() },
		StateChange: func(c policies.StateChange) { state.WithLabelValues(c.Name).Set(float64(c.To)) },
		Streak:      func(s policies.Streak) { streak.WithLabelValues(s.Name).Set(float64(s.Failures)) },
	}
}
