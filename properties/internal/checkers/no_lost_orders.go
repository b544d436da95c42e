package checkers

import (
	"fmt"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
)

// noLostOrders checks that a call that saw success has an order, and was told that order's id.
type noLostOrders struct {
	Verdict
	first  []journal.Table[uint32] // by service and original call
	later  map[order]journal.ID    // the original call of each duplicate
	untold int64
	spared []bool // by service: fail_before_commit answered in its handler's place
}

type order struct {
	service int32
	id      uint32
}

func newNoLostOrders(v Verdict) *noLostOrders {
	services := len(v.Setup.Services)
	return &noLostOrders{Verdict: v, first: make([]journal.Table[uint32], services), later: map[order]journal.ID{}, spared: make([]bool, services)}
}

func (c *noLostOrders) Kinds() journal.KindSet {
	kinds := journal.Kinds(journal.Committed, journal.CallEnded)
	if hostsHandler(c.Setup) {
		kinds |= journal.Kinds(journal.WorkStarted)
	}
	return kinds
}

func (c *noLostOrders) Observe(e *journal.Event) {
	first := c.first[e.Service].At(e.Origin)
	switch {
	case e.Kind == journal.WorkStarted:
		c.spared[e.Service] = c.spared[e.Service] || e.Status != 0
	case e.Kind == journal.CallEnded:
		if e.Reason == journal.ReasonSuccess && !e.ReadOnly {
			c.succeeded(e, *first)
		}
	case *first == 0:
		*first = e.Order
	default:
		c.later[order{e.Service, e.Order}] = e.Origin
	}
}

func (c *noLostOrders) succeeded(e *journal.Event, first uint32) {
	c.Exercised++
	service := &c.Setup.Services[e.Service]
	switch {
	case c.Failed():
	case first == 0:
		c.Fail(e.At, fmt.Sprintf("%s of %s saw success, but has no order at %s", callName(e.Call), Instance(c.Setup, e), service.Name),
			Describe(c.Setup, e))
	case e.Order == first:
	case e.Order == 0 && (service.Hosted || c.group(e).Hosted):
		c.untold++
	case c.later[order{e.Service, e.Order}] != e.Origin:
		told := fmt.Sprintf("order %d", e.Order)
		if e.Order == 0 {
			told = "no order"
		}
		c.Fail(e.At, fmt.Sprintf("%s of %s was told of %s, but its own at %s is order %d",
			callName(e.Call), Instance(c.Setup, e), told, service.Name, first), Describe(c.Setup, e))
	}
}

func (c *noLostOrders) Finish(end time.Duration) journal.PropertyResult {
	for i, spared := range c.spared {
		if spared {
			c.caveat("fail_before_commit answers in place of the handler of " + c.Setup.Services[i].Name + ", so no failure inside it was tried")
		}
	}
	if c.untold > 0 {
		c.caveat("hosted code did not say which order " + count(c.untold, "call was", "calls were") + " told of, so only its existence was checked")
	}
	return c.Verdict.Finish(end)
}
