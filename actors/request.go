package actors

import (
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/simclock"
)

// The statuses that a service answers with.
const (
	statusOK          = 200
	statusThrottled   = 429
	statusFailed      = 500
	statusBadGateway  = 502
	statusUnavailable = 503
)

// A request is one copy of an attempt: on its way, at the service, and then as its reply.
// It meets, in order: faults, the limiter, the queue, a worker, the service time,
// the downstream call and the commit.
type request struct {
	timer   simclock.Timer
	event   journal.Event
	from    *attempt
	ticket  uint64
	replica *replica
	random  simclock.Stream
	expiry  time.Duration // when it is dropped

	previous, next *request      // in the queue, or among those being worked on
	left, since    time.Duration // the service time that was left at a time
	child          *call         // the downstream call under way
	downstream     downstreamState
	known          uint32 // the order that the store found when work started
}

type downstreamState uint8

const (
	notCalled downstreamState = iota
	calledOK
	calledInVain
)

func (r *request) world() *World { return r.replica.service.world }

func (r *request) callerGone() bool { return r.from.ticket != r.ticket }

type arrived request

func (a *arrived) Fire() {
	r := (*request)(a)
	p, w := r.replica, r.world()
	w.arrivals++
	r.event.Request = w.arrivals
	w.emit(&r.event, journal.RequestArrived)
	if r.meetFaults() || r.throttled() {
		return
	}
	switch {
	case r.expiry <= w.now():
		r.discard(journal.Dropped)
	case p.hasFreeWorker():
		r.startWork()
	case p.queue.len >= p.service.places:
		r.answer(journal.Shed, statusUnavailable)
	default:
		p.enqueue(r)
		if r.expiry != simclock.Never {
			w.engine.Schedule(&r.timer, r.expiry, r.random.With(drawWorked), (*expiredInQueue)(r))
		}
	}
}

func (r *request) throttled() bool {
	if r.replica.service.newLimiter == nil {
		return false
	}
	ok, retryAfter := r.replica.admit(&r.event)
	if ok {
		r.world().emit(&r.event, journal.RequestAdmitted)
	} else {
		r.event.RetryAfter = retryAfter
		r.answer(journal.Throttled, statusThrottled)
	}
	return !ok
}

type expiredInQueue request

func (x *expiredInQueue) Fire() {
	r := (*request)(x)
	r.replica.dequeue(r)
	r.discard(journal.Dropped)
}

func (r *request) startWork() {
	p := r.replica
	s := p.service
	p.working.push(r)
	if s.lanes.count > 0 {
		r.startHosted()
		return
	}
	s.world.emit(&r.event, journal.WorkStarted)
	r.downstream, r.known = notCalled, 0
	if r.event.Key != 0 {
		r.known = s.store.Check(r.forStore())
	}
	r.left = s.time.Sample(r.random.With(drawServiceTime))
	if p.slowness != 1 {
		r.left = simclock.Scale(r.left, p.slowness)
	}
	r.work()
}

// work spends what is left of the service time, unless a stall holds it or it expires first.
func (r *request) work() {
	w := r.world()
	r.since = w.now()
	due := simclock.Never
	if r.replica.stalled == 0 {
		due = simclock.Add(r.since, r.left)
	}
	switch id := r.random.With(drawWorked); {
	case due < r.expiry:
		w.engine.Schedule(&r.timer, due, id, (*worked)(r))
	case r.expiry != simclock.Never:
		w.engine.Schedule(&r.timer, r.expiry, id, (*expiredAtWork)(r))
	default:
		w.engine.Cancel(&r.timer)
	}
}

type expiredAtWork request

func (x *expiredAtWork) Fire() {
	r := (*request)(x)
	p := r.replica
	p.working.remove(r)
	r.discard(journal.Dropped)
	p.takeFromQueue()
}

type worked request

