package simtest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/properties/simtest"
)

func TestHostedRequestsAreJudgedByWhatTheyCarry(t *testing.T) {
	const doubled, lost, unsafe = "no-duplicate-orders", "no-lost-orders", "safe-retries"
	type attempt = func(ctx context.Context, env simtest.Env, id string, n int) error
	for name, c := range map[string]struct {
		attempt  attempt
		violated []string
	}{
		"one key": {func(ctx context.Context, env simtest.Env, id string, _ int) error {
			return hostedPost(ctx, env, id, id)
		}, nil},
		"a key quoted only at first": {func(ctx context.Context, env simtest.Env, id string, n int) error {
			if n == 1 {
				return hostedPost(ctx, env, strconv.Quote(id), id)
			}
			return hostedPost(ctx, env, id, id)
		}, nil},
		"no key": {func(ctx context.Context, env simtest.Env, id string, _ int) error {
			return hostedPost(ctx, env, "", id)
		}, []string{doubled, unsafe}},
		"a new key": {func(ctx context.Context, env simtest.Env, id string, n int) error {
			return hostedPost(ctx, env, fmt.Sprint(id, "/", n), id)
		}, []string{doubled, unsafe}},
		"one key for all calls": {func(ctx context.Context, env simtest.Env, id string, _ int) error {
			return hostedPost(ctx, env, "key-"+id[len(id)-1:], id)
		}, []string{lost}},
		"a new body": {func(ctx context.Context, env simtest.Env, id string, n int) error {
			return hostedPost(ctx, env, id, fmt.Sprint(id, n))
		}, []string{unsafe}},
		"a new query": {func(ctx context.Context, env simtest.Env, id string, n int) error {
			return hostedRequest(ctx, env.Transport, http.MethodPost, fmt.Sprint(env.URL, "/orders?try=", n), id, id)
		}, []string{unsafe}},
		"a PUT to one URL": {func(ctx context.Context, env simtest.Env, id string, _ int) error {
			return hostedRequest(ctx, env.Transport, http.MethodPut, env.URL+"/orders/"+id, "", id)
		}, nil},
		"a PUT to a new URL": {func(ctx context.Context, env simtest.Env, id string, n int) error {
			return hostedRequest(ctx, env.Transport, http.MethodPut, fmt.Sprint(env.URL, "/orders/", id, "/", n), "", id)
		}, []string{doubled, unsafe}},
		"plain with one key": {func(ctx context.Context, env simtest.Env, id string, _ int) error { return env.SendWithKey(ctx, id) }, nil},
		"plain with a new key": {func(ctx context.Context, env simtest.Env, id string, n int) error {
			return env.SendWithKey(ctx, fmt.Sprint(id, "/", n))
		}, []string{doubled, unsafe}},
		// The scenario declares keys: per-call, by default.
		"plain with no key": {func(ctx context.Context, env simtest.Env, _ string, _ int) error { return env.Send(ctx) }, []string{doubled, unsafe}},
	} {
		t.Run(name, func(t *testing.T) {
			hostedExpect(t, simtest.Run(t, hostedShop(t), hostedRetrying(c.attempt)), c.violated...)
		})
	}
}

func TestHostedCountsMatchTheClientsOwn(t *testing.T) {
	for loop, client := range map[string]string{
		"closed": "{target: orders, instances: 2, callers: 10, think: {exponential: 500ms}}",
		"open":   "{target: orders, instances: 2, rate: 40}",
		"bursts": "{target: orders, instances: 2, callers: 10, bursts: [{at: 0s, calls: 5}, {at: 1s, calls: 5}]}",
	} {
		t.Run(loop, func(t *testing.T) {
			var calls, attempts, successes atomic.Int64
			var ids, seeds sync.Map
			s := hostedShop(t, "clients.app", client, "network.loss", "0.1", "network.duplicate", "0.1")
			r := simtest.Run(t, s, simtest.Client("app", func(env simtest.Env) simtest.Call {
				_, taken := seeds.LoadOrStore(env.Seed, true)
				assert.False(t, taken)
				return func(ctx context.Context, id string) error {
					calls.Add(1)
					_, taken := ids.LoadOrStore(id, true)
					assert.False(t, taken)
					assert.Equal(t, time.Now(), env.Clock.Now())
					err := hostedRetry(ctx, 0, func(ctx context.Context, _ int) error {
						attempts.Add(1)
						return hostedPost(ctx, env, id, id)
					})
					if err == nil {
						successes.Add(1)
					}
					return err
				}
			}))
			hostedExpect(t, r)
			app := r.Clients["app"]
			assert.Equal(t, []int64{calls.Load(), calls.Load(), attempts.Load(), successes.Load()}, []int64{app.Calls, app.FirstAttempts, app.Attempts, app.Succeeded})
			assert.Greater(t, app.Load, 1.3)
			assert.Equal(t, simtest.Run(t, s, hostedSafe).Digest, simtest.Run(t, s, hostedSafe).Digest)
		})
	}
}

