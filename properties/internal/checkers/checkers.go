// Package checkers holds the built-in properties, one to a file. They judge what
// the journal says happened, and share no code with the policies that they check.
package checkers

import (
	"slices"
	"strings"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/properties/internal/checkers/recovery"
)

// A Checker reads one run and gives one verdict.
type Checker interface {
	journal.Sink
	// Finish is called once, with the time at which the run ended.
	Finish(end time.Duration) journal.PropertyResult
}

// Settings are a property's settings. None has a default: 0 means 0.
type Settings struct {
	Max     float64
	Window  time.Duration
	Reserve int
	To      float64
	Min     float64
}

// New returns the checker of a property, or nil if no built-in one has that
// name. The caller must feed the run's events to history too.
func New(name string, o Settings, setup *journal.Setup, history *recovery.History) Checker {
	v := Verdict{Setup: setup}
	switch name {
	case "no-duplicate-orders":
		return newNoDuplicates(v)
	case "retry-load":
		return newRetryLoad(v, o)
	case "single-probe":
		return newSingleProbe(v)
	case "breaker-cooldown":
		return newCooldown(v)
	case "no-lost-orders":
		return newNoLostOrders(v)
	case "safe-retries":
		return &safeRetries{Verdict: v, writes: calls[sent]{}, reads: calls[ended]{}}
	case "retry-after":
		return &retryAfter{Verdict: v, calls: calls[ended]{}}
	case "deadline":
		return &deadline{Verdict: v, calls: calls[time.Duration]{}, tries: make([]deadlineTry, len(setup.Groups))}
	case "backoff":
		return newBackoff(v)
	case "rate-limit":
		return newRateLimit(v)
	case "recovers":
		return &recovers{Verdict: v, history: history, to: o.To}
	case "success-rate":
		return &successRate{Verdict: v, min: o.Min, groups: make([]recovery.Tally, len(setup.Groups))}
	}
	return nil
}

// A Verdict gathers what one checker has found.
type Verdict struct {
	Setup     *journal.Setup
	Exercised int64

	violation *journal.Violation
	detail    string
	caveats   []string
}

// Failed reports whether a violation has been found.
func (v *Verdict) Failed() bool { return v.violation != nil }

// Fail records a violation, unless there is one already.
func (v *Verdict) Fail(at time.Duration, detail string, evidence ...journal.Evidence) {
	if !v.Failed() {
		v.detail = detail
		v.violation = &journal.Violation{At: at, Evidence: append([]journal.Evidence{}, evidence...)}
	}
}

// caveat adds to what a verdict other than a violation says.
func (v *Verdict) caveat(text string) { v.caveats = append(v.caveats, text) }

// Finish returns the verdict.
func (v *Verdict) Finish(time.Duration) journal.PropertyResult {
	if v.Failed() {
		return journal.PropertyResult{
			Verdict: journal.Violated, Exercised: max(v.Exercised, 1), Detail: v.detail, Violation: v.violation,
		}
	}
	r := journal.PropertyResult{Verdict: journal.Held, Exercised: v.Exercised, Detail: strings.Join(v.caveats, "; ")}
	if v.Exercised == 0 {
		r.Verdict = journal.NotExercised
	}
	return r
}

func (v *Verdict) group(e *journal.Event) *journal.Group { return &v.Setup.Groups[e.Group] }

func hostsHandler(setup *journal.Setup) bool {
	return slices.ContainsFunc(setup.Services, func(s journal.Service) bool { return s.Hosted })
}

// calls holds what a checker remembers of the calls that may still send an attempt.
type calls[T any] map[journal.ID]T

// end forgets a call. Hosted code may send after its call has returned, so its calls are kept.
func (c calls[T]) end(g *journal.Group, call journal.ID) {
	if !g.Hosted {
		delete(c, call)
	}
}

// retryable reports whether e, an AttemptEnded, is a failure that invites a retry.
func retryable(g *journal.Group, e *journal.Event) bool {
	switch e.Outcome {
	case journal.Replied:
		return e.Status >= 500 || e.Status == 408 || e.Status == 409 || e.Status == 429
	case journal.Canceled:
		return g.Hosted // which is how its timeouts may look from outside
	default:
		return e.Outcome == journal.TimedOut
	}
}
