package simtest_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/properties/simtest"
)

func TestHostedCodeThatIsNeverCalledIsNoPass(t *testing.T) {
	asleep := hostedShop(t, "clients.app.think", "1h", "clients.other", "{target: orders, rate: 20, policy: "+hostedPolicy+"}", "properties", "null")
	t.Run("a client", func(t *testing.T) {
		assert.Contains(t, hostedFailure(t, asleep, hostedSafe, simtest.Set("properties", "{}")), "the hosted client app was never called")
	})
	t.Run("a client, with one seed by flag", func(t *testing.T) {
		out, passed := hostedChild(t, t.TempDir(), func(dir string) {
			simtest.Check(t, asleep, hostedSafe, simtest.Set("properties", "{}"), simtest.SaveIn(dir))
		}, "-retrysim.seed=3")
		assert.False(t, passed)
		assert.Contains(t, out, "the hosted client app was never called")
	})
	t.Run("a service", func(t *testing.T) {
		s := hostedShop(t, "services.other", "{}", "clients.app.target", "other", "properties", "{}")
		assert.Contains(t, hostedFailure(t, s, hostedOrders(hostedTransactional)), "the hosted service orders was never called")
	})
}

func TestHostedPassSaysThatNoRaceWasTried(t *testing.T) {
	s := hostedShop(t, "clients.app.policy", hostedPolicy)
	unmarked := hostedOrders(hostedCheckThenInsert(func(simtest.ServiceEnv, context.Context) {}))
	out, passed := hostedChild(t, t.TempDir(), func(dir string) { simtest.Check(t, s, unmarked, simtest.Seeds(2), simtest.SaveIn(dir)) })
	require.True(t, passed)
	assert.Regexp(t, `no-duplicate-orders: exercised and held in 2 of 2 runs\s+in 2 runs, no two requests of one call overlapped at orders`, out)
}

// Nothing fails at "calm", so only the built-in group "app" and the service "orders" meet a risk.
func TestBuiltInPartsDoNotExerciseAPropertyForOwnCode(t *testing.T) {
	s := hostedShop(t, "clients.app.policy", hostedPolicy, "services.calm", "{}",
		"clients.mine", "{target: calm, rate: 20, policy: "+hostedPolicy+"}", "properties", "{no-duplicate-orders: {}, safe-retries: {}, backoff: {}}")
	client := simtest.Client("mine", func(env simtest.Env) simtest.Call { return env.SendWithKey })
	backoff := simtest.Backoff("mine", func() policies.Backoff { return pluggedBackoff{} })
	store := simtest.Store("calm", func() actors.Store { return &pluggedStore{true, map[journal.ID]uint32{}} })
	for _, c := range []struct {
		own            simtest.Option
		idle, at, held string
	}{
		{client, "safe-retries", "mine", ""},
		{backoff, "backoff", "mine", "safe-retries"},
		{store, "no-duplicate-orders", "calm", "backoff"},
	} {
		r := simtest.Run(t, s, c.own)
		want := journal.PropertyResult{Verdict: journal.NotExercised, Detail: "your own code at " + c.at + " did not exercise it"}
		assert.Equal(t, want, r.Properties[c.idle])
		if c.held != "" {
			assert.Equal(t, journal.Held, r.Properties[c.held].Verdict)
		}
	}

	both := simtest.Run(t, s, client, hostedSafe).Properties["safe-retries"]
	assert.Equal(t, journal.Held, both.Verdict)
	assert.Equal(t, "your own code at mine did not exercise it", both.Detail)
}

func TestRepeatsThatNeverReachAHandlerDoNotTryIt(t *testing.T) {
	s := hostedShop(t, "network.duplicate", "0.5", "clients.app", "{target: orders, instances: 5, think: 1s}", "services.orders.limiter", "{rate: 10, burst: 1}")
	p := simtest.Run(t, s, hostedOrders(hostedTransactional)).Properties["no-duplicate-orders"]
	assert.Equal(t, journal.NotExercised, p.Verdict)
	assert.Contains(t, p.Detail, "every repeat at orders was turned away")
}

func TestTheScenariosLimiterEarnsAHandlerNoPass(t *testing.T) {
	s := hostedShop(t, "services.orders.limiter", "{rate: 5}", "properties", "{rate-limit: {}}")
	handler := hostedOrders(hostedTransactional)
	p := simtest.Run(t, s, handler).Properties["rate-limit"]
	assert.Equal(t, journal.NotExercised, p.Verdict)
	assert.Contains(t, p.Detail, "simtest.Limiter")

	limiter := simtest.Limiter("orders", func() policies.Limiter { return &pluggedLimiter{} })
	assert.Equal(t, journal.Held, simtest.Run(t, s, handler, limiter).Properties["rate-limit"].Verdict)
}

