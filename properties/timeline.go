package properties

import (
	"context"
	"slices"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
)

// timelineLimit is the most events in a violation's timeline.
const timelineLimit = 400

// addTimelines runs the seed again, now that the calls worth recording are known.
func addTimelines(ctx context.Context, s *scenario.Scenario, o Options, r *journal.Result) error {
	var recorders []*recorder
	for _, p := range r.Properties {
		if p.Violation != nil && slices.ContainsFunc(p.Violation.Evidence, func(e journal.Evidence) bool { return e.Call != 0 }) {
			recorders = append(recorders, &recorder{violation: p.Violation})
		}
	}
	if len(recorders) == 0 {
		return nil
	}
	o.Progress = nil
	w, err := o.drive(ctx, s, func(w *actors.World) {
		for _, rec := range recorders {
			w.Attach(rec)
		}
	})
	if err != nil {
		return err
	}
	if w.Digest() != r.Digest {
		r.Warnings = append(r.Warnings, "a second run of this seed went differently, so the violations have no timelines")
		return nil
	}
	for _, rec := range recorders {
		rec.violation.Timeline = rec.events
	}
	return nil
}

// A recorder keeps the events of the calls in one violation's evidence.
type recorder struct {
	violation *journal.Violation
	events    []journal.Event
}

func (*recorder) Kinds() journal.KindSet {
	return journal.AllKinds &^ journal.Kinds(journal.BreakerChanged, journal.QueueChanged,
		journal.FaultStarted, journal.FaultEnded, journal.Restarted)
}

func (r *recorder) Observe(e *journal.Event) {
	if !slices.ContainsFunc(r.violation.Evidence, func(line journal.Evidence) bool { return line.Call == e.Origin }) {
		return
	}
	if len(r.events) == timelineLimit {
		if e.At > r.violation.At {
			return
		}
		// Keep how the calls began, and what led up to the violation.
		r.events = slices.Delete(r.events, timelineLimit/4, timelineLimit/2)
	}
	r.events = append(r.events, *e)
}
