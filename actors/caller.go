package actors

import (
	"math"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/simclock"
)

// loop is what makes a group start calls.
type loop uint8

const (
	closedLoop loop = iota
	openLoop
	burstLoop
	noLoop // a downstream group: its service's requests do
)

// A caller starts calls. In an open loop each instance has one, which does not
// wait for them. There may be millions, so a call's state lives elsewhere.
type caller struct {
	timer    simclock.Timer
	instance *instance
	random   simclock.Stream
	index    int32
	made     uint32
	owed     int // calls of bursts, the one under way included
}

// start sets the group's callers going.
func (g *group) start() {
	if g.loop == noLoop {
		return
	}
	each := max(1, g.callersEach())
	g.callers = make([]caller, len(g.instances)*each)
	for i := range g.instances {
		in := &g.instances[i]
		random := in.random().With(drawCallers)
		for j := range each {
			c := &g.callers[i*each+j]
			c.instance, c.index, c.random = in, int32(j), random.With(uint64(j))
			if g.loop != burstLoop {
				c.pause()
			}
		}
	}
	for i, b := range g.config.Bursts {
		if b.At < g.world.setup.Duration {
			g.world.engine.ScheduleFirst(new(simclock.Timer), b.At, rankBurst, simclock.HandlerFunc(func() { g.burst(&g.config.Bursts[i]) }))
		}
	}
}

// burst only adds to what callers owe, so bursts of one instant may fire in any order.
func (g *group) burst(b *Burst) {
	calls := int(math.Round(float64(b.Calls) * spikeFactor(g.spikes, b.At)))
	if calls == 0 {
		return
	}
	for i := range g.callers {
		if c := &g.callers[i]; b.Callers == 0 || int(c.index) < b.Callers {
			if c.owed += calls; c.owed == calls {
				c.pause()
			}
		}
	}
}

// pause schedules the next call, and reports whether it is due at once.
func (c *caller) pause() (immediate bool) {
	g := c.instance.group
	w := g.world
	random := c.random.With(uint64(c.made))
	at := afterThinking(g.spikes, w.now(), g.think.Sample(random.With(drawThink)))
	if g.lanes.count > 0 && g.loop != openLoop {
		at = w.host.align(at, c.lane())
	}
	if at < w.setup.Duration {
		w.engine.Schedule(&c.timer, at, random.With(drawStart), c)
	}
	return at == w.now() && c.timer.Pending()
}

// Fire starts a call.
func (c *caller) Fire() {
	random := c.random.With(uint64(c.made))
	c.made++
	if c.instance.group.loop == openLoop {
		c.pause()
	}
	if c.instance.group.lanes.count > 0 {
		c.startHosted(random)
		return
	}
	call := c.instance.newCall(c, random)
	call.event.Caller = c.index
	call.begin(0)
}

func (c *caller) callEnded(call *call) {
	switch g := c.instance.group; g.loop {
	case closedLoop:
		if c.pause() && call.event.Span == 0 && g.world.spinning() {
			g.world.stuckCalling(g, call.event.Reason)
		}
	case burstLoop:
		if c.owed--; c.owed > 0 {
			c.pause()
		}
	default:
	}
	if call.event.Reason != journal.ReasonSuccess {
		call.lookUpLater()
	}
}
