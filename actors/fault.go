package actors

import (
	"cmp"
	"slices"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/simclock"
)

// At one instant faults end, then faults start, each in the script's order; then
// stalled replicas take up new work; then bursts are handed out; then comes everything else.
const (
	rankFaultEnd   = 0
	rankFaultStart = 1 << 30
	rankResume     = 1 << 31
	rankBurst      = 3 << 30
)

type fault struct {
	*Fault
	world   *World
	timer   simclock.Timer
	service *service // nil for a spike
	index   int32
	holds   bool
	left    int // requests that a flaky fault has yet to fail
	// twins counts earlier faults like it. With At it keys the draws, so that
	// removing another fault from the script changes none of them.
	twins uint64
}

func (f *fault) init(w *World, script []Fault, i int) {
	*f = fault{Fault: &script[i], world: w, index: int32(i), left: script[i].Next}
	if f.Kind == FaultSpike {
		if g := &w.groups[groupIndex(&w.setup, f.Target)]; g.spikes == nil {
			g.spikes = spikeSpans(script, f.Target)
		}
		return
	}
	f.service = &w.services[serviceIndex(&w.setup, f.Target)]
	for j := 0; f.Kind == FaultErrors && j < i; j++ {
		if other := &script[j]; other.Kind == f.Kind && other.At == f.At && other.Target == f.Target {
			f.twins++
		}
	}
}

func (f *fault) schedule() {
	f.world.engine.ScheduleFirst(&f.timer, f.At, rankFaultStart+uint32(f.index), f)
}

// Fire starts the fault, or ends it.
func (f *fault) Fire() {
	f.holds = !f.holds
	kind, by := journal.FaultEnded, -1
	if f.holds {
		kind, by = journal.FaultStarted, 1
		if span := cmp.Or(f.For, f.Within); span > 0 {
			f.world.engine.ScheduleFirst(&f.timer, f.At+span, rankFaultEnd+uint32(f.index), f)
		}
	}
	f.world.announce(journal.Event{Kind: kind, Fault: f.index})

	switch f.Kind {
	case FaultSpike: // its group's callers knew of it from the start
	case FaultFlaky, FaultErrors:
		f.service.answering = f.service.holding(FaultFlaky, FaultErrors)
	default:
		for i := range f.service.replicas {
			if p := &f.service.replicas[i]; f.covers(p) {
				f.apply(p, by)
			}
		}
	}
}

func (f *fault) covers(p *replica) bool { return f.Replica == nil || *f.Replica == int(p.index) }

func (f *fault) apply(p *replica, by int) {
	switch f.Kind {
	case FaultDown:
		p.down += by
	case FaultStall:
		p.stall(by)
	case FaultCrash:
		p.crash(by)
	case FaultSlow:
		// Dividing a factor out again would leave a rounding error behind.
		p.slowness = 1
		for _, slow := range f.service.holding(FaultSlow) {
			if slow.covers(p) {
				p.slowness = boundFactor(p.slowness * slow.Factor)
			}
		}
	default:
		if f.holds {
			p.partition.Cut(f.Direction)
		} else {
			p.partition.Heal(f.Direction)
		}
	}
}

// holding returns the service's faults that hold now: kind by kind, in the script's order.
func (s *service) holding(kinds ...FaultKind) []*fault {
	var found []*fault
	for i := range s.world.faults {
		if f := &s.world.faults[i]; f.holds && f.service == s && slices.Contains(kinds, f.Kind) {
			found = append(found, f)
		}
	}
	slices.SortStableFunc(found, func(a, b *fault) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
	return found
}

// meetFaults reports whether a fault ended the arriving request. The first that
// applies of crash, down, flaky and errors does.
func (r *request) meetFaults() bool {
	p := r.replica
	switch {
	case p.crashed > 0:
		r.discard(journal.Lost)
		return true
	case p.down > 0:
		r.answer(journal.Rejected, statusUnavailable)
		return true
	}
	for _, f := range p.service.answering {
		if f.covers(p) && f.rejects(r) {
			return true
		}
	}
	return false
}

func (f *fault) rejects(r *request) bool {
	if f.Kind == FaultFlaky {
		r.answer(journal.Rejected, statusUnavailable)
		if f.left--; f.left == 0 {
			f.world.engine.Cancel(&f.timer)
			f.Fire()
		}
		return true
	}
	if !r.random.With(drawErrors).With(uint64(f.At)).With(f.twins).Chance(cmp.Or(f.Share, 1)) {
		return false
	}
	r.event.RetryAfter = f.RetryAfter
	r.answer(journal.Rejected, int32(cmp.Or(f.Status, statusFailed)))
	return true
}
