package simtest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/properties/internal/diverge"
	"github.com/retrysim/retrysim/properties/simtest/internal/host"
)

// host readies the runs for c.hosted, to which requirement has just been added.
func (c *config) host(requirement string) {
	c.t.Helper()
	t, ok := c.t.(*testing.T)
	if !ok {
		c.t.Fatalf("the hosted %s runs in testing/synctest, which needs a *testing.T, not a %T", requirement, c.t)
	}
	c.requires, c.hosted.Used = append(c.requires, requirement), map[string]bool{}
	c.run.Drive, c.inexact, c.remark = c.hosted.Drive(t), true, replayRemark
}

// idle returns the hosted code that has had no attempt or request in any run.
func (c *config) idle() []string {
	return slices.DeleteFunc(slices.Clone(c.requires), func(code string) bool { return c.hosted.Used[code] })
}

// usedHosted fails the test if any hosted code is idle. One run may well give it nothing to do, but a check may not.
func (c *config) usedHosted() bool {
	c.t.Helper()
	idle := c.idle()
	for _, code := range idle {
		c.t.Errorf("the hosted %s was never called, so there is nothing to check: give it callers that call before the scenario's duration is over", code)
	}
	return len(idle) == 0
}

// replayRemark says whether a failure can be had again.
func replayRemark(shown *journal.Result, again diverge.Run) string {
	const inexact = "does not replay exactly, so its replay file may pass: "
	r, d, err := diverge.Twice(again)
	switch {
	case err != nil:
		return inexact + "another run ended with: " + err.Error()
	case d != nil:
		return fmt.Sprintf("%s%v\nlikely cause: %s", inexact, d, host.Cause(d.Events[0], d.Events[1]))
	case r.Digest != shown.Digest:
		return fmt.Sprintf("%sit had the digest %s, and two more runs gave %s\nlikely cause: %s", inexact, shown.Digest, r.Digest, host.Cause(nil, nil))
	default:
		return "replays exactly: two more runs gave the same digest, " + r.Digest
	}
}
