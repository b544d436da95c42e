// Package recovery compares the share of calls that succeed after the last fault
// with the share before the first. The recovers property and a result's time to
// recovery are two readings of one [History].
package recovery

import (
	"time"

	"github.com/retrysim/retrysim/actors/journal"
)

const (
	blocksBefore = 16
	maxBins      = 2000
	byFault      = -1
)

// A Tally counts calls.
type Tally struct{ Succeeded, Failed int64 }

// Calls returns their number.
func (t Tally) Calls() int64 { return t.Succeeded + t.Failed }

func (t Tally) share() float64 { return float64(t.Succeeded) / float64(t.Calls()) }

func (t Tally) plus(u Tally) Tally { return Tally{t.Succeeded + u.Succeeded, t.Failed + u.Failed} }

func (t Tally) minus(u Tally) Tally { return Tally{t.Succeeded - u.Succeeded, t.Failed - u.Failed} }

func (t *Tally) add(succeeded bool) {
	if succeeded {
		t.Succeeded++
	} else {
		t.Failed++
	}
}

// A History is a sink that counts the clients' calls by the time at which they ended.
type History struct {
	setup                 *journal.Setup
	faulted               bool
	active                int
	firstBegan, lastEnded journal.Event
	// chance counts, for each breaker that opened while no fault held, the calls
	// that its cooldown has refused. One that opened in a fault has byFault.
	chance map[breaker]int64

	// Before the first fault.
	blocks      [blocksBefore]Tally
	block       int
	blockWidth  time.Duration
	longest     time.Duration // of those calls
	failureTime float64       // the sum of the failed ones' spans
	groups      []group

	// After the last one.
	width time.Duration
	bins  []bin // only those with calls
	drain Tally // the calls that ended when no more were starting
	// hung counts the calls that were hanging at the end, but not yet at the first fault.
	hung     int64
	hungCall journal.ID
}

type group struct {
	calls, attempts, failedAttempts int64 // before the first fault
	hanging                         int   // at the end
	cooldownCalls                   int64 // the most that one cooldown in chance refused
}

type breaker struct{ group, instance, index int32 }

type bin struct {
	start time.Duration
	Tally
}

// New returns an empty history of a run.
func New(setup *journal.Setup) *History {
	h := &History{setup: setup}
	if len(setup.Faults) > 0 {
		first := setup.Faults[0].At
		for i := range setup.Faults {
			first = min(first, setup.Faults[i].At)
		}
		h.blockWidth, h.groups = first/blocksBefore+1, make([]group, len(setup.Groups))
		h.chance = map[breaker]int64{}
	}
	return h
}

// Kinds implements [journal.Sink]. A run without faults costs nothing.
func (h *History) Kinds() journal.KindSet {
	if len(h.setup.Faults) == 0 {
		return 0
	}
	return journal.Kinds(journal.CallEnded, journal.BreakerChanged, journal.FaultStarted, journal.FaultEnded)
}

// Observe implements [journal.Sink].
func (h *History) Observe(e *journal.Event) {
	switch {
	case e.Kind == journal.FaultStarted:
		if !h.faulted {
			h.faulted, h.firstBegan = true, *e
		}
		h.active++
	case e.Kind == journal.FaultEnded:
		h.active--
		h.lastEnded, h.bins, h.width = *e, h.bins[:0], time.Millisecond
		for (h.setup.Duration-e.At)/h.width > maxBins {
			h.width *= 10
		}
	case e.Kind == journal.BreakerChanged:
		h.breakerChanged(e)
	case !h.faulted:
		h.countChance(e)
		h.before(e)
	case h.active == 0:
		h.countChance(e)
		if !h.setup.Groups[e.Group].Downstream {
			h.after(e)
		}
	}
}

// breakerChanged follows each breaker from an opening to its closing. Cooldowns may be
// stretched and refused callers come back sooner, so the policy does not tell what one costs.
func (h *History) breakerChanged(e *journal.Event) {
	b := breaker{e.Group, e.Instance, e.Breaker}
	failed, known := h.chance[b]
	switch {
	case e.State == journal.Closed:
		delete(h.chance, b)
	case !known && h.active > 0:
		h.chance[b] = byFault
	case failed != byFault:
		g := &h.groups[e.Group]
		g.cooldownCalls, h.chance[b] = max(g.cooldownCalls, failed), 0
	}
}

func (h *History) countChance(e *journal.Event) {
	if e.Reason != journal.ReasonSuccess && (e.Attempt == 0 || e.Reason == journal.ReasonBreaker) {
		b := breaker{e.Group, e.Instance, e.Breaker}
		if failed, open := h.chance[b]; open && failed != byFault {
			h.chance[b]++
		}
	}
}

func (h *History) before(e *journal.Event) {
	succeeded, g := e.Reason == journal.ReasonSuccess, &h.groups[e.Group]
	g.calls++
	g.attempts += int64(e.Attempt)
	g.failedAttempts += int64(e.Attempt)
	if succeeded && e.Attempt > 0 {
		g.failedAttempts--
	}
	if h.setup.Groups[e.Group].Downstream {
		return
	}
	for h.block < blocksBefore-1 && e.At >= time.Duration(h.block+1)*h.blockWidth {
		h.block++
	}
	h.blocks[h.block].add(succeeded)
	h.longest = max(h.longest, e.Span)
	if !succeeded {
		h.failureTime += float64(e.Span)
	}
}

// patience is how long a call may run before it is hanging.
func (h *History) patience() time.Duration { return max(2*h.longest, time.Second) }

func (h *History) after(e *journal.Event) {
	started, unfinished := e.At-e.Span, e.Reason == journal.ReasonUnfinished
	hanging := e.Span > h.patience() && (unfinished || started < h.lastEnded.At)
	switch {
	case e.At < h.setup.Duration && !unfinished:
		if n := len(h.bins); n == 0 || e.At-h.bins[n-1].start >= h.width {
			h.bins = append(h.bins, bin{start: e.At - (e.At-h.lastEnded.At)%h.width})
		}
		h.bins[len(h.bins)-1].add(e.Reason == journal.ReasonSuccess && !hanging)
	case hanging:
		h.groups[e.Group].hanging++
		if h.firstBegan.At-started <= h.patience() {
			h.hung++
			h.hungCall = e.Origin
		}
	case !unfinished: // otherwise a short drain cut it off, which says nothing
		h.drain.add(e.Reason == journal.ReasonSuccess)
	}
}
