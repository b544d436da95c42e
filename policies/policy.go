// Package policies decides when to send, retry, wait and stop: backoff, retry
// budgets, a circuit breaker and a rate limiter.
//
// The decisions never block. [Policy.Do] is a thin loop over them for production,
// and the simulator's callers are another, so what was simulated is what ships.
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
	// Hooks observe the policy.
	Hooks Hooks
	// Backoff, Budget and NewBreaker replace the parts that the Config describes.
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
}

// core is what a policy shares with those that For makes from it.
type core struct {
	mu      sync.Mutex
	latest  time.Duration
	budget  Budget
	changes []StateChange // made under the lock, and reported once it is released
	calls   uint64

	clock       Clock
	origin      time.Time
	attempts    int
	timeout     time.Duration
	deadline    time.Duration
	keyed       bool
	retryAll    bool
	countsCalls bool
	backoff     Backoff
	seed        uint64
	hooks       Hooks
	newBreaker  func(BreakerEnv) Breaker
}

// New returns a policy, or a *FieldError if c is not valid.
func New(c Config, o Options) (*Policy, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	k := &core{
		attempts: max(c.Attempts, 1), timeout: c.Timeout, deadline: c.Deadline,
		keyed: c.Keys != KeyNone, retryAll: c.Retry == RetryAll,
		countsCalls: c.Breaker != nil && c.Breaker.Counts == CountCalls,
		clock:       o.Clock, seed: o.Seed, hooks: o.Hooks,
		backoff: o.Backoff, budget: o.Budget, newBreaker: o.NewBreaker,
	}
	if k.clock == nil {
		k.clock = clock.New()
	}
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
	if k.newBreaker == nil && c.Breaker != nil {
		config := *c.Breaker
		k.newBreaker = func(env BreakerEnv) Breaker { return NewBreaker(config, env) }
	}
	return k.policy(""), nil
}

// For returns a policy that shares p's budget and has a new breaker of its own,
// for one host or replica. Keep it: each call makes another.
func (p *Policy) For(name string) *Policy { return p.policy(name) }

func (k *core) policy(name string) *Policy {
	p := &Policy{core: k, name: name}
	if k.newBreaker != nil {
		seed := draw(k.seed, 0)
		for i := range len(name) {
			seed = draw(seed, uint64(name[i]))
		}
		p.breaker = k.newBreaker(BreakerEnv{Seed: seed, Changed: p.changed})
	}
	return p
}

func (p *Policy) changed(to State) {
	if p.hooks.StateChange != nil {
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

// State returns the breaker's state. It stays Open past its cooldown, until a probe is sent.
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

func (k *core) unlock() {
	if k.changes == nil {
		k.mu.Unlock()
		return
	}
	changes := k.changes
	k.changes = nil
	k.mu.Unlock()
	for _, c := range changes {
		k.hooks.StateChange(c)
	}
}
