package host

import "github.com/retrysim/retrysim/actors/journal"

// Cause guesses why two runs of one seed part at events a and b. Either is nil if its run had ended.
func Cause(a, b *journal.Event) string {
	const state = "state that outlives a run (build everything inside the function given to Client or Service)"
	switch {
	case a == nil || b == nil:
		return "unseeded randomness, or " + state
	case a.At != b.At || a.Kind == journal.RequestEnded && a.RetryAfter != b.RetryAfter:
		return "a wait drawn from " + unseeded() + "; or " + state
	case a.Call != b.Call:
		return "two goroutines woke in the same nanosecond, and Go picks their order at random"
	case a.Kind == b.Kind && a.Body != b.Body:
		return "a request's body holds a value from " + unseeded() + ", or follows a map's order"
	default:
		return "a select with two ready cases, a map's order, a choice drawn from " + unseeded() + ", or " + state
	}
}

func unseeded() string {
	const own = "a generator of its own (seed it with Env.Seed), or any global one in a parallel test"
	if seedsV2 {
		return own
	}
	return "global math/rand/v2 (go test -tags retrysim_seedrand -ldflags=-checklinkname=0 seeds it), " + own
}
