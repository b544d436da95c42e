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
	setup                    *journal.Setup
	within                   time.Duration
	faulted                  bool
	active                   int
	firstBegan, lastEnded    journal.Event
	clusters, clustersBefore [views]clusters

	// Before the first fault.
	blocks      [blocksBefore]Tally
	block       int
	blockWidth  time.Duration
	longest     time.Duration // of those calls
	failureTime float64       // the sum of the failed ones' spans
	groups      []group

	// After the last one.
	bins  []bin // only those with calls
	drain Tally // the calls that ended when no more were starting
	// hung counts the calls that were hanging at the end, but not yet at the first fault.
	hung     int64
	hungCall journal.ID
}

type group struct {
	attempts, failedAttempts int64    // before the first fault
	cooldowns                int32    // in a row, that chance could explain
	outages                  []outage // by instance; nil until a call is refused
	hanging                  int      // calls, at the end
}

type bin struct {
	start, end time.Duration
	Tally
}

// New returns an empty history of a run, to be judged from within after its last fault.
func New(setup *journal.Setup, within time.Duration) *History {
	h := &History{setup: setup, within: within}
	if len(setup.Faults) > 0 {
		first := setup.Faults[0].At
		for i := range setup.Faults {
			first = min(first, setup.Faults[i].At)
		}
		h.blockWidth, h.groups = first/blocksBefore+1, make([]group, len(setup.Groups))
	}
	return h
}

// Kinds implements [journal.Sink]. A run without faults costs nothing.
func (h *History) Kinds() journal.KindSet {
	if len(h.setup.Faults) == 0 {
		return 0
	}
	return journal.Kinds(journal.CallEnded, journal.FaultStarted, journal.FaultEnded)
}

// Observe implements [journal.Sink].
func (h *History) Observe(e *journal.Event) {
	switch {
	case e.Kind == journal.FaultStarted:
		if !h.faulted {
			h.faulted, h.firstBegan, h.clustersBefore = true, *e, h.clusters
			h.allowForChance()
		}
		h.active++
	case e.Kind == journal.FaultEnded:
		h.active--
		h.lastEnded, h.bins = *e, h.bins[:0]
		h.forgetOutages()
	case !h.faulted:
		h.followOutage(e)
		h.before(e)
	default:
		h.followOutage(e)
		if h.active == 0 && !h.setup.Groups[e.Group].Downstream {
			h.after(e)
		}
	}
}

func (h *History) before(e *journal.Event) {
	succeeded, g := e.Reason == journal.ReasonSuccess, &h.groups[e.Group]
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

// binAt returns the empty bin that holds a time after the last fault. However long the
// run, the first bins are a second wide at most, and none straddles the start of what is judged.
func (h *History) binAt(at time.Duration) bin {
	since, width := at-h.lastEnded.At, time.Millisecond
	for (h.setup.Duration-h.lastEnded.At)/width > maxBins && (width < time.Second || since/width >= maxBins) {
		width *= 10
	}
	b := bin{start: at - since%width}
	b.end = b.start + width
	if from := h.lastEnded.At + h.within; at < from {
		b.end = min(b.end, from)
	} else {
		b.start = max(b.start, from)
	}
	return b
}

func (h *History) after(e *journal.Event) {
	started, unfinished := e.At-e.Span, e.Reason == journal.ReasonUnfinished
	hanging := e.Span > h.patience() && (unfinished || started < h.lastEnded.At)
	switch {
	case e.At < h.setup.Duration && !unfinished:
		if n := len(h.bins); n == 0 || e.At >= h.bins[n-1].end {
			h.bins = append(h.bins, h.binAt(e.At))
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
