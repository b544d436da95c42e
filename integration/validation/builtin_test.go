package validation

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/retrysim/retrysim/actors/scenario"
)

// The references are means of five runs of a separate model of the same scenario.
func TestRetryStorm(t *testing.T) {
	const seeds = 10
	rounded := func(value, unit float64) reference {
		return reference{value: value, digits: 3, runs: 5, rounding: unit / 2}
	}
	// Each of 10,000 callers thinks for 5s, and waits 16ms for a healthy server.
	healthy := reference{value: 10_000 / 5.016}

	tb := newTable(t)
	for _, c := range []struct {
		variant                     string
		load, lateLoad, lateGoodput reference
		recovery                    float64 // seconds, or 0 for never
	}{
		{"naive", rounded(3.29, 0.01), rounded(4, 0.1), reference{}, 0},
		{"backoff", rounded(3.25, 0.01), rounded(4, 0.1), reference{}, 0},
		{"jitter", rounded(3.28, 0.01), rounded(4, 0.1), reference{}, 0},
		{"budget", rounded(1.022, 0.001), rounded(1, 0.1), healthy, 4},
		{"breaker", rounded(1.001, 0.001), rounded(1, 0.1), healthy, 2},
	} {
		all := onSeeds(t, builtin(t, "retry-storm", c.variant), seeds)
		if c.variant == "naive" {
			tb.agrees("all", "goodput before the stall", healthy, all.each(func(r *run) float64 { return r.successes.rate(5, 20) }))
		}
		tb.agrees(c.variant, "load", c.load, all.each(func(r *run) float64 { return r.Clients["fleet"].Load }))
		tb.agrees(c.variant, "load, last 30 s", c.lateLoad,
			all.each(func(r *run) float64 { return r.attempts.rate(90, 120) / r.firsts.rate(90, 120) }))
		tb.agrees(c.variant, "goodput, last 30 s", c.lateGoodput, all.each(func(r *run) float64 { return r.successes.rate(90, 120) }))
		recoveries := all.recoveries(t)
		if c.recovery == 0 {
			tb.never(c.variant, "back to 90%", recoveries)
			continue
		}
		assert.Len(t, recoveries, seeds, c.variant)
		tb.agrees(c.variant, "back to 90% after (s)", reference{value: c.recovery, digits: 1, runs: 5, rounding: 0.5}, recoveries)
	}

	long := onSeeds(t, builtin(t, "retry-storm", "naive", scenario.Change{Path: "duration", Value: "21m"}), 2)
	tb.agrees("naive", "goodput, 1 to 21 min", reference{}, long.each(func(r *run) float64 { return r.successes.rate(60, 21*60) }))
}

// The references come from 1,000 runs of a separate model of the same scenario.
func TestOrderLab(t *testing.T) {
	const seeds = 1000
	orders := func(r *run) float64 { return float64(r.Services["orders"].Orders) }
	tb := newTable(t)

	all := onSeeds(t, builtin(t, "order-lab", "transactional"), seeds)
	tb.atMost("transactional", "orders", reference{value: 40}, all.each(orders))
	tb.atMost("transactional", "attempts at the dead server", reference{value: 5},
		all.each(func(r *run) float64 { return 10 * r.attempts.rate(30, 40) }))

	all = onSeeds(t, builtin(t, "order-lab", "response-cache"), seeds)
	tb.agrees("response-cache", "mean orders", reference{value: 49, digits: 1, runs: seeds, rounding: 0.5}, all.each(orders))
	tb.atMost("response-cache", "orders", reference{value: 53}, all.each(orders))
}
