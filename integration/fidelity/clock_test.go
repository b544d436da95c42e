package fidelity

import (
	"sync"
	"time"

	"github.com/benbjohnson/clock"
)

// mostLate is how late a call may start before the machine is taken to have stalled.
const mostLate = 5 * time.Millisecond

// A runClock tells real time, less the time for which the machine stalled. In an
// outage a call's time decides its fate, so on the wall clock a stall would carry
// the calls it delays across each end of the fault and of the cooldown.
type runClock struct {
	clock.Clock // timers are real

	mu    sync.Mutex
	start time.Time     // moves on by each stall
	limit time.Duration // it stands here until the call that is due has started
}

func newRunClock() *runClock { return &runClock{Clock: clock.New(), start: time.Now()} }

func (c *runClock) elapsed() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return min(time.Since(c.start), c.limit)
}

func (c *runClock) Now() time.Time                  { return time.Time{}.Add(c.elapsed()) }
func (c *runClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
func (c *runClock) Until(t time.Time) time.Duration { return t.Sub(c.Now()) }

// sleepUntil waits for the next call's time, and returns how long the machine stalled.
func (c *runClock) sleepUntil(at time.Duration) time.Duration {
	c.mu.Lock()
	c.limit = at + mostLate
	c.mu.Unlock()
	time.Sleep(at - c.elapsed())

	c.mu.Lock()
	defer c.mu.Unlock()
	stall := max(0, time.Since(c.start)-c.limit)
	c.start = c.start.Add(stall)
	return stall
}