// Draws are keyed, so the same policy meets the same fate whether it is built in or hosted.
func TestHostedAndBuiltInCallersAgree(t *testing.T) {
	s := hostedShop(t, "network.loss", "0.05", "clients.app", `{target: orders, callers: 20, bursts: [{at: 0s, calls: 10}],
  policy: {attempts: 3, timeout: 1s, backoff: {base: 50ms, factor: 1, jitter: none}}}`, "duration", "1m")
	builtIn, hosted := simtest.Run(t, s), simtest.Run(t, s, hostedSafe)
	assert.Equal(t, builtIn.Services, hosted.Services)
	assert.Equal(t, builtIn.Clients["app"].Attempts, hosted.Clients["app"].Attempts)
	assert.Equal(t, builtIn.Clients["app"].Failed, hosted.Clients["app"].Failed)
	assert.InDelta(t, builtIn.Clients["app"].LastEndMS, hosted.Clients["app"].LastEndMS, 0.1)
}

func TestHostedHedgesAreAttemptsOfTheirCall(t *testing.T) {
	hedging := func(keyed bool, after time.Duration) simtest.Option {
		return hostedApp(func(ctx context.Context, env simtest.Env, id string) error {
			key := map[bool]string{true: id}[keyed]
			results := make(chan error, 2)
			send := func() { results <- hostedPost(ctx, env, key, id) }
			go send()
			defer time.AfterFunc(after, send).Stop()
			return <-results
		})
	}
	s := hostedShop(t, "services.orders.fail_after_commit", "0", "properties", "{no-duplicate-orders: {}, retry-load: {}}")
	for _, after := range []time.Duration{0, 5 * time.Millisecond} {
		r := simtest.Run(t, s, hedging(true, after))
		hostedExpect(t, r, "retry-load")
		assert.InDelta(t, 2, r.Clients["app"].Load, 0.05)
		hostedExpect(t, simtest.Run(t, s, hedging(false, after)), "retry-load", "no-duplicate-orders")
	}
}

func TestHostedRetryInTheBackgroundIsSeenAfterEveryCallHasEnded(t *testing.T) {
	r := simtest.Run(t, hostedShop(t), hostedApp(func(ctx context.Context, env simtest.Env, id string) error {
		err := hostedPost(ctx, env, id, id)
		if err != nil {
			time.AfterFunc(time.Minute, func() { _ = hostedPost(context.WithoutCancel(ctx), env, "", id) })
		}
		return err
	}))
	hostedExpect(t, r, "no-duplicate-orders", "safe-retries")
	assert.Equal(t, r.Clients["app"].Calls-r.Clients["app"].Succeeded, r.Services["orders"].Duplicates)
	assert.Less(t, simtest.Run(t, hostedShop(t), hostedSafe).End, 6*time.Second, "waiting for such work must not lengthen a run without it")
}

func TestHostedSuccessWithoutAnOrderIsALostOrder(t *testing.T) {
	s := hostedShop(t, "services.orders.fail_before_commit", "0.2", "properties", "{no-lost-orders: {}}")
	hostedExpect(t, simtest.Run(t, s, hostedApp(func(ctx context.Context, env simtest.Env, _ string) error {
		_ = env.Send(ctx)
		return nil
	})), "no-lost-orders")
}

func TestHostedReadsMakeNoOrders(t *testing.T) {
	r := simtest.Run(t, hostedShop(t, "services.orders.fail_before_commit", "0.2"), hostedRetrying(func(ctx context.Context, env simtest.Env, _ string, _ int) error {
		return hostedRequest(ctx, env.Transport, http.MethodGet, env.URL, "", "")
	}))
	assert.Greater(t, r.Clients["app"].Load, 1.1)
	assert.Zero(t, r.Services["orders"].Orders)
	for name, p := range r.Properties {
		assert.Equal(t, journal.NotExercised, p.Verdict, name)
	}
}

func TestHostedCallWithNoTimeoutEndsUnfinished(t *testing.T) {
	r := simtest.Run(t, hostedShop(t, "network.loss", "1"), hostedApp(func(ctx context.Context, env simtest.Env, _ string) error { return env.Send(ctx) }))
	assert.Equal(t, journal.Failed{Unfinished: 20}, r.Clients["app"].Failed)
	assert.NotEmpty(t, r.Warnings)
}

