package checkers

import (
	"fmt"

	"github.com/retrysim/retrysim/actors/journal"
)

// safeRetries checks that no retry follows a permanent error, nor anything that may
// have run unless it carries the same key and body. Only a 429 is known not to have run.
type safeRetries struct {
	Verdict
	calls calls[sent]
}

// sent is what a call's earlier attempts did.
type sent struct {
	// Those that may have run, in flight or not. Until a violation they have one key and body.
	risky int32
	key   journal.ID
	body  uint64

	last      attempt // its sending, or its end if ended
	ending    ending
	ended     bool
	permanent bool
	readOnly  bool // of the permanent failure: a write does not repeat a read, nor a read a write
}

func (*safeRetries) Kinds() journal.KindSet {
	return journal.Kinds(journal.AttemptSent, journal.AttemptEnded, journal.CallEnded)
}

func (c *safeRetries) Observe(e *journal.Event) {
	switch e.Kind {
	case journal.AttemptSent:
		s := c.calls[e.Call]
		c.sending(&s, e)
		c.calls[e.Call] = s
	case journal.AttemptEnded:
		s := c.calls[e.Call]
		c.ended(&s, e)
		c.calls[e.Call] = s
	case journal.CallEnded:
		c.calls.end(c.group(e), e.Call)
	}
}

func (c *safeRetries) sending(s *sent, e *journal.Event) {
	switch {
	case c.Failed():
	case s.permanent && s.readOnly == e.ReadOnly:
		c.unsafe(s, e, fmt.Sprintf("after a permanent %d", s.ending.status))
	case e.ReadOnly:
		return
	case s.risky == 0:
		*s = sent{key: e.Key, body: e.Body, last: attemptOf(e)}
	case e.Key == 0:
		c.unsafe(s, e, "without a key, though it may have run")
	case e.Key != s.key:
		c.unsafe(s, e, "under another key, though it may have run")
	case e.Body != s.body:
		c.unsafe(s, e, "with another body, though it may have run")
	}
	s.risky++
}

func (c *safeRetries) ended(s *sent, e *journal.Event) {
	if e.Outcome == journal.Replied && e.Status == 429 {
		if !e.ReadOnly {
			s.risky--
		}
		return
	}
	again := retryable(c.group(e), e)
	permanent := e.Outcome == journal.Replied && e.Status >= 400 && !again
	if e.ReadOnly && !permanent {
		return
	}
	if again || permanent {
		c.Exercised++
	}
	if !s.permanent {
		s.last, s.ending, s.ended, s.permanent, s.readOnly = attemptOf(e), endingOf(e), true, permanent, e.ReadOnly
	}
}

func (c *safeRetries) unsafe(s *sent, e *journal.Event, how string) {
	earlier := s.last.did("sent")
	if s.ended {
		earlier = s.last.did("%v", s.ending)
	}
	c.Fail(e.At, fmt.Sprintf("%s retried %s %s", Instance(c.Setup, e), callName(e.Call), how), earlier, attemptOf(e).did("sent"))
}
