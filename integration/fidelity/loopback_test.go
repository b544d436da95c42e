package fidelity

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/policies/httppolicy"
)

// An orderService does what the scenario says of its service, with none of the
// simulator's code or random streams.
type orderService struct {
	scenario *scenario.Scenario
	clock    *runClock

	mu        sync.Mutex
	random    *rand.Rand
	requests  int
	committed map[string]bool // has every key that arrived
}

func (o *orderService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, takes := o.decide(r.Header.Get("Idempotency-Key"))
	time.Sleep(takes)
	w.WriteHeader(status)
}

func (o *orderService) decide(key string) (status int, takes time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.requests++
	replay := o.committed[key]
	o.committed[key] = replay
	for _, down := range o.scenario.Faults {
		if now := o.clock.elapsed(); down.At <= now && now < down.At+down.For {
			return http.StatusServiceUnavailable, 0
		}
	}
	service := o.scenario.Services["orders"]
	takes = time.Duration(o.random.ExpFloat64() * float64(service.Time.A))
	if o.random.Float64() < service.FailBeforeCommit {
		return http.StatusInternalServerError, takes
	}
	o.committed[key] = true
	if !replay && o.random.Float64() < service.FailAfterCommit {
		return http.StatusInternalServerError, takes
	}
	return http.StatusCreated, takes
}

// A realRun is a scenario's run over loopback, in real time.
type realRun struct {
	figures
	calls   int
	stalled time.Duration // in all
}

func runOverLoopback(t *testing.T, s *scenario.Scenario) realRun {
	group := s.Clients["checkout"]
	now := newRunClock()
	policy, err := policies.New(group.Policy.Config(), policies.Options{Clock: now})
	require.NoError(t, err)
	service := &orderService{scenario: s, clock: now, random: rand.New(rand.NewPCG(1, 1)), committed: map[string]bool{}}
	server := httptest.NewServer(service)
	defer server.Close()
	base := &http.Transport{MaxIdleConnsPerHost: 64}
	client := &http.Client{Transport: httppolicy.NewTransport(policy, httppolicy.TransportOptions{Base: base})}
	defer client.CloseIdleConnections()

	var run realRun
	var succeeded atomic.Int64
	var wg sync.WaitGroup
	arrivals := rand.New(rand.NewPCG(2, 2))
	gap := func() time.Duration { return time.Duration(arrivals.ExpFloat64() / group.Rate * float64(time.Second)) }
	for at := gap(); at < s.Duration; at += gap() {
		run.stalled += now.sleepUntil(at)
		run.calls++
		wg.Go(func() {
			resp, err := client.Post(server.URL, "text/plain", strings.NewReader("tea"))
			if err != nil {
				assert.ErrorIs(t, err, policies.ErrBreaker)
				return
			}
			defer resp.Body.Close()
			if _, err := io.Copy(io.Discard, resp.Body); err == nil && httppolicy.Err(resp) == nil {
				succeeded.Add(1)
			}
		})
	}
	wg.Wait()
	server.Close()
	run.figures = figures{float64(succeeded.Load()) / float64(run.calls), float64(service.requests) / float64(len(service.committed))}
	return run
}
