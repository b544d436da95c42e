// Package sample is a short history with every kind of event, for the tests of both journal formats.
package sample

import (
	"time"

	"github.com/retrysim/retrysim/actors/journal"
)

// Setup describes the run of Events.
func Setup() *journal.Setup {
	return &journal.Setup{
		Seed:     1<<64 - 1,
		Groups:   []journal.Group{{Name: "other"}, {Name: `web "shop"`, Breakers: 1}},
		Services: []journal.Service{{Name: "other"}, {Name: "orders"}},
		Faults:   []journal.Fault{{Kind: "down", Target: "orders", Replica: -1}, {Kind: "crash", Target: "orders", Replica: 1}},
	}
}

// Events returns one event of each kind, and then a few that lack an answer. Each has
// every field set, so that a field that its kind does not define would show.
func Events() []journal.Event {
	full := journal.Event{
		Reason: journal.ReasonSuccess, State: journal.HalfOpen, Probe: true, Replay: true, Status: 200, Order: 9,
		Span: 5 * time.Millisecond, RetryAfter: time.Second, Group: 1, Instance: 2, Caller: 3, Service: 1, Replica: 4, Attempt: 2, Depth: 6,
		Call: journal.NewID(1, 7), Origin: journal.NewID(0, 8), Key: journal.NewID(1, 10), Body: 1<<64 - 1, Request: 11,
	}
	var events []journal.Event
	add := func(kind journal.Kind) *journal.Event {
		events = append(events, full)
		e := &events[len(events)-1]
		e.At, e.Kind = time.Duration(len(events))*time.Millisecond, kind
		return e
	}
	for kind := range journal.LookupAnswered + 1 {
		add(kind)
	}
	events[journal.Refused].Reason = journal.ReasonBudget
	add(journal.AttemptEnded).Outcome = journal.TimedOut
	add(journal.RequestEnded).Fate = journal.Lost
	add(journal.CallEnded).Reason = journal.ReasonDeadline
	add(journal.FaultStarted).Fault = 1
	add(journal.AttemptSent).Key = 0
	return events
}
