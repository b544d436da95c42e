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
}

// subjectsOf returns the hosted code and the plug-ins that a built-in property judges.
func subjectsOf(property string, setup *journal.Setup, p *actors.Plugins) (found []subject) {
	for i, g := range setup.Groups {
		own := g.Hosted
		switch property {
		case "rate-limit", "recovers", "success-rate":
			own = false
		case "backoff":
			own = own || p.Backoffs[g.Name] != nil
		case "retry-load":
			own = own || p.Budgets[g.Name] != nil
		case "single-probe", "breaker-cooldown":
			own = own || p.Breakers[g.Name] != nil
		}
		if own {
			found = append(found, subject{name: g.Name, index: int32(i)})
		}
	}
	for i, s := range setup.Services {
		orders := property == "no-duplicate-orders" || property == "no-lost-orders"
		if orders && (s.Hosted || p.Stores[s.Name] != nil) || property == "rate-limit" && p.Limiters[s.Name] != nil {
			found = append(found, subject{name: s.Name, service: true, index: int32(i)})
		}
	}
	return found
}

// forOwnCode returns the checker that build makes, or nil. Where the property judges
// the user's own code, built-in parts beside that cannot exercise it in its place.
func forOwnCode(property string, setup *journal.Setup, p *actors.Plugins, build func() checkers.Checker) checkers.Checker {
	whole, subjects := build(), subjectsOf(property, setup, p)
	if whole == nil || len(subjects) == 0 || len(setup.Groups) == 1 && len(setup.Services) == 1 {
		return whole
	}
	for i := range subjects {
		subjects[i].checker = build()
	}
	return &ownCode{whole, subjects}
}

type ownCode struct {
	checkers.Checker
	subjects []subject
}

func (c *ownCode) Observe(e *journal.Event) {
	c.Checker.Observe(e)
	for _, s := range c.subjects {
		if e.Kind == journal.Restarted || s.service && e.Service == s.index || !s.service && e.Group == s.index {
			s.checker.Observe(e)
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
		if s.checker.Finish(end).Verdict == journal.NotExercised {
			idle = append(idle, "your own code at "+s.name+" did not exercise it")
		}
	}
	if len(idle) == len(c.subjects) {
		r.Verdict, r.Exercised, r.Inferred = journal.NotExercised, 0, false
	}
	r.Detail = strings.Join(slices.DeleteFunc(append(idle, r.Detail), func(s string) bool { return s == "" }), "; ")
	return r
}
