package plots

import (
	"fmt"
	"slices"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/reports/internal/chart"
	"github.com/retrysim/retrysim/reports/internal/words"
)

const maxLanes = 12

// The tracks of a timeline, in the order they are drawn.
const (
	waited = iota
	succeeded
	failed
	unanswered
	committed
)

// Timeline draws the events of a violation with a lane for each call, or returns nil if none is an attempt's.
func Timeline(r *journal.Result, events []journal.Event, violated time.Duration) *chart.Chart {
	setup := r.Setup
	tracks := []chart.Track{
		waited:     {Name: "waiting to retry", Color: chart.Grey, Shape: chart.Thread},
		succeeded:  {Name: "attempt succeeded", Color: chart.Sky, Shape: chart.Block},
		failed:     {Name: "attempt failed", Color: chart.Orange, Shape: chart.Block},
		unanswered: {Name: "attempt unanswered", Color: chart.Purple, Shape: chart.Block},
		committed:  {Name: "order committed", Color: chart.Black, Shape: chart.Diamond},
	}
	var calls []journal.ID
	f := frame{from: violated, to: violated, marks: []mark{{violated, "violation", chart.Vermilion}}}
	for i, e := range events {
		span, track := chart.Span{From: float64(e.At), To: float64(e.At), Text: Describe(setup, &e)}, committed
		switch e.Kind {
		case journal.AttemptSent:
			span.To, track = float64(max(violated, events[len(events)-1].At)), unanswered
			if end := ending(&e, events[i:]); end != nil {
				span.To, span.Text, track = float64(end.At), Describe(setup, end), outcomeTrack(end)
			}
		case journal.WaitStarted:
			span.To, track = float64(e.At+e.Span), waited
		case journal.Committed:
		default:
			continue
		}
		if !slices.Contains(calls, e.Call) && len(calls) < maxLanes {
			calls = append(calls, e.Call)
		}
		if span.Lane = slices.Index(calls, e.Call); span.Lane >= 0 {
			tracks[track].Spans = append(tracks[track].Spans, span)
			f.from, f.to = min(f.from, e.At), max(f.to, time.Duration(span.To))
		}
	}
	if len(calls) == 0 {
		return nil
	}
	pad := max((f.to-f.from)/25, time.Microsecond)
	f.from, f.to = max(0, f.from-pad), f.to+pad
	if Charted(r) {
		f.faults = faultsOf(r)
	}
	c := f.chart("Timeline", "", "")
	c.Timed = false
	for _, call := range calls {
		c.Lanes = append(c.Lanes, CallName(setup, call))
	}
	for _, t := range tracks {
		for i, s := range t.Spans {
			t.Spans[i].From, t.Spans[i].To = f.at(time.Duration(s.From)), f.at(time.Duration(s.To))
		}
		if len(t.Spans) > 0 {
			c.Tracks = append(c.Tracks, t)
		}
	}
	return c
}

func ending(sent *journal.Event, later []journal.Event) *journal.Event {
	for i := range later {
		if e := &later[i]; e.Kind == journal.AttemptEnded && e.Call == sent.Call && e.Attempt == sent.Attempt {
			return e
		}
	}
	return nil
}

func outcomeTrack(end *journal.Event) int {
	switch {
	case end.Succeeded():
		return succeeded
	case end.Outcome == journal.Replied:
		return failed
	}
	return unanswered
}

// CallName names a call as evidence does, with its group if there are several.
func CallName(setup *journal.Setup, call journal.ID) string {
	switch {
	case call == 0:
		return ""
	case len(setup.Groups) > 1:
		return fmt.Sprintf("%s %d", words.Clip(words.Clean(setup.Groups[call.Group()].Name), 10), call.Serial())
	}
	return fmt.Sprintf("call %d", call.Serial())
}

// Describe says what an event was, without its time or its call.
func Describe(setup *journal.Setup, e *journal.Event) string {
	attempt := fmt.Sprintf("attempt %d", e.Attempt)
	service := func() string {
		s := setup.Services[e.Service]
		if s.Replicas > 1 {
			return fmt.Sprintf("%s[%d]", label(s.Name), e.Replica)
		}
		return label(s.Name)
	}
	request := attempt
	if e.Duplicate {
		request = "the network's copy of " + attempt
	}
	switch e.Kind {
	case journal.CallStarted:
		return fmt.Sprintf("started by %s[%d]", label(setup.Groups[e.Group].Name), e.Instance)
	case journal.AttemptSent:
		key := "no key"
		if e.Key != 0 {
			key = fmt.Sprintf("key %d", e.Key.Serial())
		}
		if e.Probe {
			key += ", as a probe"
		}
		return attempt + " sent with " + key
	case journal.AttemptEnded:
		if e.Outcome == journal.Replied {
			return attempt + " got " + answer(e)
		}
		return attempt + map[journal.Outcome]string{journal.TimedOut: " timed out", journal.Expired: " met the deadline", journal.Canceled: " was canceled"}[e.Outcome]
	case journal.WaitStarted:
		return "waits " + words.Millis(float64(e.Span)/float64(time.Millisecond)) + " to retry"
	case journal.Refused:
		return "the " + e.Reason.String() + " refused an attempt"
	case journal.CallEnded:
		return "ended: " + Reasons[e.Reason]
	case journal.BreakerChanged:
		return fmt.Sprintf("the breaker of %s[%d] is %s", label(setup.Groups[e.Group].Name), e.Instance, e.State)
	case journal.RequestArrived:
		return request + " reached " + service()
	case journal.RequestAdmitted:
		return request + " passed the limiter"
	case journal.WorkStarted:
		return request + " got a worker"
	case journal.Committed:
		return fmt.Sprintf("%s committed order %d for %s", service(), e.Order, request)
	case journal.RequestEnded:
		if e.Fate > journal.Shed {
			return fmt.Sprintf("%s was %s at %s", request, e.Fate, service())
		}
		return fmt.Sprintf("%s %s %s with %s", service(), e.Fate, request, answer(e))
	case journal.MessageLost:
		if e.Status != 0 {
			return "the network lost the reply to " + attempt
		}
		return "the network lost " + attempt
	default:
		return e.Kind.String()
	}
}

func answer(e *journal.Event) string {
	s := fmt.Sprint(e.Status)
	if e.Order != 0 {
		s += fmt.Sprintf(", order %d", e.Order)
	}
	if e.Replay {
		s += " (a replay)"
	}
	if e.RetryAfter > 0 {
		s += ", Retry-After " + words.Span(e.RetryAfter)
	}
	return s
}
