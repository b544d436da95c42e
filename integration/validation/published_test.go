package validation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aclements/go-moremath/stats"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/integration/internal/checkout"
)

// The references were measured with aws-samples/aws-arch-backoff-simulator, 66cb169.
func TestContention(t *testing.T) {
	tb := newTable(t)
	for _, size := range []struct {
		clients, runs  int
		writes, lastMS [5]float64
	}{
		{50, 1000, [5]float64{689.3, 624.1, 347.1, 332.8, 375.7}, [5]float64{1138, 36396, 4263, 2922, 2204}},
		{100, 400, [5]float64{2421.5, 1854.7, 812.0, 796.6, 1004.1}, [5]float64{2025, 63299, 6676, 4898, 4516}},
	} {
		out := checkout.Run(t, "../../examples", nil, "go", "run", "./contention", "-clients", fmt.Sprint(size.clients), "-runs", fmt.Sprint(size.runs))
		lines := strings.Split(out, "\n")[1:]
		for i, backoff := range []string{"none", "exponential", "equal", "full", "decorrelated"} {
			var writes, writesSD, lastMS, lastSD float64
			_, err := fmt.Sscanf(lines[i], backoff+" %f %f %f %f", &writes, &writesSD, &lastMS, &lastSD)
			require.NoError(t, err, lines[i])
			name := fmt.Sprintf("%s, N = %d", backoff, size.clients)
			tb.agreesOver(name, "writes", reference{value: size.writes[i], digits: 1, runs: size.runs}, writes, writesSD, size.runs)
			tb.agreesOver(name, "last success (ms)", reference{value: size.lastMS[i], runs: size.runs}, lastMS, lastSD, size.runs)
		}
	}
}

// The references were measured with mbrooker/simulator_example, bbfe394. It differs
// a little from our bucket, so the tolerance is one point and not a standard error.
func TestTokenBucket(t *testing.T) {
	tb := newTable(t)
	for _, c := range []struct {
		p, success, load float64
		digits           int
	}{{0.05, 99.98, 105.4, 2}, {0.2, 91.0, 113.4, 1}, {0.5, 57.2, 114.2, 1}} {
		all := onSeeds(t, parse(t, fmt.Sprintf(`
version: 1
duration: 10s
network: {latency: {exponential: 10ms}}
clients:
  app: {target: api, instances: 100, rate: 1000, policy: {attempts: unlimited, budget: {kind: bucket, size: 5, ratio: 0.1}}}
services: {api: {fail_before_commit: %v}}
`, c.p)), seeds)
		name := fmt.Sprintf("p = %v", c.p)
		tb.within(name, "success (%)", reference{value: c.success, digits: c.digits}, stats.Mean(all.each(successPercent)), 1)
		tb.within(name, "load (%)", reference{value: c.load, digits: 1}, 100*stats.Mean(all.each(load)), 1)
	}
}

// The stall of tight-budget ends at 30s, and its calls at 480s.
func TestTightBudget(t *testing.T) {
	tb := newTable(t)
	for _, c := range []struct {
		variant  string
		arrivals float64
	}{{"no-budget", 560}, {"ten-percent", 308}} {
		all := onSeeds(t, builtin(t, "tight-budget", c.variant), seeds)
		tb.agrees(c.variant, "requests a second", reference{value: c.arrivals, digits: 1},
			all.each(func(r *run) float64 { return r.attempts.rate(60, 480) }))
		tb.agrees(c.variant, "goodput after the stall", reference{value: 0},
			all.each(func(r *run) float64 { return r.successes.rate(30, 480) }))
		tb.never(c.variant, "recovery", all.recoveries(t))
	}

	all := onSeeds(t, builtin(t, "tight-budget", "two-percent"), seeds)
	tb.agrees("two-percent", "queue empty after (s)", reference{value: 200},
		all.each(func(r *run) float64 { return (r.emptied - r.faultEnded).Seconds() }))
	// The backlog is 10s of calls, and the retries that 19s of them paid for. Replies are
	// in time once it is down to one second's work, and it shrinks by 300 − 280 × 1.02 a second.
	const backlog = 280*10 + 280*19*0.02
	recoveries := all.recoveries(t)
	assert.Len(t, recoveries, seeds)
	tb.agrees("two-percent", "recovery after (s)", reference{value: (backlog - 300) / (300 - 280*1.02)}, recoveries)
}
