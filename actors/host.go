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

// A Host runs blocking code in place of client groups and services, for one run.
// It, and the Hosted types, are the seam for package simtest: use that instead.
//
// A World calls these functions on the goroutine of Run. The methods of the seam
// may be called only from Apply.
type Host struct {
	// Groups has the hosted client groups, each with whether it reports its breaker's changes.
	Groups map[string]bool
	// Services has the hosted services.
	Services []string
	// Start hands over a call to make, and its CallStarted, which it must not keep.
	Start func(*HostedCall, *journal.Event)
	// Serve hands over a request to answer, and its WorkStarted, which it must not keep.
	// from is the Sender of its attempt, or nil if a built-in caller sent it.
	Serve func(r *HostedRequest, e *journal.Event, from HostedSender, failsAfterCommit bool)
	// Await lets the hosted code run until the given time. It returns sooner if the
	// code has acted, and the World then calls Apply at that time.
	Await func(until time.Duration) (at time.Duration, acted bool)
	// Apply tells the World what the code did. An error ends the run.
	Apply func() error

	world *World
}

// BreakerChanged reports a change of a hosted instance's breaker.
func (h *Host) BreakerChanged(group, instance int32, to journal.State) {
	w := h.world
	w.announce(journal.Event{Kind: journal.BreakerChanged, Group: group, Instance: instance, Service: w.groups[group].target.index, State: to})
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
	*Host
	apply    simclock.Timer
	period   time.Duration
	inFlight []*HostedAttempt
	queries  int // under way; one may outlast its request
}

// lanes is a block of lanes. A group or service that is not hosted has none.
type lanes struct{ first, count, turn int32 }

func (l *lanes) next() int32 {
	l.turn = (l.turn + 1) % l.count
	return l.first + l.turn
}

// hostWith marks what h hosts, and refuses what a run would have to ignore.
func (w *World) hostWith(h *Host, s *System, plugins *Plugins) error {
	h.world, w.host = w, &hosting{Host: h, period: minPeriod}
	used := 1 // lane 0 is for faults, and for timers started with the run
	take := func(n int) lanes {
		used += n
		return lanes{first: int32(used - n), count: int32(n)}
	}
	var errs []error
	for i := range w.services {
		if d := &w.setup.Services[i]; slices.Contains(h.Services, d.Name) {
			d.Hosted, w.services[i].lanes = true, take(sharedLanes)
			errs = append(errs, refuseForService(d.Name, s, plugins))
		}
	}
	for i := range w.groups {
		g, d := &w.groups[i], &w.setup.Groups[i]
		reportsBreaker, hosted := h.Groups[g.name]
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
	if next, ok := h.world.engine.Next(); ok {
		limit = min(limit, next)
	}
	h.actsBy(limit)
}

func (h *hosting) actsBy(limit time.Duration) bool {
	at, acted := h.Await(limit)
	if acted {
		h.world.engine.ScheduleFirst(&h.apply, at, rankApply, h)
	}
	return acted
}

// Fire applies what the hosted code did.
func (h *hosting) Fire() {
	if err := h.Apply(); err != nil {
		h.world.fail(err)
	}
}

// busy is asked once the duration is over and no call or request is under way. Hosted
// code may still have work asleep, such as a retry in the background, so it is given the drain.
func (h *hosting) busy() bool {
	if h == nil {
		return false
	}
	setup := &h.world.setup
	return len(h.inFlight)+h.queries > 0 || h.apply.Pending() || h.actsBy(setup.Duration+setup.Drain)
}

// cutOff ends the attempts in flight, oldest first.
func (h *hosting) cutOff() {
	for _, a := range slices.SortedFunc(slices.Values(h.inFlight), func(a, b *HostedAttempt) int { return cmp.Compare(a.ticket, b.ticket) }) {
		a.Abandon(journal.Canceled)
	}
}
