package actors

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/simclock"
)

// A call is the simulated loop over a policy's decisions.
type call struct {
	attempt
	timer    simclock.Timer // the attempt's limit, or the wait
	instance *instance      // nil once the call has ended
	owner    callOwner
	random   simclock.Stream
	started  time.Duration
	state    policies.Call
	via      *policies.Policy // which sent the attempt
	onLimit  policies.OutcomeKind
}

// A callOwner is a caller, or the request that a downstream call serves.
type callOwner interface {
	// callEnded reads the call's CallEnded event. It must not keep the call.
	callEnded(*call)
}

// newCall returns a call that has yet to begin.
func (in *instance) newCall(owner callOwner, random simclock.Stream) *call {
	g := in.group
	g.calls++
	id := journal.NewID(g.index, g.calls)
	c := g.world.calls.get()
	c.instance, c.owner, c.sender, c.random, c.started = in, owner, c, random, g.world.now()
	c.event = journal.Event{}
	c.event.Group, c.event.Instance, c.event.Service = g.index, in.index, g.target.index
	c.event.Call, c.event.Origin, c.event.Body = id, id, uint64(id)
	return c
}

// begin makes the first attempt. within is a deadline from upstream, or 0.
func (c *call) begin(within time.Duration) {
	in := c.instance
	if in.policy == nil {
		in.boot()
	}
	in.group.world.emit(&c.event, journal.CallStarted)
	c.state = in.policy.Begin(policies.CallOptions{Within: within, Seed: c.random.With(drawJitter).Uint64() | 1})
	c.send()
}

func (c *call) send() {
	g, e := c.instance.group, &c.event
	w := g.world
	random := c.random.With(drawAttempt + uint64(e.Attempt))
	c.route(random)
	d := c.via.Send(&c.state)
	if d.Stop {
		c.stop(d.Reason)
		return
	}

	e.Attempt++
	e.Probe = d.Probe
	switch keys := g.config.Policy.Keys; {
	case keys == policies.KeysNone:
		e.Key = 0
	case e.Key == 0 || keys == policies.KeysPerAttempt:
		e.Key = g.newKey()
	}
	expiry := simclock.Never
	if d.Limit != 0 {
		c.onLimit, expiry = d.OnLimit, simclock.Add(w.now(), d.Limit)
		w.engine.Schedule(&c.timer, expiry, random.With(drawLimit), (*limitPassed)(c))
	}
	c.attempt.send(g.target, random, expiry)
}

// route picks the replica, and the policy whose breaker guards it.
func (c *call) route(random simclock.Stream) {
	in, e := c.instance, &c.event
	c.via = in.policy
	e.Replica = in.group.target.pick(random)
	if in.byReplica == nil {
		return
	}
	e.Breaker = e.Replica
	if !in.byReplica[e.Replica].Ready() {
		if other, ok := in.otherReplica(random.With(drawOtherReplica)); ok {
			e.Reason, e.Rerouted = journal.ReasonBreaker, true
			in.group.world.emit(e, journal.Refused)
			e.Reason, e.Rerouted = 0, false
			e.Replica, e.Breaker = other, other
		}
	}
	c.via = in.byReplica[e.Replica]
}

func (c *call) replied(reply *journal.Event) {
	c.instance.group.world.engine.Cancel(&c.timer)
	c.answer(c.instance.group.world, reply)
	c.decide(policies.Outcome{Status: int(reply.Status), RetryAfter: reply.RetryAfter})
}

type limitPassed call

func (l *limitPassed) Fire() {
	c := (*call)(l)
	outcome := journal.Canceled
	switch c.onLimit {
	case policies.OutcomeTimedOut:
		outcome = journal.TimedOut
	case policies.OutcomeExpired:
		outcome = journal.Expired
	default:
	}
	c.abandon(c.instance.group.world, outcome)
	c.decide(policies.Outcome{Kind: c.onLimit})
}

// Before this many attempts, a call that takes no time is not suspected of never ending.
const patientAttempts = 100

func (c *call) decide(o policies.Outcome) {
	d := c.via.Done(&c.state, o)
	if d.Stop {
		c.stop(d.Reason)
		return
	}
	g, e := c.instance.group, &c.event
	w := g.world
	if d.Wait == 0 && e.Attempt > patientAttempts && w.spinning() {
		w.stuckRetrying(g)
	}
	e.Span = d.Wait
	w.emit(e, journal.WaitStarted)
	e.Outcome, e.Status, e.RetryAfter, e.Span = 0, 0, 0, 0
	w.after(&c.timer, d.Wait, c.random.With(drawAttempt+uint64(e.Attempt)).With(drawWait), (*waitOver)(c))
}

type waitOver call

func (w *waitOver) Fire() { (*call)(w).send() }

var reasons = [...]journal.Reason{
	policies.ReasonSuccess:   journal.ReasonSuccess,
	policies.ReasonAttempts:  journal.ReasonAttempts,
	policies.ReasonBudget:    journal.ReasonBudget,
	policies.ReasonBreaker:   journal.ReasonBreaker,
	policies.ReasonDeadline:  journal.ReasonDeadline,
	policies.ReasonPermanent: journal.ReasonPermanent,
	policies.ReasonCanceled:  journal.ReasonUnfinished,
}

func (c *call) stop(why policies.Reason) {
	w, reason := c.instance.group.world, reasons[why]
	if reason == journal.ReasonBudget || reason == journal.ReasonBreaker {
		c.event.Reason = reason
		w.emit(&c.event, journal.Refused)
	}
	c.end(reason)
	c.owner.callEnded(c)
	c.release()
}

// abort ends the call without telling its owner or its policy, which are gone too.
func (c *call) abort() {
	w := c.instance.group.world
	w.engine.Cancel(&c.timer)
	if c.ticket != 0 {
		c.abandon(w, journal.Canceled)
	}
	c.end(journal.ReasonUnfinished)
	c.release()
}

func (c *call) end(reason journal.Reason) {
	w := c.instance.group.world
	c.event.Reason, c.event.Span = reason, w.now()-c.started
	w.emit(&c.event, journal.CallEnded)
}

func (c *call) release() {
	c.instance.group.world.calls.put(c)
	c.instance = nil
}

// openCalls returns the calls under way, in an order that does not depend on the pool's.
func (w *World) openCalls() []*call {
	var open []*call
	for _, slab := range w.calls.slabs {
		for i := range slab {
			if slab[i].instance != nil {
				open = append(open, &slab[i])
			}
		}
	}
	slices.SortFunc(open, func(a, b *call) int { return cmp.Compare(a.event.Call, b.event.Call) })
	return open
}
