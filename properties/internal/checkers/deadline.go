package checkers

import (
	"fmt"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
)

// deadline checks that no attempt starts, and no call ends, after the declared deadline.
type deadline struct {
	Verdict
	calls calls[time.Duration] // when each started
}

func (*deadline) Kinds() journal.KindSet {
	return journal.Kinds(journal.CallStarted, journal.AttemptSent, journal.CallEnded)
}

func (c *deadline) Observe(e *journal.Event) {
	g := c.group(e)
	if g.Policy.Deadline == 0 {
		return
	}
	if e.Kind == journal.CallStarted {
		c.calls[e.Call] = e.At
		return
	}
	start := c.calls[e.Call]
	over := e.At - start - g.Policy.Deadline
	if over > g.Slack && !c.Failed() {
		did := "was still running"
		if e.Kind == journal.AttemptSent {
			did = "sent an attempt"
		}
		c.Fail(e.At, fmt.Sprintf("%s of %s %s %v after its deadline of %v", callName(e.Call), Instance(c.Setup, e), did, over, g.Policy.Deadline),
			attempt{at: start, call: e.Call, origin: e.Origin}.did("started"), Describe(c.Setup, e))
	}
	if e.Kind == journal.CallEnded {
		// Hosted code may give no reason, so failing at the deadline counts too.
		if e.Reason == journal.ReasonDeadline || g.Hosted && e.Reason != journal.ReasonSuccess && over >= -g.Slack {
			c.Exercised++
		}
		c.calls.end(g, e.Call)
	}
}

func (c *deadline) Finish(end time.Duration) journal.PropertyResult {
	for i := range c.Setup.Groups {
		if g := &c.Setup.Groups[i]; g.Policy.Deadline == 0 {
			c.caveat(g.Name + " declares no deadline, so it was not checked")
		}
	}
	return c.Verdict.Finish(end)
}
