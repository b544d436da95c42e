package actors

import (
	"cmp"
	"time"

	"github.com/retrysim/retrysim/actors/internal/check"
	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/netsim"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/simclock"
)

type service struct {
	world                 *World
	replicas              []replica
	answering             []*fault // the flaky and errors faults that hold, in the order they apply
	workers, places       int
	time                  simclock.Distribution
	failBefore, failAfter float64
	store                 Store
	downstream            *group
	newLimiter            func() policies.Limiter
	lanes                 lanes
	index                 int32
	orders                uint32
	dropExpired           bool
}

func (s *service) init(w *World, index int32, c *Service, newLimiter func() policies.Limiter, ownStore func() Store) {
	*s = service{
		world: w, index: index, time: c.Time, dropExpired: c.DropExpired,
		replicas:   make([]replica, max(1, c.Replicas)),
		workers:    cmp.Or(c.Workers, policies.Unlimited),
		places:     max(0, cmp.Or(c.Queue, policies.Unlimited)),
		failBefore: c.FailBeforeCommit, failAfter: c.FailAfterCommit,
		newLimiter: newLimiter,
	}
	for i := range s.replicas {
		s.replicas[i] = replica{service: s, index: int32(i), slowness: 1}
	}
	if l := c.Limiter; l != nil && newLimiter == nil {
		s.newLimiter = func() policies.Limiter { return policies.NewLimiter(*l) }
	}
	if ownStore != nil {
		s.store = ownStore()
	} else {
		s.store = newStore(c.Store, c.KeyTTL, len(s.replicas))
	}
}

// pick is the balancer.
func (s *service) pick(attempt simclock.Stream) int32 {
	if len(s.replicas) == 1 {
		return 0
	}
	return int32(attempt.With(drawReplica).Below(uint64(len(s.replicas))))
}

// A replica is one process of a service.
type replica struct {
	service        *service
	working, queue requestList
	limiters       [][]policies.Limiter // by group and instance, which is to say by API key
	held           []func()             // a hosted handler's round trips, during a stall

	// How many faults of each kind hold.
	down, stalled, crashed int
	partition              netsim.Partition
	slowness               float64
	index                  int32
}

// admit asks the limiter of the request's API key.
func (p *replica) admit(e *journal.Event) (ok bool, retryAfter time.Duration) {
	w := p.service.world
	if p.limiters == nil {
		p.limiters = make([][]policies.Limiter, len(w.groups))
	}
	if p.limiters[e.Group] == nil {
		p.limiters[e.Group] = make([]policies.Limiter, len(w.groups[e.Group].instances))
	}
	limiter := &p.limiters[e.Group][e.Instance]
	if *limiter == nil {
		*limiter = p.service.newLimiter()
	}
	ok, wait := (*limiter).Take(w.now())
	if ok {
		return true, 0
	}
	wait = max(0, wait)
	return false, simclock.Add(wait, (time.Second-wait%time.Second)%time.Second) // up to whole seconds
}

func (p *replica) hasFreeWorker() bool { return p.stalled == 0 && p.working.len < p.service.workers }

// takeFromQueue gives the free workers the requests that have waited longest.
func (p *replica) takeFromQueue() {
	for p.queue.len > 0 && p.hasFreeWorker() {
		r := p.queue.first
		p.dequeue(r)
		r.startWork()
	}
}

func (p *replica) enqueue(r *request) {
	p.queue.push(r)
	p.queueChanged()
}

func (p *replica) dequeue(r *request) {
	p.queue.remove(r)
	p.queueChanged()
}

func (p *replica) queueChanged() {
	p.service.world.announce(journal.Event{Kind: journal.QueueChanged, Service: p.service.index, Replica: p.index, Depth: int32(p.queue.len)})
}

// stall starts a stall, or with -1 ends one.
func (p *replica) stall(by int) {
	wasStalled := p.stalled > 0
	p.stalled += by
	if wasStalled == (p.stalled > 0) {
		return
	}
	if wasStalled { // new work must meet the faults that hold at this instant, and they may be yet to change
		w, rank := p.service.world, rankResume+uint32(p.service.index*check.MaxReplicas+p.index)
		w.engine.ScheduleFirst(new(simclock.Timer), w.now(), rank, simclock.HandlerFunc(p.resume))
	}
	if p.service.lanes.count > 0 {
		return
	}
	for r := p.working.first; r != nil; r = r.next {
		if r.child != nil {
			continue
		}
		if !wasStalled {
			r.left -= p.service.world.now() - r.since
		}
		r.work()
	}
}

func (p *replica) resume() {
	if p.service.lanes.count > 0 {
		p.stallHosted()
	} else {
		p.takeFromQueue()
	}
}

// crash starts a crash, or with -1 ends one.
func (p *replica) crash(by int) {
	s := p.service
	switch p.crashed += by; p.crashed {
	case 0:
		p.limiters = nil
		if s.downstream != nil {
			s.downstream.instances[p.index].restart()
		}
		s.world.announce(journal.Event{Kind: journal.Restarted, Service: s.index, Replica: p.index})
	case by:
		p.discardWork(journal.Lost)
		s.store.Crash(int(p.index))
	}
}

// discardWork ends every request here without an answer.
func (p *replica) discardWork(fate journal.Fate) {
	for p.working.len > 0 {
		r := p.working.first
		p.working.remove(r)
		if r.child != nil {
			r.child.abort()
			r.child = nil
		}
		r.discard(fate)
	}
	if p.queue.len == 0 {
		return
	}
	for p.queue.len > 0 {
		r := p.queue.first
		p.queue.remove(r)
		r.discard(fate)
	}
	p.queueChanged()
}

// A requestList is a first-in, first-out list from which any request can leave.
type requestList struct {
	first, last *request
	len         int
}

func (l *requestList) push(r *request) {
	r.previous, r.next = l.last, nil
	if l.last == nil {
		l.first = r
	} else {
		l.last.next = r
	}
	l.last = r
	l.len++
}

func (l *requestList) remove(r *request) {
	if r.previous == nil {
		l.first = r.next
	} else {
		r.previous.next = r.next
	}
	if r.next == nil {
		l.last = r.previous
	} else {
		r.next.previous = r.previous
	}
	l.len--
}
