package simtest

import (
	"context"
	"net/http"

	"github.com/retrysim/retrysim/properties/simtest/internal/host"
)

// Service hosts your own handler as a service, behind the scenario's network,
// faults, limiter, queue and workers. build is called anew for each run, and must
// start from empty storage. The handler runs as the code of a [Client] does.
//
// A hosted service cannot have replicas, a store, key_ttl, drop_expired, a
// downstream call or a crash: a scenario that asks for one is refused.
func Service(name string, build func(ServiceEnv) http.Handler) Option {
	return func(c *config) {
		c.t.Helper()
		plugIn(&c.hosted.Services, name, func(s *host.Service) http.Handler { return build(ServiceEnv{Seed: s.Seed, s: s}) })
		c.host("service " + name)
	}
}

// A ServiceEnv is the world of a hosted handler. Commit and Query take the
// request's context, or one made from it.
type ServiceEnv struct {
	// Seed is for the handler's own random generator. It follows from the run's, and is never 0.
	Seed uint64

	s *host.Service
}

// Commit reports a side effect that has just become durable: an order. For the
// share of requests in fail_after_commit it returns an error, although the order
// stands. If the handler answers such a request with success, a 500 goes instead.
func (e ServiceEnv) Commit(ctx context.Context) error { return e.s.Commit(ctx) }

// Query marks a database round trip, in which other requests run. It takes the
// service's time, or 1ms if that is 0; the rest of the handler takes none. If the
// caller has gone by then, the request's context is cancelled, as net/http would.
func (e ServiceEnv) Query(ctx context.Context) { e.s.Query(ctx) }

// Requests has build make the request for each attempt that brings none: that of a
// built-in caller, or of [Env.Send]. id names the call, and Idempotency-Key is added.
// The default is POST /NAME with the JSON body {"id":id}. Call it while the handler is built.
func (e ServiceEnv) Requests(build func(id string) *http.Request) { e.s.NewRequest = build }

// Cleanup has f called when the run is over, to close a database or end goroutines.
func (e ServiceEnv) Cleanup(f func()) { e.s.Cleanup(f) }
