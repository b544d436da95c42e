package lab

import (
	"time"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/journal"
)

const healthy = "healthy"

// A history reads from a run's events what the page shows beside the result.
type history struct {
	experiment
	events int64

	mode         string // healthy, or the kind of the fault that holds
	failuresLeft int    // while flaky
	breaker      journal.State
	changed      time.Duration // when the breaker last did

	rows  []burstRow
	calls journal.Table[*callCell]
}

type burstRow struct {
	actors.Burst
	Mode  string // of the dependency, at the start
	Cells []*callCell
	End   time.Duration
	// Opened says that the breaker did so, and Closed that its last change was to close.
	Opened, Closed bool
}

type callCell struct {
	Number   uint64
	Attempts int32
	Probe    bool
	Reason   journal.Reason
}

func (*history) Kinds() journal.KindSet { return journal.AllKinds }

func (h *history) Observe(e *journal.Event) {
	h.events++
	switch e.Kind {
	case journal.FaultStarted:
		h.mode, h.failuresLeft = string(h.faults[e.Fault].Kind), h.faults[e.Fault].Next
	case journal.FaultEnded:
		h.mode = healthy
	case journal.RequestArrived:
		h.failuresLeft--
	case journal.CallStarted:
		if n := len(h.rows); n < len(h.bursts) && e.At >= h.bursts[n].At {
			h.rows = append(h.rows, burstRow{Burst: h.bursts[n], Mode: h.mode})
		}
		cell := &callCell{Number: e.Call.Serial()}
		*h.calls.At(e.Call) = cell
		h.row().Cells = append(h.row().Cells, cell)
	case journal.AttemptSent:
		(*h.calls.At(e.Call)).Probe = e.Probe
	case journal.CallEnded:
		cell := *h.calls.At(e.Call)
		cell.Attempts, cell.Reason = e.Attempt, e.Reason
		h.row().End = e.At
	case journal.BreakerChanged:
		h.breaker, h.changed = e.State, e.At
		row := h.row()
		row.Opened, row.Closed = row.Opened || e.State == journal.Open, e.State == journal.Closed
	default:
	}
}

func (h *history) row() *burstRow { return &h.rows[len(h.rows)-1] }

// cooldownLeft is how long an open breaker will still refuse, rounded up to a tick.
func (h *history) cooldownLeft() time.Duration {
	if h.breaker != journal.Open {
		return 0
	}
	return max(0, h.changed+ms(h.settings.cooldown)-h.now+tick-1).Truncate(tick)
}
