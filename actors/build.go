package actors

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/simclock"
)

// build makes the actors of a valid system, and their description. It goes by
// name, so the order of a file's keys changes nothing.
func (w *World) build(s *System, plugins *Plugins) {
	w.setup = journal.Setup{Seed: s.Seed, Duration: s.Duration, Drain: max(0, cmp.Or(s.Drain, 5*time.Minute))}

	names := sortedNames(s.Services)
	w.services = make([]service, len(names))
	groups := len(s.Clients)
	for i, name := range names {
		config := s.Services[name]
		w.services[i].init(w, int32(i), &config, plugins.Limiters[name], plugins.Stores[name])
		w.setup.Services = append(w.setup.Services, describeService(name, &config))
		if config.Downstream != nil {
			groups++
		}
	}

	// Actors point into this slice, so it must never move.
	w.groups = make([]group, 0, groups)
	for _, name := range sortedNames(s.Clients) {
		w.addGroup(name, s.Clients[name], plugins)
	}
	for i, name := range names {
		if d := s.Services[name].Downstream; d != nil {
			owner := &w.services[i]
			owner.downstream = w.addGroup(name, Client{Target: d.Target, Instances: len(owner.replicas), Policy: d.Policy}, plugins)
			owner.downstream.loop = noLoop
			described := &w.setup.Groups[owner.downstream.index]
			described.Downstream, described.Owner, described.Callers = true, owner.index, 0
		}
	}

	w.faults = make([]fault, len(s.Faults))
	for i := range s.Faults {
		w.faults[i].init(w, s.Faults, i)
		w.setup.Faults = append(w.setup.Faults, describeFault(&s.Faults[i]))
	}
}

func (w *World) addGroup(name string, c Client, plugins *Plugins) *group {
	index := len(w.groups)
	w.groups = w.groups[:index+1]
	g := &w.groups[index]
	g.init(w, int32(index), name, c, plugins)
	w.setup.Groups = append(w.setup.Groups, journal.Group{
		Name: name, Target: g.target.index, Instances: len(g.instances),
		Callers: g.callersEach(), Breakers: g.breakersEach(), Policy: describePolicy(&c.Policy),
		BurstCalls: c.burstCalls(simclock.Never),
	})
	return g
}

func describePolicy(p *Policy) journal.Policy {
	d := journal.Policy{Attempts: max(1, p.Attempts), Timeout: p.Timeout, Deadline: p.Deadline}
	if p.Backoff != nil {
		b := p.Backoff.WithDefaults()
		d.Jitter, d.Base, d.Cap, d.Factor = string(b.Jitter), b.Base, b.Cap, b.Factor
	}
	if p.Budget != nil {
		b := p.Budget.WithDefaults()
		d.Budget, d.Ratio, d.Window, d.Reserve = string(b.Kind), b.Ratio, b.Window, b.Reserve
		if b.Kind == policies.BudgetBucket {
			d.Reserve = b.Size
		}
	}
	if p.Breaker != nil {
		b := p.Breaker.WithDefaults()
		d.Failures, d.Cooldown = b.Failures, min(b.Cooldown, b.CooldownCap)
		d.CountsCalls = b.Counts == policies.CountsCalls
	}
	return d
}

func describeService(name string, s *Service) journal.Service {
	d := journal.Service{Name: name, Replicas: max(1, s.Replicas), DropExpired: s.DropExpired}
	if s.Workers != policies.Unlimited {
		d.Workers = s.Workers
	}
	if s.Limiter != nil {
		l := s.Limiter.WithDefaults()
		d.Limited, d.Rate, d.Burst = true, l.Rate, l.Burst
	}
	return d
}

func describeFault(f *Fault) journal.Fault {
	d := journal.Fault{Kind: string(f.Kind), Target: f.Target, Replica: -1, At: f.At, For: f.For}
	if f.Replica != nil {
		d.Replica = *f.Replica
	}
	return d
}

func groupIndex(setup *journal.Setup, name string) int {
	return slices.IndexFunc(setup.Groups, func(g journal.Group) bool { return g.Name == name })
}

func serviceIndex(setup *journal.Setup, name string) int {
	return slices.IndexFunc(setup.Services, func(s journal.Service) bool { return s.Name == name })
}

func sortedNames[T any](m map[string]T) []string {
	names := make([]string, 0, len(m))
	for name := range m {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}
