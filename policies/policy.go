// Package policies decides when to send, retry, wait and stop: backoff, retry
// budgets, a circuit breaker and a rate limiter.
//
// The decisions never block. [Policy.Do] is a thin loop over them for production,
// and the simulator's callers are another, so what was simulated is what ships.
//
// Structs may gain fields, so name the fields in literals. Interfaces will gain
// no methods: a later feature will come as another, optional, interface.
package policies

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/benbjohnson/clock"
)

// A Clock tells the time. clock.New(), clock.NewMock() and the simulator's engine are all Clocks.
type Clock interface {
	Now() time.Time
	Since(t time.Time) time.Duration
}

// Options are the parts of a policy that a file cannot describe. All are optional.
type Options struct {
	// Clock is the real one by default. Do needs a clock.Clock, which can also sleep.
	Clock Clock
	// Seed fixes all jitter. With 0 the policy picks one at random.
	Seed uint64
	// NewKey makes a call's idempotency key, as the call starts. Without it, or if it
	// returns "", a key is 128 random bits whatever the Seed, so that no restart repeats one.
	NewKey func() string
	// Hooks observe the policy.
	Hooks Hooks
	// Backoff, Budget and NewBreaker replace the parts that the Config describes.
	// Give each policy a Budget of its own: to share one, use For or Layer.
	Backoff    Backoff
	Budget     Budget
	NewBreaker func(BreakerEnv) Breaker
}

// A Policy holds one client's budget and breaker. It is safe for concurrent use.
type Policy struct {
	*core
	breaker Breaker
	name    string
	state   State
	streak  streak
}

// core is what a policy shares with those that For makes from it.
type core struct {
	*account // own, or an outer layer's
	own      account

	attempts    int
	timeout     time.Duration
	deadline    time.Duration
	keyed       bool
	retryAll    bool
	countsCalls bool
	inner       bool // a layer: its calls were counted by the policy around it
	untimed     bool // no budget, and a breaker that needs no time while all goes well
	backoff     Backoff
	seed        uint64
	calls       uint64

	keyPerAttempt bool
	sleeper       clock.Clock // nil if the clock only tells the time
	newKey        func() string
	newBreaker    func(BreakerEnv) Breaker
	hooks         Hooks
}

// An account is a budget, and the lock and the time of all that spend it.
type account struct {
	mu        sync.Mutex
	latest    time.Duration
	budget    Budget
	clock     Clock
	origin    time.Time
	changes   []StateChange // made under the lock, and reported once it is released
	reporting bool
}

// New returns a policy, or a *FieldError if c is not valid.
func New(c Config, o Options) (*Policy, error) {
	k, err := newCore(c, o)
	if err != nil {
		return nil, err
	}
	return k.policy(""), nil
}

// Layer returns a policy for calls made inside p's attempts. It has its own
// attempts, backoff and breaker, and p's clock and hooks. Its retries spend p's
// budget, to which it adds nothing, so the two together earn once a call.
// Pass the outer attempt's key inwards, or each outer retry sends a new one.
func (p *Policy) Layer(name string, c Config) (*Policy, error) {
	if c.Budget != nil {
		return nil, &FieldError{Path: "budget", Problem: "a layer spends the budget of the policy around it; leave this one out"}
	}
	k, err := newCore(c, Options{Clock: p.clock, Seed: named(p.seed, name), NewKey: p.newKey, Hooks: p.hooks})
	if err != nil {
		return nil, err
	}
	k.account, k.inner = p.account, true
	k.untimed = k.untimed && k.budget == nil
	return k.policy(name), nil
}

