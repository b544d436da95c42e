package properties

import (
	"slices"
	"strings"
	"time"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/properties/internal/checkers"
)

// A subject is the user's own code, with a checker that reads only its events.
type subject struct {
	name    string
	service bool // otherwise a group
	index   int32
	checker checkers.Checker
	// unasked, while it is set, is why a pass says nothing about the code. It is cleared once asks is true of an event.
	unasked string
	asks    func(*journal.Event) bool // or nil
}

// asksBudget reports whether e shows that a budget decided on a retry.
func asksBudget(e *journal.Event) bool {
	return e.Kind == journal.WaitStarted || e.Kind == journal.Refused && e.Reason == journal.ReasonBudget
}

// retryMeetsOrder returns a test for a reply from the store to an attempt other than
// the one that made the order. The network's copy of that one tries only the store.
func retryMeetsOrder() func(*journal.Event) bool {
	var orderedBy journal.Table[int32]
	return func(e *journal.Event) bool {
		by := orderedBy.At(e.Origin)
		if e.Kind == journal.Committed {
			*by = e.Attempt
		}
		return e.Kind == journal.RequestEnded && e.Replay && *by != 0 && *by != e.Attempt
	}
}

// subjectsOf returns the hosted code and the plug-ins that a built-in property judges.
func subjectsOf(property string, setup *journal.Setup, p *actors.Plugins) (found []subject) {
	for i, g := range setup.Groups {
		own, s := g.Hosted, subject{name: g.Name, index: int32(i)}
		switch property {
		case "rate-limit", "recovers", "success-rate":
			own = false
		case "no-duplicate-orders":
			if g.Hosted {
				s.asks, s.unasked = retryMeetsOrder(), "no retry of "+g.Name+" met an order of its call, so its keys were not tried"
			}
		case "backoff":
			own = own || p.Backoffs[g.Name] != nil
		case "retry-load":
			if p.Budgets[g.Name] != nil {
				own, s.asks = true, asksBudget
				s.unasked = "the budget of " + g.Name + " was never asked for a retry, which needs attempts above 1, and keys"
			}
		case "single-probe", "breaker-cooldown":
			own = own || p.Breakers[g.Name] != nil
		}
		if own {
			found = append(found, s)
		}
	}
	for i, s := range setup.Services {
		orders := property == "no-duplicate-orders" || property == "no-lost-orders"
		switch own := (subject{name: s.Name, service: true, index: int32(i)}); {
		case orders && (s.Hosted || p.Stores[s.Name] != nil), property == "rate-limit" && p.Limiters[s.Name] != nil:
			found = append(found, own)
		case property == "rate-limit" && s.Hosted:
			own.unasked = "a limiter inside the handler of " + s.Name + " is not judged, unless you plug it in with simtest.Limiter"
			found = append(found, own)
		}
	}
	return found
}

// forOwnCode returns the checker that build makes, or nil. Where the property judges
// the user's own code, built-in parts beside that cannot exercise it in its place.
func forOwnCode(property string, setup *journal.Setup, p *actors.Plugins, build func() checkers.Checker) checkers.Checker {
	whole, subjects := build(), subjectsOf(property, setup, p)
	if whole == nil || len(subjects) == 0 || len(setup.Groups) == 1 && len(setup.Services) == 1 && subjects[0].unasked == "" {
		return whole
	}
	for i := range subjects {
		subjects[i].checker = build()
	}
	return &ownCode{whole, whole.Kinds(), subjects}
}

type ownCode struct {
	checkers.Checker
	kinds    journal.KindSet // that the checkers read
	subjects []subject
}

func (c *ownCode) Kinds() journal.KindSet {
	return c.kinds | journal.Kinds(journal.WaitStarted, journal.Refused)
}

func (c *ownCode) Observe(e *journal.Event) {
	read := c.kinds.Has(e.Kind)
	if read {
		c.Checker.Observe(e)
	}
	for i := range c.subjects {
		s := &c.subjects[i]
		if e.Kind != journal.Restarted && (s.service && e.Service != s.index || !s.service && e.Group != s.index) {
			continue
		}
		if read {
			s.checker.Observe(e)
		}
		if s.asks != nil && s.asks(e) {
			s.unasked, s.asks = "", nil
		}
	}
}

func (c *ownCode) Finish(end time.Duration) journal.PropertyResult {
	r := c.Checker.Finish(end)
	if r.Verdict != journal.Held {
		return r
	}
	var idle []string
	for _, s := range c.subjects {
		if s.unasked != "" {
			idle = append(idle, s.unasked)
		} else if s.checker.Finish(end).Verdict == journal.NotExercised {
			idle = append(idle, "your own code at "+s.name+" did not exercise it")
		}
	}
	if len(idle) == len(c.subjects) {
		r.Verdict, r.Exercised, r.Inferred = journal.NotExercised, 0, false
	}
	r.Detail = strings.Join(slices.DeleteFunc(append(idle, r.Detail), func(s string) bool { return s == "" }), "; ")
	return r
}
