package actors

import (
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/simclock"
)

// A HostedCall is a call that a [Host] makes.
type HostedCall struct {
	event  journal.Event // Attempt counts those sent
	group  *group
	open   *call // nil once it has ended; attempts may still follow
	random simclock.Stream
	lane   int32
	backed bool // a reply has told of success
}

func (c *caller) lane() int32 {
	g := c.instance.group
	return g.lanes.first + c.instance.index*int32(g.callersEach()) + c.index
}

// startHosted starts a call. In a closed loop pause has chosen an instant of the
// caller's lane. An open loop's arrivals must not drift, so each call waits for its own.
func (c *caller) startHosted(random simclock.Stream) {
	g := c.instance.group
	if g.loop != openLoop {
		c.beginHosted(random, c.lane())
		return
	}
	w, lane := g.world, g.lanes.next()
	if at := w.host.align(w.now(), lane); at < w.setup.Duration {
		w.engine.After(at-w.now(), random.With(drawLane), func() { c.beginHosted(random, lane) })
	}
}

func (c *caller) beginHosted(random simclock.Stream, lane int32) {
	g := c.instance.group
	open := c.instance.newCall(c, random)
	open.event.Caller = c.index
	g.world.emit(&open.event, journal.CallStarted)
	g.world.host.Start(&HostedCall{event: open.event, group: g, open: open, random: random, lane: lane}, &open.event)
}

// A HostedAttempt is an attempt of a [HostedCall]. The Host fills in its fields and sends it, once.
type HostedAttempt struct {
	Key      journal.ID
	Body     uint64
	ReadOnly bool
	// Expiry is when its caller will leave, or simclock.Never.
	Expiry time.Duration
	Sender HostedSender

	attempt
	call  *HostedCall
	world *World
	place int // in hosting.inFlight
}

// A HostedSender is the Host's end of an attempt.
type HostedSender interface {
	// Replied gets the first reply. It sets RetryAfter to what the hosted code is really asked.
	Replied(reply *journal.Event)
}

// Send puts an attempt on the wire.
func (c *HostedCall) Send(a *HostedAttempt) {
	g := c.group
	w := g.world
	random := c.random.With(drawAttempt + uint64(c.event.Attempt))
	c.event.ReadOnly = a.ReadOnly && (c.event.Attempt == 0 || c.event.ReadOnly)
	c.event.Attempt++
	if c.open != nil {
		c.open.event.Attempt, c.open.event.ReadOnly = c.event.Attempt, c.event.ReadOnly
	}
	if c.event.Attempt > patientAttempts && w.spinning() {
		w.stuckRetrying(g)
	}
	a.event = c.event
	a.event.Key, a.event.Body, a.event.ReadOnly, a.event.Replica = a.Key, a.Body, a.ReadOnly, g.target.pick(random)
	a.call, a.world, a.sender, a.lane, a.place = c, w, a, c.lane, len(w.host.inFlight)
	w.host.inFlight = append(w.host.inFlight, a)
	a.send(g.target, random, a.Expiry)
}

// End ends the call. order is the one that it was told.
func (c *HostedCall) End(reason journal.Reason, order uint32) {
	open := c.open
	c.open, open.event.Order = nil, order
	open.event.Unbacked = reason == journal.ReasonSuccess && !c.backed
	open.end(reason)
	open.owner.callEnded(open)
	open.release()
}

// Abandon ends an attempt that is in flight, without a reply.
func (a *HostedAttempt) Abandon(outcome journal.Outcome) {
	a.land()
	a.abandon(a.world, outcome)
}

func (a *HostedAttempt) replied(reply *journal.Event) {
	a.land()
	// A handler may say "already done" or "there is none" with a 4xx.
	answered := a.call.group.target.lanes.count > 0 && reply.Fate == journal.Served &&
		reply.Status < statusFailed && reply.Status != statusThrottled
	a.call.backed = a.call.backed || reply.Status < 400 || answered
	a.Sender.Replied(reply)
	a.answer(a.world, reply)
}

func (a *HostedAttempt) land() {
	h := a.world.host
	last := h.inFlight[len(h.inFlight)-1]
	h.inFlight[a.place], last.place = last, a.place
	h.inFlight = h.inFlight[:len(h.inFlight)-1]
}
