package checkers

import (
	"fmt"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
)

// successRate checks that at least a share of the clients' calls succeed.
type successRate struct {
	Verdict
	min       float64
	succeeded int64
	examples  []journal.Event // the first few failures
}

func (*successRate) Kinds() journal.KindSet { return journal.Kinds(journal.CallEnded) }

func (c *successRate) Observe(e *journal.Event) {
	if c.group(e).Downstream {
		return
	}
	c.Exercised++
	if e.Reason == journal.ReasonSuccess {
		c.succeeded++
	} else if len(c.examples) < 3 {
		c.examples = append(c.examples, *e)
	}
}

func (c *successRate) Finish(end time.Duration) journal.PropertyResult {
	// A share that equals min as a fraction rounds to the same float as min did.
	if calls := c.Exercised; calls > 0 && float64(c.succeeded)/float64(calls) < c.min {
		var evidence []journal.Evidence
		for i := range c.examples {
			line := Describe(c.Setup, &c.examples[i])
			line.Text = Instance(c.Setup, &c.examples[i]) + " " + line.Text
			evidence = append(evidence, line)
		}
		c.Fail(end, fmt.Sprintf("%d of %s succeeded (%s), short of %s",
			c.succeeded, count(calls, "call", "calls"), percent(c.succeeded, calls), share(c.min)), evidence...)
	}
	return c.Verdict.Finish(end)
}
