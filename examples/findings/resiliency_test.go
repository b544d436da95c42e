package findings

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eapache/go-resiliency/breaker"
	"github.com/stretchr/testify/assert"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/properties/simtest"
)

// go-resiliency v1.7.0 promises no limit on the calls that a half-open breaker lets
// in, and has none. It has no callback either, so its state is inferred.
func TestGoResiliencyLetsEveryoneInWhenHalfOpen(t *testing.T) {
	outage := simtest.Variant("outage")
	expect(t, journal.Violated, "single-probe", outage, simtest.Client("checkout", func(env simtest.Env) simtest.Call {
		b := breaker.New(5, 1, time.Second)
		return func(ctx context.Context, _ string) error {
			return b.Run(func() error { return env.Send(ctx) })
		}
	}))

	r := expect(t, journal.Held, "single-probe", outage, simtest.Client("checkout", func(env simtest.Env) simtest.Call {
		b := breaker.New(5, 1, time.Second)
		var probing atomic.Bool
		return func(ctx context.Context, _ string) error {
			if b.GetState() == breaker.HalfOpen {
				if probing.Swap(true) {
					return breaker.ErrBreakerOpen
				}
				defer probing.Store(false)
			}
			return b.Run(func() error { return env.Send(ctx) })
		}
	}))
	assert.True(t, r.Properties["single-probe"].Inferred)
}
