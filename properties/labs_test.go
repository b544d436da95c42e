package properties_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/properties"
)

func TestFlakyOrders(t *testing.T) {
	for variant, broken := range map[string]string{
		"response-cache":       "no-duplicate-orders",
		"check-then-insert":    "no-duplicate-orders",
		"new-key-each-attempt": "no-duplicate-orders",
		"no-budget":            "retry-load",
		"reserve-of-five":      "retry-load",
		"everyone-probes":      "single-probe",
	} {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			l := learn(t, "flaky-orders", variant)
			l.breaks(t, broken)
			assert.Equal(t, broken == "no-duplicate-orders", l.Services["orders"].Duplicates > 0)
		})
	}

	safe := learn(t, "flaky-orders", "safe")
	safe.breaks(t)
	assert.Len(t, safe.Properties, 3)
	assert.Equal(t, 5000, safe.Setup.Groups[0].Instances*safe.Setup.Groups[0].Callers)
	assert.LessOrEqual(t, safe.Clients["checkout"].Load, 1.2)
	// Three in ten orders are answered with a 500, and the budget pays for two.
	orders := safe.Services["orders"]
	assert.InDelta(t, 0.1, float64(orders.Unconfirmed)/float64(orders.Orders), 0.02)
}

// callsOf runs a variant of a built-in scenario on seeds from 1, and passes on each run's CallEnded events.
func callsOf(t *testing.T, builtin, variant string, seeds uint64, each func(*journal.Result, []journal.Event)) {
	t.Helper()
	s, err := scenario.Load(builtin, scenario.Options{Variant: variant})
	require.NoError(t, err)
	for s.Seed = 1; s.Seed <= seeds; s.Seed++ {
		var calls []journal.Event
		watch := properties.Property{Name: "calls", Watch: func(c *properties.Check) {
			c.On(journal.CallEnded, func(e journal.Event) { calls = append(calls, e) })
		}}
		r, err := properties.Run(t.Context(), s, properties.Options{Properties: []properties.Property{watch}})
		require.NoError(t, err)
		each(r, calls)
	}
}

func TestFailureLab(t *testing.T) {
	outcomes := func(calls []journal.Event) (all []string) {
		for _, e := range calls {
			all = append(all, fmt.Sprint(e.Attempt, " ", e.Reason))
		}
		return all
	}
	callsOf(t, "failure-lab", "guarded", 3, func(r *journal.Result, calls []journal.Event) {
		require.Equal(t, []string{
			"4 success", "1 success", "1 success", "1 success", "1 success", "1 success",
			"4 attempts", "4 attempts", "4 attempts", "0 breaker", "0 breaker", "0 breaker",
			"1 success",
		}, outcomes(calls))
		assert.Equal(t, 220*time.Millisecond, calls[5].At)
		assert.Equal(t, 1585*time.Millisecond, calls[11].At)
		assert.Equal(t, 4005*time.Millisecond, calls[12].At)
		assert.True(t, calls[12].Probe)
		assert.Equal(t, int64(1), r.Clients["app"].BreakerTrips)
	})
	callsOf(t, "failure-lab", "fail-fast", 1, func(_ *journal.Result, calls []journal.Event) {
		assert.Equal(t, []string{"1 attempts", "1 attempts", "1 attempts", "1 success", "1 success", "1 success"}, outcomes(calls[:6]))
	})
}

// integration/validation has its numbers of orders and attempts.
func TestOrderLab(t *testing.T) {
	const seeds = 1000
	gaveUp := 0
	callsOf(t, "order-lab", "transactional", seeds, func(r *journal.Result, calls []journal.Event) {
		require.Equal(t, journal.Held, r.Properties["no-duplicate-orders"].Verdict, "seed %d", r.Seed)
		refused := slices.DeleteFunc(calls[40:], func(e journal.Event) bool { return e.Reason != journal.ReasonBreaker })
		require.GreaterOrEqual(t, len(refused), 15, "seed %d", r.Seed)
		if r.Services["orders"].Unconfirmed > 0 {
			gaveUp++
		}
	})
	assert.InDelta(t, seeds/2, gaveUp, seeds/10, "about half the seeds give up on an order that exists")

	times := map[int64]int{}
	callsOf(t, "order-lab", "response-cache", seeds, func(r *journal.Result, _ []journal.Event) {
		require.Equal(t, journal.Violated, r.Properties["no-duplicate-orders"].Verdict, "seed %d", r.Seed)
		times[r.Services["orders"].Orders]++
	})
	assert.Equal(t, slices.Max(slices.Collect(maps.Values(times))), times[52], "most often 52 orders: %v", times)
}