type hostedInContext struct {
	context.Context
	base http.RoundTripper
}

func (t hostedInContext) RoundTrip(req *http.Request) (*http.Response, error) {
	return t.base.RoundTrip(req.WithContext(t.Context))
}

func TestHostedClientThatTakesNoContextKeepsItsTimeout(t *testing.T) {
	s := hostedShop(t, "network.loss", "0.1", "services.orders.fail_after_commit", "0", "properties", "{no-duplicate-orders: {}}")
	r := simtest.Run(t, s, hostedApp(func(ctx context.Context, env simtest.Env, _ string) (err error) {
		client := &http.Client{Transport: hostedInContext{ctx, env.Transport}, Timeout: time.Second}
		for range 3 {
			var resp *http.Response
			if resp, err = client.Post(env.URL, "", nil); err == nil {
				return resp.Body.Close()
			}
			assert.True(t, os.IsTimeout(err), err)
		}
		return err
	}))
	hostedExpect(t, r, "no-duplicate-orders")
	assert.Zero(t, r.Clients["app"].Failed.Unfinished)
}

func TestHostedKeysAndSuccessesOfAnotherProtocol(t *testing.T) {
	var told sync.Map
	r := simtest.Run(t, hostedShop(t), simtest.Client("app", func(env simtest.Env) simtest.Call {
		env.Keys(func(r *http.Request) string {
			body, _ := io.ReadAll(r.Body)
			return strings.TrimPrefix(string(body), "token=")
		})
		env.Successes(func(w http.ResponseWriter, _ *http.Request, order uint32) {
			w.WriteHeader(http.StatusCreated)
			fmt.Fprint(w, "order ", order)
		})
		return func(ctx context.Context, id string) error {
			return hostedRetry(ctx, 0, func(ctx context.Context, _ int) error {
				resp, text, err := hostedDo(ctx, env.Transport, http.MethodPost, env.URL, "", "token="+id) //nolint:bodyclose // it is closed
				if err != nil || resp.StatusCode != http.StatusCreated {
					return fmt.Errorf("not created: %s", text)
				}
				told.Store(text, true)
				return nil
			})
		}
	}))
	hostedExpect(t, r)
	for order := range r.Services["orders"].Orders {
		_, ok := told.Load(fmt.Sprint("order ", order+1))
		assert.True(t, ok, "order %d", order+1)
	}
}

func TestHostedClientsSeeRetryAfter(t *testing.T) {
	faults := "[{kind: errors, target: orders, at: 1s, for: 1s, status: 503, retry_after: 2s}]"
	for format, want := range map[string]string{"seconds": `^2$`, "date": `^Sat, 01 Jan 2000 00:00:04 GMT$`} {
		s := hostedShop(t, "faults", faults, "services.orders.retry_after_format", format, "properties", "{retry-after: {}}")
		hostedExpect(t, simtest.Run(t, s, hostedSafe), "retry-after")
		hostedExpect(t, simtest.Run(t, s, hostedApp(func(ctx context.Context, env simtest.Env, id string) error {
			resp, _, err := hostedDo(ctx, env.Transport, http.MethodPost, env.URL, id, id) //nolint:bodyclose // it is closed
			if err != nil || resp.StatusCode != http.StatusServiceUnavailable {
				return err
			}
			assert.Regexp(t, want, resp.Header.Get("Retry-After"))
			wait := 2 * time.Second
			if date, err := http.ParseTime(resp.Header.Get("Retry-After")); err == nil {
				wait = time.Until(date)
			}
			time.Sleep(wait)
			return hostedPost(ctx, env, id, id)
		})))
	}

	s := hostedShop(t, "faults", faults, "properties", "{retry-after: {}}")
	hostedExpect(t, simtest.Run(t, s, hostedApp(func(ctx context.Context, env simtest.Env, _ string) error {
		var failure *policies.Failure
		if err := env.Send(ctx); err == nil || !assert.ErrorAs(t, err, &failure) {
			return err
		}
		time.Sleep(failure.RetryAfter)
		return env.Send(ctx)
	})))
}

