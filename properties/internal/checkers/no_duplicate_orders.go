package checkers

import (
	"fmt"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
)

// noDuplicates checks that no original call leads to two orders at one service.
type noDuplicates struct {
	Verdict
	services []orderBook
}

type orderBook struct {
	origins journal.Table[firstOrder]
	repeats int64 // requests for a call that was committed or in progress
	ordered bool
	// handling is the request that a hosted handler is running for each original
	// call. It is nil at other services, and once two have overlapped.
	handling map[journal.ID]uint64
}

type firstOrder struct {
	at         time.Duration
	order      uint32
	inProgress int32 // requests
}

func newNoDuplicates(v Verdict) *noDuplicates {
	c := &noDuplicates{Verdict: v, services: make([]orderBook, len(v.Setup.Services))}
	for i := range c.services {
		if v.Setup.Services[i].Hosted {
			c.services[i].handling = map[journal.ID]uint64{}
		}
	}
	return c
}

func (c *noDuplicates) Kinds() journal.KindSet {
	kinds := journal.Kinds(journal.RequestArrived, journal.Committed, journal.RequestEnded)
	for i := range c.services {
		if c.services[i].handling != nil {
			kinds |= journal.Kinds(journal.WorkStarted)
		}
	}
	return kinds
}

func (c *noDuplicates) Observe(e *journal.Event) {
	if e.ReadOnly && e.Kind != journal.Committed {
		return
	}
	book := &c.services[e.Service]
	first := book.origins.At(e.Origin)
	switch e.Kind {
	case journal.RequestArrived:
		if first.order != 0 || first.inProgress > 0 {
			book.repeats++
		}
		first.inProgress++
	case journal.WorkStarted:
		if _, overlaps := book.handling[e.Origin]; overlaps {
			book.handling = nil
		} else if book.handling != nil {
			book.handling[e.Origin] = e.Request
		}
	case journal.RequestEnded:
		first.inProgress--
		if book.handling != nil && book.handling[e.Origin] == e.Request {
			delete(book.handling, e.Origin)
		}
	case journal.Committed:
		book.ordered = true
		if first.order == 0 {
			first.at, first.order = e.At, e.Order
		} else if !c.Failed() {
			c.duplicate(e, first)
		}
	}
}

func (c *noDuplicates) duplicate(e *journal.Event, first *firstOrder) {
	who, by := Instance(c.Setup, e), fmt.Sprintf("attempt %d", e.Attempt)
	if e.Call != e.Origin {
		who, by = c.Setup.Groups[e.Origin.Group()].Name, fmt.Sprintf("%s of %s of %s", by, callName(e.Call), who)
	}
	if e.Duplicate {
		by = "the network's copy of " + by
	}
	c.Fail(e.At, fmt.Sprintf("%s of %s made two orders at %s", callName(e.Origin), who, c.Setup.Services[e.Service].Name),
		attempt{at: first.at, call: e.Origin, origin: e.Origin}.did("committed order %d", first.order),
		attempt{at: e.At, call: e.Origin, origin: e.Origin}.did("committed order %d, by %s", e.Order, by))
}

func (c *noDuplicates) Finish(end time.Duration) journal.PropertyResult {
	for i := range c.services {
		book, service := &c.services[i], &c.Setup.Services[i]
		if service.Hosted && !book.ordered {
			c.caveat("the handler of " + service.Name + " reported no order, so it was not checked")
			continue
		}
		c.Exercised += book.repeats
		if book.handling != nil {
			c.caveat("no two requests of one call overlapped at " + service.Name + ", so no race was tried there")
		}
	}
	return c.Verdict.Finish(end)
}