func TestABudgetThatIsNeverAskedIsNotExercised(t *testing.T) {
	for _, c := range []struct {
		policy string
		price  int
		want   journal.Verdict
	}{
		{"{}", 0, journal.NotExercised},
		{"{attempts: 4, keys: none}", 0, journal.NotExercised},
		{"{attempts: 4}", 0, journal.Violated},
		{"{attempts: 4}", 5, journal.Held},
		{"{attempts: 4}", 1_000_000, journal.Held},
	} {
		s := hostedShop(t, "clients.app.policy", c.policy, "properties", "{retry-load: {}}")
		budget := simtest.Budget("app", func() policies.Budget { return &pluggedBudget{price: c.price} })
		assert.Equal(t, c.want, simtest.Run(t, s, budget).Properties["retry-load"].Verdict, c)
	}
}

func TestADeadlineDoesNotHideAWaitThatIsTooLong(t *testing.T) {
	s := hostedShop(t, "clients.app.policy", "{attempts: 3, deadline: 1s, backoff: {base: 50ms}}", "properties", "{backoff: {}}")
	for _, own := range []simtest.Option{
		simtest.Backoff("app", func() policies.Backoff { return pluggedBackoff{skew: 10} }),
		hostedApp(func(ctx context.Context, env simtest.Env, id string) error {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			return hostedRetry(ctx, time.Minute, func(ctx context.Context, _ int) error { return env.SendWithKey(ctx, id) })
		}),
	} {
		hostedExpect(t, simtest.Run(t, s, own), "backoff")
	}
}

func TestAViolationInARepeatedRunFailsTheCheck(t *testing.T) {
	runs := 0
	second := simtest.Client("app", func(env simtest.Env) simtest.Call {
		runs++
		suffix := map[int]string{2: "-again"}[runs]
		return func(ctx context.Context, id string) error {
			if env.SendWithKey(ctx, id) == nil {
				return nil
			}
			return env.SendWithKey(ctx, id+suffix)
		}
	})
	out := hostedFailure(t, hostedShop(t, "clients.app.instances", "1"), second)
	assert.Contains(t, out, "no-duplicate-orders violated")
	assert.Contains(t, out, "does not replay exactly")
}

func TestTheNetworksCopiesDoNotTryAClientsKeys(t *testing.T) {
	for failures, want := range map[string]journal.Verdict{"0": journal.NotExercised, "0.3": journal.Held} {
		s := hostedShop(t, "network.duplicate", "0.5", "services.orders.fail_after_commit", failures)
		assert.Equal(t, want, simtest.Run(t, s, hostedSafe).Properties["no-duplicate-orders"].Verdict)
	}
}

func TestASuccessWithNoSuccessfulReplyIsNone(t *testing.T) {
	s := hostedShop(t, "duration", "30s", "services.orders.fail_after_commit", "0", "properties", "{success-rate: {min: 0.9}, recovers: {within: 5s}}",
		"faults", "[{kind: down, target: orders, at: 5s, for: 1s}]")
	stuck := simtest.Client("app", func(env simtest.Env) simtest.Call {
		var open atomic.Bool
		return func(ctx context.Context, id string) error {
			if !open.Load() && env.SendWithKey(ctx, id) != nil {
				open.Store(true)
			}
			return nil // from a cache
		}
	})
	r := simtest.Run(t, s, stuck)
	hostedExpect(t, r, "success-rate", "recovers")
	require.Len(t, r.Warnings, 1)
	assert.Contains(t, r.Warnings[0], "with no successful reply")
	hostedExpect(t, simtest.Run(t, s, hostedSafe))
}

func TestAHandlersConflictMayMeanSuccess(t *testing.T) {
	s := hostedShop(t, "services.orders.fail_after_commit", "0", "properties", "{success-rate: {min: 1}}")
	conflict := simtest.Service("orders", func(env simtest.ServiceEnv) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.NoError(t, env.Commit(r.Context()))
			w.WriteHeader(http.StatusConflict)
		})
	})
	hostedExpect(t, simtest.Run(t, s, conflict, hostedApp(func(ctx context.Context, env simtest.Env, id string) error {
		assert.Error(t, env.SendWithKey(ctx, id))
		return nil
	})))
}

func TestAFailureInAHandlersPlaceIsToldOf(t *testing.T) {
	s := hostedShop(t, "clients.app.policy", hostedPolicy, "services.orders.fail_before_commit", "0.3")
	assert.Contains(t, simtest.Run(t, s, hostedOrders(hostedTransactional)).Properties["no-lost-orders"].Detail, "no failure inside it was tried")
}