func newCore(c Config, o Options) (*core, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	k := &core{
		own:      account{clock: o.Clock, budget: o.Budget},
		attempts: max(c.Attempts, 1), timeout: c.Timeout, deadline: c.Deadline,
		keyed: c.Keys != KeysNone, keyPerAttempt: c.Keys == KeysPerAttempt, retryAll: c.Retry == RetryAll,
		countsCalls: c.Breaker != nil && c.Breaker.Counts == CountsCalls,
		seed:        o.Seed, newKey: o.NewKey, hooks: o.Hooks, backoff: o.Backoff, newBreaker: o.NewBreaker,
	}
	k.account = &k.own
	if k.clock == nil {
		k.clock = clock.New()
	}
	k.sleeper, _ = k.clock.(clock.Clock)
	k.origin = k.clock.Now()
	if k.seed == 0 {
		k.seed = rand.Uint64() //nolint:forbidigo // A fleet must not share its jitter. Simulated code passes a seed.
	}
	if k.backoff == nil && c.Backoff != nil {
		s := schedule(c.Backoff.WithDefaults())
		k.backoff = &s
	}
	if k.budget == nil && c.Budget != nil {
		k.budget = newBudget(*c.Budget)
	}
	k.untimed = k.budget == nil && k.newBreaker == nil && (c.Breaker == nil || c.Breaker.FailureRate == 0)
	if k.newBreaker == nil && c.Breaker != nil {
		config := *c.Breaker
		k.newBreaker = func(env BreakerEnv) Breaker { return newBreaker(config, env) }
	}
	return k, nil
}

// For returns a policy that shares p's budget and has a new breaker of its own,
// for one host or replica. Keep it: each call makes another.
func (p *Policy) For(name string) *Policy { return p.policy(name) }

func (k *core) policy(name string) *Policy {
	p := &Policy{core: k, name: name}
	if k.newBreaker != nil {
		p.breaker = k.newBreaker(BreakerEnv{Seed: named(k.seed, name), Changed: p.changed})
	}
	return p
}

func named(seed uint64, name string) uint64 {
	seed = draw(seed, 0)
	for i := range len(name) {
		seed = draw(seed, uint64(name[i]))
	}
	return seed
}

// Clock returns the clock that p goes by.
func (p *Policy) Clock() Clock { return p.clock }

func (p *Policy) changed(to State) {
	if p.hooks.StateChange != nil || p.hooks.Trip != nil {
		p.changes = append(p.changes, StateChange{Name: p.name, From: p.state, To: to})
	}
	p.state = to
}

// Ready reports whether the breaker would let an attempt through now.
func (p *Policy) Ready() bool {
	now := p.lock()
	defer p.unlock()
	return p.breaker == nil || p.breaker.Ready(now)
}

// State returns the breaker's state. It stays StateOpen past its cooldown, until a probe is sent.
func (p *Policy) State() State {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

// lock returns the time, never before one it has returned: goroutines that read
// the clock in one order may get the lock in another.
func (k *core) lock() time.Duration {
	now := k.clock.Since(k.origin)
	k.mu.Lock()
	k.latest = max(k.latest, now)
	return k.latest
}

// lockUntimedIf is lock, for a step that needs the time only if a budget or a
// breaker does. Reading the clock is half the cost of a call.
func (p *Policy) lockUntimedIf(noNeed bool) time.Duration {
	if noNeed && p.untimed {
		p.mu.Lock()
		if p.state == StateClosed {
			return p.latest
		}
		p.mu.Unlock()
	}
	return p.lock()
}

func (k *core) unlock() {
	if k.changes == nil || k.reporting {
		k.mu.Unlock()
		return
	}
	k.report()
}

// report unlocks, having passed on the state changes. One goroutine reports at a
// time, so that they arrive in order and a gauge ends on the true state.
func (k *core) report() {
	k.reporting = true
	defer func() {
		k.reporting = false
		k.mu.Unlock()
	}()
	for k.changes != nil {
		changes := k.changes
		k.changes = nil
		k.reportUnlocked(changes)
	}
}

func (k *core) reportUnlocked(changes []StateChange) {
	k.mu.Unlock()
	defer k.mu.Lock()
	for _, c := range changes {
		if k.hooks.StateChange != nil {
			k.hooks.StateChange(c)
		}
		if k.hooks.Trip != nil && c.To == StateOpen {
			k.hooks.Trip(c)
		}
	}
}