func TestHostedBackoffIsHeldToTheDeclaredOne(t *testing.T) {
	declared := func(backoff string) *journal.Result {
		return simtest.Run(t, hostedShop(t, "clients.app.policy", "{attempts: 3, backoff: "+backoff+"}",
			"services.orders.fail_before_commit", "0.5", "properties", "{backoff: {}}"), hostedSafe)
	}
	hostedExpect(t, declared("{base: 50ms, factor: 1, jitter: none}"))
	hostedExpect(t, declared("{base: 50.01ms, factor: 1, jitter: none}"), "backoff")
	hostedExpect(t, declared("{base: 49.99ms, factor: 1, jitter: none}"), "backoff")
	hostedExpect(t, declared("{base: 50ms, factor: 2, jitter: none}"), "backoff")
	assert.Equal(t, journal.NotExercised, declared("null").Properties["backoff"].Verdict)
}

func TestHostedDeadlineIsHeldToTheDeclaredOne(t *testing.T) {
	s := hostedShop(t, "clients.app.policy", "{attempts: 3, deadline: 1500ms}", "network.loss", "0.3", "properties", "{deadline: {}}")
	within := func(deadline time.Duration) *journal.Result {
		return simtest.Run(t, s, hostedApp(func(ctx context.Context, env simtest.Env, id string) error {
			ctx, cancel := context.WithTimeout(ctx, deadline)
			defer cancel()
			return hostedRetry(ctx, 0, func(ctx context.Context, _ int) error { return env.SendWithKey(ctx, id) })
		}))
	}
	r := within(1500 * time.Millisecond)
	hostedExpect(t, r)
	assert.Positive(t, r.Clients["app"].Failed.Deadline)
	hostedExpect(t, within(1500*time.Millisecond+10*time.Microsecond), "deadline")
}

// hostedBreaker opens for 300ms at any failure, and then lets so many probes in.
func hostedBreaker(probes int, forwards bool) simtest.Option {
	return simtest.Client("app", func(env simtest.Env) simtest.Call {
		report := func(string) {}
		if forwards {
			report = env.ReportBreaker()
		}
		var mu sync.Mutex
		var state, generation, out = "Closed", 0, 0
		var opened time.Time
		move := func(to string) {
			state, generation, out, opened = to, generation+1, 0, time.Now()
			report(to)
		}
		admit := func() (int, bool) {
			mu.Lock()
			defer mu.Unlock()
			if state == "OPEN" && time.Since(opened) >= 300*time.Millisecond {
				move("half_open")
			}
			out++
			return generation, state == "Closed" || state == "half_open" && out <= probes
		}
		return func(ctx context.Context, _ string) error {
			admitted, ok := admit()
			if !ok {
				return fmt.Errorf("the breaker is open")
			}
			err := env.Send(ctx)
			mu.Lock()
			defer mu.Unlock()
			if admitted == generation && err != nil {
				move("OPEN")
			} else if admitted == generation && state != "Closed" {
				move("Closed")
			}
			return err
		}
	})
}

func TestHostedSingleProbeIsExactOrMarkedInferred(t *testing.T) {
	s := hostedShop(t, "clients.app.think", "{exponential: 100ms}", "network.latency", "{uniform: [10ms, 30ms]}", "services.orders.fail_after_commit", "0",
		"faults", "[{kind: down, target: orders, at: 1s, for: 3s}]", "properties", "{single-probe: {}}")
	out, passed := hostedChild(t, t.TempDir(), func(dir string) { simtest.Check(t, s, hostedBreaker(1, false), simtest.Seeds(2), simtest.SaveIn(dir)) })
	assert.True(t, passed)
	assert.Contains(t, out, "single-probe (inferred)")

	for _, forwards := range []bool{true, false} {
		hostedExpect(t, simtest.Run(t, s, hostedBreaker(2, forwards)), "single-probe")

		r := simtest.Run(t, s, hostedBreaker(1, forwards))
		hostedExpect(t, r)
		assert.Equal(t, forwards, r.Clients["app"].BreakerTrips > 0)
		assert.Positive(t, r.Clients["app"].Failed.Breaker)
		text, err := json.Marshal(r)
		require.NoError(t, err)
		assert.Equal(t, !forwards, strings.Contains(string(text), `"inferred":true`))
	}

	cooldown := func(declared string, forwards bool) journal.Verdict {
		return simtest.Run(t, s, hostedBreaker(1, forwards), simtest.Set("properties", "{breaker-cooldown: {}}"),
			simtest.Set("clients.app.policy", "{breaker: {cooldown: "+declared+"}}")).Properties["breaker-cooldown"].Verdict
	}
	assert.Equal(t, journal.Held, cooldown("300ms", true))
	assert.Equal(t, journal.Violated, cooldown("400ms", true))
	assert.Equal(t, journal.NotExercised, cooldown("400ms", false))
}
