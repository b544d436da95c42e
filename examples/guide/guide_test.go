package guide

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/properties/simtest"
)

func TestCheckout(t *testing.T) {
	s := simtest.Load(t, "testdata/checkout.yaml")
	simtest.Check(t, s, simtest.Client("checkout", func(env simtest.Env) simtest.Call {
		return NewClient(env.URL, env.Transport).PlaceOrder
	}))
}

func TestCheckoutSendsOneProbe(t *testing.T) {
	s := simtest.Load(t, "testdata/checkout.yaml")
	simtest.Check(t, s, simtest.Set("properties.single-probe", "{}"),
		simtest.Client("checkout", func(env simtest.Env) simtest.Call {
			client := NewClient(env.URL, env.Transport)
			client.OnBreakerChange = env.ReportBreaker()
			return client.PlaceOrder
		}))
}

func TestCheckoutWithoutHTTP(t *testing.T) {
	s := simtest.Load(t, "testdata/checkout.yaml")
	simtest.Check(t, s, simtest.Set("properties", "{no-duplicate-orders: {}}"),
		simtest.Client("checkout", func(env simtest.Env) simtest.Call {
			return func(ctx context.Context, id string) error {
				return twice(ctx, func(ctx context.Context) error { return env.SendWithKey(ctx, id) })
			}
		}))
}

func twice(ctx context.Context, attempt func(context.Context) error) (err error) {
	for range 2 {
		limited, cancel := context.WithTimeout(ctx, time.Second)
		err = attempt(limited)
		if cancel(); err == nil {
			break
		}
	}
	return err
}

type fakeOrders struct {
	env  simtest.ServiceEnv
	keys sync.Map
}

func (o *fakeOrders) InsertOnce(ctx context.Context, key string) error {
	o.env.Query(ctx) // one round trip, in which other requests run
	if _, seen := o.keys.LoadOrStore(key, true); seen {
		return nil
	}
	return o.env.Commit(ctx) // the side effect
}

func TestOrderService(t *testing.T) {
	s := simtest.Load(t, "testdata/checkout.yaml")
	simtest.Check(t, s, simtest.Chaos(), simtest.Service("orders", func(env simtest.ServiceEnv) http.Handler {
		return NewHandler(&fakeOrders{env: env})
	}))
}

type linear struct{}

func (linear) Wait(retry int, _ time.Duration, _ uint64) time.Duration {
	return time.Duration(retry) * 50 * time.Millisecond
}

func TestLinearBackoff(t *testing.T) {
	s := simtest.Load(t, "testdata/checkout.yaml")
	simtest.Check(t, s, simtest.Backoff("checkout", func() policies.Backoff { return linear{} }))
}