// Fire runs when the service time is over, and again when the downstream call is.
func (d *worked) Fire() {
	r := (*request)(d)
	s := r.replica.service
	switch {
	case r.downstream == calledInVain:
		r.served(statusBadGateway)
	case r.downstream == notCalled && s.failBefore > 0 && r.random.With(drawFailBefore).Chance(s.failBefore):
		r.served(statusFailed)
	case r.event.ReadOnly && (r.downstream == calledOK || s.downstream == nil):
		r.served(statusOK)
	case r.isReplay():
		r.event.Order, r.event.Replay = r.known, true
		r.served(statusOK)
	case r.downstream == notCalled && s.downstream != nil:
		r.callDownstream()
	default:
		r.commit()
	}
}

func (r *request) isReplay() bool {
	if r.known == 0 && r.event.Key != 0 {
		r.known = r.replica.service.store.Recheck(r.forStore())
	}
	return r.known != 0
}

func (r *request) callDownstream() {
	in := &r.replica.service.downstream.instances[r.replica.index]
	r.child = in.newCall(r, r.random.With(drawDownstream))
	e := &r.child.event
	e.Origin, e.Key, e.Body, e.ReadOnly = r.event.Origin, r.event.Key, r.event.Body, r.event.ReadOnly
	within := time.Duration(0)
	if r.expiry != simclock.Never {
		within = r.expiry - r.world().now()
	}
	r.child.begin(within)
}

func (r *request) callEnded(c *call) {
	r.child, r.left, r.downstream = nil, 0, calledInVain
	if c.event.Reason == journal.ReasonSuccess {
		r.downstream = calledOK
	}
	r.work()
}

func (r *request) commit() {
	s, e := r.replica.service, &r.event
	s.orders++
	e.Order = s.orders
	s.world.emit(e, journal.Committed)
	if e.Key != 0 {
		s.store.Committed(r.forStore(), e.Order)
	}
	if s.failAfter > 0 && r.random.With(drawFailAfter).Chance(s.failAfter) {
		e.Order = 0
		r.served(statusFailed)
		return
	}
	if e.Key != 0 {
		s.store.Answered(r.forStore(), e.Order)
	}
	r.served(statusOK)
}

func (r *request) forStore() StoreRequest {
	return StoreRequest{Now: r.world().now(), Key: r.event.Key, Replica: int(r.replica.index)}
}

// served answers, and frees the worker.
func (r *request) served(status int32) {
	p := r.replica
	p.working.remove(r)
	r.event.Wasted = r.callerGone()
	r.answer(journal.Served, status)
	p.takeFromQueue()
}

func (r *request) answer(fate journal.Fate, status int32) {
	w := r.world()
	r.event.Fate, r.event.Status = fate, status
	w.emit(&r.event, journal.RequestEnded)
	if r.callerGone() {
		w.requests.put(r)
		return
	}
	message := r.random.With(drawReply)
	copies := w.link.Copies(message)
	if copies == 0 || r.replica.partition.LosesReplies() {
		w.emit(&r.event, journal.MessageLost)
		w.requests.put(r)
		return
	}
	delay := w.link.Delay(message, 0)
	if copies > 1 {
		delay = min(delay, w.link.Delay(message, 1)) // the first reply wins
	}
	if lane := r.from.lane; lane != 0 {
		delay = w.host.align(simclock.Add(w.now(), delay), lane) - w.now()
	}
	w.after(&r.timer, delay, message, (*replyArrived)(r))
}

type replyArrived request

func (a *replyArrived) Fire() {
	r := (*request)(a)
	if !r.callerGone() {
		r.from.sender.replied(&r.event)
	}
	r.world().requests.put(r)
}

// discard ends the request with no answer.
func (r *request) discard(fate journal.Fate) {
	w := r.world()
	w.engine.Cancel(&r.timer)
	r.event.Fate = fate
	w.emit(&r.event, journal.RequestEnded)
	w.requests.put(r)
}
