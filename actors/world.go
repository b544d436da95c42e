// Package actors simulates callers, services and faults on a virtual clock, and
// reports what happens as journal events.
//
// Most users want package properties, which runs a scenario and checks it.
package actors

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/netsim"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/simclock"
)

// Options are the parts of a run that a file cannot describe. All are optional.
type Options struct {
	Sinks   []journal.Sink
	Plugins Plugins
	// MaxEvents stops the run with ErrLimit after so many timers. The default, and the most, is two billion.
	MaxEvents uint64
	// Progress is called now and then with the virtual time.
	Progress func(at time.Duration)
	// Host is for package simtest.
	Host *Host
}

// Plugins replace built-in parts with the user's own. The keys are the names of
// client groups or services; a service's name also stands for its downstream calls.
// Each function is called once for every part that the run needs.
type Plugins struct {
	Backoffs map[string]func() policies.Backoff
	Budgets  map[string]func() policies.Budget
	Breakers map[string]func(policies.BreakerEnv) policies.Breaker
	Limiters map[string]func() policies.Limiter
	Stores   map[string]func() Store
}

// A World is one run of a System. It is not safe for concurrent use.
type World struct {
	engine   *simclock.Engine
	link     netsim.Link
	setup    journal.Setup
	groups   []group
	services []service
	faults   []fault
	host     *hosting // nil without hosted code

	readers []reader
	sinks   [32][]journal.Sink // the readers by kind, from the start of the run
	digest  digest
	note    journal.Event // for events that belong to no call

	calls    pool[call]
	requests pool[request]
	lookups  int    // unanswered, with tries left
	tickets  uint64 // attempts sent
	arrivals uint64

	guard    guard
	progress func(time.Duration)
	started  bool
}

// New builds a run of s, which must not change until the run is over.
func New(s *System, o Options) (*World, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	w := &World{engine: simclock.New(s.Seed), link: s.Network, progress: o.Progress, readers: make([]reader, 0, 8)}
	w.build(s, &o.Plugins)
	if err := o.Plugins.check(&w.setup); err != nil {
		return nil, err
	}
	if o.Host != nil {
		if err := w.hostWith(o.Host, s, &o.Plugins); err != nil {
			return nil, err
		}
	}
	w.guard = newGuard(&w.setup, o.MaxEvents)
	w.Attach(&w.digest)
	w.Attach(o.Sinks...)
	return w, nil
}

// Setup describes the run to readers of its events. Do not change it.
func (w *World) Setup() *journal.Setup { return &w.setup }

// Digest returns the hash of the attempts, their outcomes, the commits, the
// breaker changes and the call ends so far.
func (w *World) Digest() string { return w.digest.String() }

// Events returns how many timers have fired, as a measure of work.
func (w *World) Events() uint64 { return w.guard.events }

// Elapsed returns the virtual time.
func (w *World) Elapsed() time.Duration { return w.engine.Elapsed() }

// Run simulates until the duration is over and nothing is under way, or until
// the drain is over too. Unless it returns an error, every call and every request
// that arrived has ended with an event. A World runs once.
func (w *World) Run(ctx context.Context) error {
	if w.started {
		return errors.New("this world has already run")
	}
	w.started = true
	if err := ctx.Err(); err != nil {
		return err
	}
	w.sortReaders()
	for i := range w.faults {
		w.faults[i].schedule()
	}
	for i := range w.groups {
		w.groups[i].start()
	}

	end := w.setup.Duration + w.setup.Drain
	for w.step(ctx, w.setup.Duration) {
	}
	for w.guard.err == nil && w.busy() && w.step(ctx, end) {
	}
	switch {
	case w.guard.err != nil:
		return w.guard.err
	case w.busy():
		w.engine.RunUntil(end)
		w.cutOff()
	default:
		w.engine.RunUntil(w.setup.Duration)
	}
	return nil
}

func (w *World) busy() bool { return w.calls.inUse()+w.requests.inUse()+w.lookups > 0 || w.host.busy() }

func (w *World) step(ctx context.Context, limit time.Duration) bool {
	if w.host != nil {
		w.host.await(limit)
	}
	if !w.engine.Step(limit) {
		return false
	}
	w.guard.events++
	return w.guard.events < w.guard.nextCheck || w.check(ctx)
}

// cutOff ends what is still under way when the drain is over.
func (w *World) cutOff() {
	for i := range w.services {
		for j := range w.services[i].replicas {
			w.services[i].replicas[j].discardWork(journal.Unfinished)
		}
	}
	if w.host != nil {
		w.host.cutOff()
	}
	for _, c := range w.openCalls() {
		c.abort()
	}
}

func (w *World) now() time.Duration { return w.engine.Elapsed() }

// after schedules t for d from now.
func (w *World) after(t *simclock.Timer, d time.Duration, id simclock.Stream, h simclock.Handler) {
	w.engine.Schedule(t, simclock.Add(w.now(), d), id, h)
}

// check refuses a plug-in that the run would never use: its verdicts would be about other code.
func (p *Plugins) check(setup *journal.Setup) error {
	isGroup := func(name string) bool { return groupIndex(setup, name) >= 0 }
	isService := func(name string) bool { return serviceIndex(setup, name) >= 0 }
	return errors.Join(
		unusable(p.Backoffs, "backoff", "client group", isGroup),
		unusable(p.Budgets, "budget", "client group", isGroup),
		unusable(p.Breakers, "breaker", "client group", isGroup),
		unusable(p.Limiters, "limiter", "service", isService),
		unusable(p.Stores, "store", "service", isService),
	)
}

func unusable[T any](parts map[string]T, part, owner string, known func(string) bool) error {
	for _, name := range sortedNames(parts) {
		if !known(name) {
			return fmt.Errorf("a %s is plugged in for %q, but the scenario has no such %s", part, name, owner)
		}
		if reflect.ValueOf(parts[name]).IsNil() {
			return fmt.Errorf("the %s plugged in for %q is nil", part, name)
		}
	}
	return nil
}
