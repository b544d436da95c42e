package actors

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/simclock"
)

// A Host runs blocking code in place of client groups and services. It, and the
// Hosted types, are the seam for package simtest: use that instead.
//
// A World calls its Host on the goroutine of Run. The methods of the Hosted types
// may be called only on that goroutine too, and those that act only from Apply.
type Host interface {
	// Group reports whether it hosts a client group, and whether that reports its breaker's changes.
	Group(name string) (hosted, reportsBreaker bool)
	// Service reports whether it hosts a service.
	Service(name string) bool
	// Start hands over a call to make.
	Start(*HostedCall)
	// Serve hands over a request to answer.
	Serve(*HostedRequest)
	// Await lets the hosted code run until the given time. It returns sooner if the
	// code has acted, and the World then calls Apply at that time.
	Await(until time.Duration) (at time.Duration, acted bool)
	// Apply tells the World what the code did. An error ends the run.
	Apply() error
}

// Timers of one instant wake goroutines in an order that nothing can seed. So
// each caller has a lane: it is woken only at times that leave the same remainder
// by the period, and the round waits that it starts cannot end with another's.
const (
	minPeriod   = time.Microsecond
	maxPeriod   = time.Millisecond // which still divides every round wait
	sharedLanes = 499              // taken in turn, by a handler's requests or a slow open loop's calls
	maxShared   = 49_999

	rankApply = rankBurst + 1
)

// hosting is a World's side of its Host.
type hosting struct {
	Host
	world    *World
	apply    simclock.Timer
	period   time.Duration
	inFlight []*HostedAttempt
}

// lanes is a block of lanes. A group or service that is not hosted has none.
type lanes struct{ first, count, turn int32 }

func (l *lanes) next() int32 {
	l.turn = (l.turn + 1) % l.count
	return l.first + l.turn
}

// hostWith marks what h hosts, and refuses what a run would have to ignore.
func (w *World) hostWith(h Host, s *System, plugins *Plugins) error {
	w.host = &hosting{Host: h, world: w, period: minPeriod}
	used := 1 // lane 0 is for faults, and for timers started with the run
	take := func(n int) lanes {
		used += n
		return lanes{first: int32(used - n), count: int32(n)}
	}
	var errs []error
	for i := range w.services {
		if d := &w.setup.Services[i]; h.Service(d.Name) {
			d.Hosted, w.services[i].lanes = true, take(sharedLanes)
			errs = append(errs, refuseForService(d.Name, s, plugins))
		}
	}
	for i := range w.groups {
		g, d := &w.groups[i], &w.setup.Groups[i]
		hosted, reportsBreaker := h.Group(g.name)
		if !hosted || d.Downstream {
			continue
		}
		d.Hosted, d.Inferred = true, !reportsBreaker
		if reportsBreaker {
			d.Breakers = 1
		}
		if g.loop == openLoop {
			g.lanes = take(int(min(max(2*g.config.Rate, sharedLanes), maxShared)))
		} else {
			g.lanes = take(d.Instances * d.Callers)
		}
		errs = append(errs, g.refuseForHosted(plugins))
	}
	for w.host.period < time.Duration(used) {
		w.host.period *= 10
	}
	if w.host.period > maxPeriod {
		errs = append(errs, fmt.Errorf("%w: it has a million hosted callers or more; use fewer", ErrLimit))
	}
	for i := range w.setup.Groups {
		if d := &w.setup.Groups[i]; d.Hosted {
			d.Slack = w.host.period
		}
	}
	return errors.Join(errs...)
}

func (g *group) refuseForHosted(plugins *Plugins) error {
	var what string
	switch {
	case g.config.Lookup != nil:
		what = "lookup: only built-in callers make one"
	case g.perReplica():
		what = "breaker scope " + string(policies.ScopeReplica) + ": hosted code sees one address"
	case plugins.Backoffs[g.name] != nil || plugins.Budgets[g.name] != nil || plugins.Breakers[g.name] != nil:
		what = "a plug-in: the hosted code makes its own decisions"
	default:
		return nil
	}
	return fmt.Errorf("client group %q is hosted, so it cannot have %s", g.name, what)
}

func refuseForService(name string, s *System, plugins *Plugins) error {
	c := s.Services[name]
	var what string
	switch {
	case slices.ContainsFunc(s.Faults, func(f Fault) bool { return f.Kind == FaultCrash && f.Target == name }):
		what = "a crash fault: a handler's memory cannot be taken from it; use down or partition"
	case c.Downstream != nil:
		what = "downstream: the handler does all of a request's work"
	case c.Replicas > 1:
		what = "replicas: they would share one handler's memory and locks, which hides races"
	case c.DropExpired:
		what = "drop_expired: the handler decides, and its context ends once its caller has gone"
	case cmp.Or(c.Store, StoreTransactional) != StoreTransactional || c.KeyTTL != 0 || plugins.Stores[name] != nil:
		what = "a store or key_ttl: the handler keeps its own keys"
	default:
		for _, group := range sortedNames(s.Clients) {
			if c := s.Clients[group]; c.Target == name && c.Lookup != nil {
				return fmt.Errorf("service %q is hosted, so it cannot answer the lookup of %q", name, group)
			}
		}
		return nil
	}
	return fmt.Errorf("service %q is hosted, so it cannot have %s", name, what)
}

// align returns the lane's first instant at or after at.
func (h *hosting) align(at time.Duration, lane int32) time.Duration {
	return simclock.Add(at, (time.Duration(lane)-at%h.period+h.period)%h.period)
}

// await keeps the hosted code's clock level with the engine's next step.
func (h *hosting) await(limit time.Duration) {
	engine := h.world.engine
	if next, ok := engine.Next(); ok {
		limit = min(limit, next)
	}
	if at, acted := h.Await(limit); acted {
		engine.ScheduleFirst(&h.apply, at, rankApply, h)
	}
}

// Fire applies what the hosted code did.
func (h *hosting) Fire() {
	if err := h.Apply(); err != nil {
		h.world.fail(err)
	}
}

func (h *hosting) busy() bool { return h != nil && len(h.inFlight) > 0 }

// cutOff ends the attempts in flight, oldest first.
func (h *hosting) cutOff() {
	for _, a := range slices.SortedFunc(slices.Values(h.inFlight), func(a, b *HostedAttempt) int { return cmp.Compare(a.ticket, b.ticket) }) {
		a.Abandon(journal.Canceled)
	}
}

// HostedBreakerChanged reports a change of a hosted instance's breaker. See [Host].
func (w *World) HostedBreakerChanged(group, instance int32, to journal.State) {
	w.announce(journal.Event{Kind: journal.BreakerChanged, Group: group, Instance: instance, Service: w.groups[group].target.index, State: to})
}
