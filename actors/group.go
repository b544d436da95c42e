package actors

import (
	"fmt"
	"strconv"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/simclock"
)

// A group is a client group, or the downstream calls of one service.
type group struct {
	world       *World
	index       int32
	loop        loop
	target      *service
	think       simclock.Distribution // in an open loop, the gap between an instance's calls
	spikes      []span
	lanes       lanes
	calls, keys uint64 // serial numbers given out

	name       string
	config     Client
	random     simclock.Stream
	instances  []instance
	callers    []caller
	newBackoff func() policies.Backoff
	newBudget  func() policies.Budget
	newBreaker func(policies.BreakerEnv) policies.Breaker
}

func (g *group) init(w *World, index int32, name string, c Client, plugins *Plugins) {
	*g = group{
		world: w, index: index, name: name, config: c, think: c.Think,
		target:     &w.services[serviceIndex(&w.setup, c.Target)],
		random:     w.engine.Random().Named(name),
		instances:  make([]instance, max(1, c.Instances)),
		newBackoff: plugins.Backoffs[name], newBudget: plugins.Budgets[name], newBreaker: plugins.Breakers[name],
	}
	for i := range g.instances {
		g.instances[i] = instance{group: g, index: int32(i)}
	}
	switch {
	case c.Rate > 0:
		g.loop = openLoop
		g.think = simclock.Exponential(max(1, simclock.Scale(time.Second, float64(len(g.instances))/c.Rate)))
	case c.Bursts != nil:
		g.loop = burstLoop
	}
	if b := c.Policy.Breaker; g.newBreaker == nil && b != nil && b.Probes == policies.Unlimited {
		g.newBreaker = func(env policies.BreakerEnv) policies.Breaker { return newOpenDoor(b.BreakerConfig, env) }
	}
}

func (g *group) callersEach() int {
	if g.loop == openLoop {
		return 0
	}
	return max(1, g.config.Callers)
}

func (g *group) perReplica() bool {
	b := g.config.Policy.Breaker
	return b != nil && b.Scope == policies.ScopeReplica
}

func (g *group) breakersEach() int {
	switch {
	case g.perReplica():
		return len(g.target.replicas)
	case g.config.Policy.Breaker != nil || g.newBreaker != nil:
		return 1
	default:
		return 0
	}
}

func (g *group) newKey() journal.ID {
	g.keys++
	return journal.NewID(g.index, g.keys)
}

// An instance is one client process.
type instance struct {
	group     *group
	policy    *policies.Policy   // made at its first call
	byReplica []*policies.Policy // with a breaker for each replica
	index     int32
	restarts  uint32
}

func (in *instance) random() simclock.Stream { return in.group.random.With(uint64(in.index)) }

func (in *instance) boot() {
	g := in.group
	o := policies.Options{
		Clock: g.world.engine,
		Seed:  in.random().With(drawPolicy).With(uint64(in.restarts)).Uint64() | 1, // 0 would ask for a random one
		Hooks: policies.Hooks{StateChange: in.breakerChanged},
	}
	if g.newBackoff != nil {
		o.Backoff = plugged(g, "backoff", g.newBackoff())
	}
	if g.newBudget != nil {
		o.Budget = plugged(g, "budget", g.newBudget())
	}
	if g.newBreaker != nil {
		o.NewBreaker = func(env policies.BreakerEnv) policies.Breaker { return plugged(g, "breaker", g.newBreaker(env)) }
	}
	var err error
	if in.policy, err = policies.New(g.config.Policy.Config(), o); err != nil {
		panic(err) // New has validated the system, so it was changed during its run.
	}
	if g.perReplica() {
		in.byReplica = make([]*policies.Policy, len(g.target.replicas))
		for i := range in.byReplica {
			in.byReplica[i] = in.policy.For(strconv.Itoa(i))
		}
	}
}

// plugged ends the run if a part is nil: the policy would go on without it, and be judged in its place.
func plugged[T comparable](g *group, what string, part T) T {
	if none := *new(T); part == none {
		g.world.fail(fmt.Errorf("the %s plugged in for %q is nil", what, g.name))
	}
	return part
}

// restart forgets the budget and the breakers.
func (in *instance) restart() {
	in.policy = nil
	in.restarts++
}

func (in *instance) breakerChanged(c policies.StateChange) {
	replica := 0
	if c.Name != "" {
		replica, _ = strconv.Atoi(c.Name) // boot made the name
	}
	in.group.world.announce(journal.Event{
		Kind: journal.BreakerChanged, Group: in.group.index, Instance: in.index,
		Service: in.group.target.index, Breaker: int32(replica), State: journal.State(c.To),
	})
}

// otherReplica picks evenly among the replicas whose breakers would let an attempt through.
func (in *instance) otherReplica(random simclock.Stream) (replica int32, ok bool) {
	ready := uint64(0)
	for i, p := range in.byReplica {
		if p.Ready() {
			if ready++; random.With(uint64(i)).Below(ready) == 0 {
				replica = int32(i)
			}
		}
	}
	return replica, ready > 0
}
