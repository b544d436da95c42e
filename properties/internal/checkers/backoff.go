package checkers

import (
	"fmt"
	"math"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
)

// backoff checks that each wait, from an attempt's failure to the sending of the
// next, lies within the declared schedule, both bounds raised to any Retry-After.
type backoff struct {
	Verdict
	calls      calls[pause]
	ceilings   [][]float64 // by group and retry, as far as they have been needed and still grow
	unmeasured int64
}

type pause struct {
	failed   attempt
	ending   ending
	previous time.Duration // the wait before the failed attempt
}

func newBackoff(v Verdict) *backoff {
	return &backoff{Verdict: v, calls: calls[pause]{}, ceilings: make([][]float64, len(v.Setup.Groups))}
}

func (*backoff) Kinds() journal.KindSet {
	return journal.Kinds(journal.AttemptSent, journal.AttemptEnded, journal.CallEnded)
}

func (c *backoff) Observe(e *journal.Event) {
	g := c.group(e)
	if g.Policy.Jitter == "" || e.Kind == journal.AttemptSent && e.Attempt == 1 || e.Kind == journal.AttemptEnded && e.Succeeded() {
		return
	}
	p := c.calls[e.Call]
	switch {
	case e.Kind == journal.AttemptEnded:
		if e.Attempt > p.failed.number {
			p.failed, p.ending = attemptOf(e), endingOf(e)
			c.calls[e.Call] = p
		}
	case e.Kind == journal.CallEnded:
		// A wait that no retry ends may be cut short, but must not run over. A hosted
		// call that returned may have spent the time on something else.
		waiting := p.failed.call != 0 && p.failed.number == e.Attempt
		if waiting && (!g.Hosted || e.Reason == journal.ReasonUnfinished) {
			c.judge(&p, e)
		}
		c.calls.end(g, e.Call)
	case p.failed.number == e.Attempt-1:
		c.Exercised++
		c.judge(&p, e)
		p.previous = e.At - p.failed.at
		c.calls[e.Call] = p
	default:
		c.unmeasured++
	}
}

func (c *backoff) judge(p *pause, e *journal.Event) {
	low, high := c.bounds(p, e)
	wait := float64(e.At - p.failed.at)
	leeway := 1 + float64(c.group(e).Slack) // rounding may move a bound by 1 ns and one part in a billion
	short := e.Kind == journal.AttemptSent && wait < low-low/1e9-leeway
	if long := wait > high+high/1e9+leeway; !short && !long || c.Failed() {
		return
	}
	allowed := nanoseconds(high).String()
	if low < high {
		allowed = nanoseconds(low).String() + " to " + allowed
	}
	c.Fail(e.At, fmt.Sprintf("%s waited %v for retry %d of %s, where its schedule gives %s",
		Instance(c.Setup, e), e.At-p.failed.at, p.failed.number, callName(e.Call), allowed),
		p.failed.did("%v", p.ending), Describe(c.Setup, e))
}

func nanoseconds(n float64) time.Duration { return time.Duration(math.Round(min(n, 9e18))) }

func (c *backoff) bounds(p *pause, e *journal.Event) (low, high float64) {
	g := c.group(e)
	base, limit := float64(g.Policy.Base), float64(g.Policy.Cap)
	switch g.Policy.Jitter {
	case "decorrelated":
		low, high = min(limit, base), min(limit, 3*max(base, float64(p.previous+g.Slack)))
	case "none":
		high = c.ceiling(e.Group, p.failed.number)
		low = high
	case "equal":
		high = c.ceiling(e.Group, p.failed.number)
		low = high / 2
	default:
		high = c.ceiling(e.Group, p.failed.number)
	}
	floor := float64(p.ending.retryAfter)
	return max(low, floor), max(high, floor)
}

// ceiling returns min(cap, base × factor^(retry−1)).
func (c *backoff) ceiling(group, retry int32) float64 {
	policy, known := &c.Setup.Groups[group].Policy, c.ceilings[group]
	if known == nil {
		known = []float64{float64(min(policy.Base, policy.Cap))}
	}
	for len(known) < int(retry) {
		last := known[len(known)-1]
		next := min(float64(policy.Cap), last*policy.Factor)
		if next == last {
			break
		}
		known = append(known, next)
	}
	c.ceilings[group] = known
	return known[min(int(retry), len(known))-1]
}

func (c *backoff) Finish(end time.Duration) journal.PropertyResult {
	for i := range c.Setup.Groups {
		if g := &c.Setup.Groups[i]; g.Policy.Jitter == "" && (g.Hosted || g.Policy.Attempts > 1) {
			c.caveat(g.Name + " declares no backoff, so it was not checked")
		}
	}
	if c.unmeasured > 0 {
		c.caveat(count(c.unmeasured, "retry", "retries") + " left before the previous attempt had failed, with no wait to measure")
	}
	return c.Verdict.Finish(end)
}
