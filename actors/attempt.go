package actors

import (
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/simclock"
)

// An attempt is the caller's end of the wire.
type attempt struct {
	event journal.Event
	// ticket is unique in the run, and 0 unless the attempt is in flight. Each
	// request keeps a copy, and so can tell that its caller has gone.
	ticket uint64
	sender sender
	lane   int32 // of a hosted attempt, or 0
}

// A sender is told of the first reply to an attempt that is still in flight.
type sender interface {
	replied(reply *journal.Event)
}

// send puts the attempt that a.event describes on the wire. Its caller will leave at expiry.
func (a *attempt) send(to *service, random simclock.Stream, expiry time.Duration) {
	w := to.world
	w.tickets++
	a.ticket = w.tickets
	w.emit(&a.event, journal.AttemptSent)

	replica := &to.replicas[a.event.Replica]
	message := random.With(drawMessage)
	copies := w.link.Copies(message)
	if copies == 0 || replica.partition.LosesRequests() {
		w.emit(&a.event, journal.MessageLost)
		return
	}
	if !to.dropExpired {
		expiry = simclock.Never
	}
	for n := range copies {
		r := w.requests.get()
		r.event = a.event
		r.event.Duplicate = n > 0
		r.from, r.ticket, r.replica, r.expiry = a, a.ticket, replica, expiry
		r.random = random.With(drawRequest + uint64(n))
		w.after(&r.timer, w.link.Delay(message, n), r.random, (*arrived)(r))
	}
}

// answer ends the attempt with a reply.
func (a *attempt) answer(w *World, reply *journal.Event) {
	e := &a.event
	e.Outcome, e.Status, e.RetryAfter, e.Order = journal.Replied, reply.Status, reply.RetryAfter, reply.Order
	a.ticket = 0
	w.emit(e, journal.AttemptEnded)
}

// abandon ends the attempt without one.
func (a *attempt) abandon(w *World, outcome journal.Outcome) {
	a.event.Outcome = outcome
	a.ticket = 0
	w.emit(&a.event, journal.AttemptEnded)
}
