package policies

import "time"

// CallOptions describe one call. All are optional.
type CallOptions struct {
	// Within is a deadline from outside, such as a context's. The earlier of it and the policy's holds.
	Within time.Duration
	// Idempotent says that a repeat is harmless even if the policy sends no keys.
	Idempotent bool
	// Seed fixes the call's jitter. With 0 it derives from the policy's.
	Seed uint64
}

// A Call is the state of one call. One goroutine drives it: [Policy.Begin], then
// [Policy.Send] and [Policy.Done] in turn until either says stop. It may be
// dropped during a wait, but each attempt that was sent needs its Done.
type Call struct {
	deadline   time.Duration
	seed       uint64
	attempts   int
	wait       time.Duration
	permit     Permit
	via        *Policy // whose breaker gave the permit
	health     Health  // of the latest attempt
	idempotent bool
}

// A Decision is what to do next.
type Decision struct {
	// Stop ends the call, for Reason.
	Stop   bool
	Reason Reason
	// Probe, from Send, marks the attempt as a breaker's probe.
	Probe bool
	// OnLimit, from Send, is the attempt's outcome if Limit passes.
	OnLimit OutcomeKind
	// Limit, from Send, is how long the attempt may take. 0 means no limit.
	Limit time.Duration
	// Wait, from Done, is how long to wait before the next Send.
	Wait time.Duration
}

// A step is a Decision in few enough fields for the compiler to keep in registers.
type step struct {
	stop    bool
	reason  Reason
	onLimit OutcomeKind
	span    time.Duration // the Limit or the Wait
}

func stop(r Reason) step { return step{stop: true, reason: r} }

// Begin starts a call's deadline. It charges nothing.
func (p *Policy) Begin(o CallOptions) (c Call) {
	p.begin(&c, o)
	return c
}

func (p *Policy) begin(c *Call, o CallOptions) {
	c.deadline, c.seed, c.idempotent = never, o.Seed, p.keyed || o.Idempotent
	within := p.deadline
	if o.Within != 0 && (within == 0 || o.Within < within) {
		within = o.Within
	}
	if within != 0 {
		c.deadline = later(p.clock.Since(p.origin), within)
	}
}

// Send asks to send an attempt now. Unless it says stop, the attempt is paid for and must go out.
func (p *Policy) Send(c *Call) Decision {
	s := p.send(c)
	return Decision{Stop: s.stop, Reason: s.reason, Probe: c.permit.Probe && !s.stop, OnLimit: s.onLimit, Limit: s.span}
}

func (p *Policy) send(c *Call) step {
	now := p.lockUntimedIf(c.deadline == never)
	defer p.unlock()
	if reason := p.admit(c, now); reason != ReasonSuccess {
		if p.countsCalls && c.via != nil {
			c.via.record(now, c.permit, c.health)
		}
		return stop(reason)
	}
	c.via = p
	c.attempts++

	s := step{span: c.permit.Limit, onLimit: OutcomeCanceled}
	if p.timeout != 0 && (s.span == 0 || p.timeout <= s.span) {
		s.span, s.onLimit = p.timeout, OutcomeTimedOut
	}
	if left := c.deadline - now; c.deadline != never && (s.span == 0 || left <= s.span) {
		s.span, s.onLimit = left, OutcomeExpired
	}
	return s
}

// admit charges the budget and the breaker together, or neither.
func (p *Policy) admit(c *Call, now time.Duration) Reason {
	if now >= c.deadline {
		return ReasonDeadline
	}
	if p.budget != nil && c.attempts > 0 && !p.budget.Ready(now) {
		return ReasonBudget
	}
	if p.breaker != nil {
		permit, ok := p.breaker.Admit(now)
		if !ok {
			return ReasonBreaker
		}
		c.permit = permit
	}
	switch {
	case p.budget == nil:
	case c.attempts > 0:
		p.budget.Spend(now)
	case !p.inner:
		p.budget.First(now)
	}
	return ReasonSuccess
}

// Done reports how the attempt ended, to the policy that sent it.
func (p *Policy) Done(c *Call, o Outcome) Decision {
	s := p.done(c, o)
	return Decision{Stop: s.stop, Reason: s.reason, Wait: s.span}
}

func (p *Policy) done(c *Call, o Outcome) step {
	now := p.lockUntimedIf(o.succeeded())
	defer p.unlock()
	s := p.next(c, o, now)
	c.health = o.health()
	if s.stop || !p.countsCalls {
		p.record(now, c.permit, c.health)
	} else {
		p.record(now, c.permit, HealthNeutral)
	}
	return s
}

func (p *Policy) record(now time.Duration, permit Permit, h Health) {
	if p.breaker != nil {
		p.breaker.Record(now, permit, h)
	}
}

func (p *Policy) next(c *Call, o Outcome, now time.Duration) step {
	switch {
	case o.succeeded():
		if p.budget != nil && !p.inner {
			p.budget.Succeeded(now)
		}
		return stop(ReasonSuccess)
	case o.Kind == OutcomeExpired:
		return stop(ReasonDeadline)
	case o.Kind == OutcomeCanceled && c.permit.Probe:
		return stop(ReasonAttempts)
	case o.Kind == OutcomeCanceled:
		return stop(ReasonCanceled)
	case o.Final, !p.retryAll && !o.safeToRetry(c.idempotent):
		return stop(ReasonPermanent)
	case c.attempts >= p.attempts || c.permit.Probe:
		return stop(ReasonAttempts)
	}
	c.wait = p.pause(c)
	if !p.retryAll {
		c.wait = max(c.wait, o.RetryAfter)
	}
	switch {
	case later(now, c.wait) >= c.deadline: // with no deadline, a wait too long to count
		return stop(ReasonDeadline)
	case p.budget != nil && !p.budget.Ready(now):
		return stop(ReasonBudget)
	}
	return step{span: c.wait}
}

func (p *Policy) pause(c *Call) time.Duration {
	if p.backoff == nil {
		return 0
	}
	if c.seed == 0 {
		p.calls++
		c.seed = draw(p.seed, p.calls)
	}
	return max(0, p.backoff.Wait(c.attempts, c.wait, draw(c.seed, uint64(c.attempts))))
}
