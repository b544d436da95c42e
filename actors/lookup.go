package actors

import (
	"cmp"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/simclock"
)

// A lookup asks what became of a call that gave up. It crosses the network, but
// takes no worker and no token, so that turning it on changes no other event.
type lookup struct {
	timer  simclock.Timer
	event  journal.Event
	target *service
	random simclock.Stream
	every  time.Duration
	tries  int // left
	sent   uint64
	over   bool
}

func (c *call) lookUpLater() {
	g := c.instance.group
	config := g.config.Lookup
	if config == nil || c.event.Key == 0 {
		return
	}
	l := &lookup{
		event: c.event, target: g.target, random: c.random.With(drawLookup),
		every: cmp.Or(config.After, time.Second), tries: cmp.Or(config.Attempts, 3),
	}
	g.world.lookups++
	g.world.after(&l.timer, l.every, l.random, l)
}

// Fire sends the next try, or gives up.
func (l *lookup) Fire() {
	w := l.target.world
	if l.tries == 0 {
		l.finish()
		return
	}
	l.tries--
	l.sent++
	random := l.random.With(l.sent)
	w.after(&l.timer, l.every, random.With(drawWait), l)

	p := &l.target.replicas[l.target.pick(random)]
	l.event.Replica = p.index
	w.emit(&l.event, journal.LookupSent)
	l.cross(random.With(drawMessage), p.partition.LosesRequests(), func() {
		if p.down+p.crashed+p.stalled > 0 {
			return
		}
		r := StoreRequest{Now: w.now(), Key: l.event.Key, Replica: int(p.index)}
		order := cmp.Or(l.target.store.Check(r), l.target.store.Recheck(r))
		l.cross(random.With(drawRequest), p.partition.LosesReplies(), func() { l.answered(p, order) })
	})
}

func (l *lookup) cross(message simclock.Stream, cut bool, arrive func()) {
	if w := l.target.world; !cut && w.link.Copies(message) > 0 {
		w.engine.After(w.link.Delay(message, 0), message, arrive)
	}
}

func (l *lookup) answered(p *replica, order uint32) {
	if l.over {
		return
	}
	l.event.Replica, l.event.Order = p.index, order
	l.target.world.emit(&l.event, journal.LookupAnswered)
	l.finish()
}

func (l *lookup) finish() {
	l.over = true
	l.target.world.lookups--
	l.target.world.engine.Cancel(&l.timer)
}
