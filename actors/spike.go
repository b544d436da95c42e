package actors

import (
	"slices"
	"sort"
	"time"

	"github.com/retrysim/retrysim/simclock"
)

// A span is a stretch of time in which a group calls factor times as often.
// A group's spans are in order and do not overlap.
type span struct {
	from, to time.Duration
	factor   float64
}

// spikeSpans cuts a group's spikes into spans. Where spikes overlap their factors multiply.
func spikeSpans(faults []Fault, group string) []span {
	var spikes []span
	var edges []time.Duration
	for _, f := range faults {
		if f.Kind == FaultSpike && f.Target == group {
			spikes = append(spikes, span{f.At, f.At + f.For, f.Factor})
			edges = append(edges, f.At, f.At+f.For)
		}
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	var spans []span
	for i := 1; i < len(edges); i++ {
		s := span{edges[i-1], edges[i], 1}
		for _, spike := range spikes {
			if spike.from <= s.from && s.to <= spike.to {
				s.factor = boundFactor(s.factor * spike.factor)
			}
		}
		spans = append(spans, s)
	}
	return spans
}

// boundFactor keeps a product of many factors away from 0 and infinity.
func boundFactor(f float64) float64 { return min(max(f, 1e-9), 1e9) }

func spansFrom(spans []span, at time.Duration) []span {
	return spans[sort.Search(len(spans), func(i int) bool { return spans[i].to > at }):]
}

func spikeFactor(spans []span, at time.Duration) float64 {
	if spans = spansFrom(spans, at); len(spans) > 0 && spans[0].from <= at {
		return spans[0].factor
	}
	return 1
}

// afterThinking returns when a pause that starts now is over. It runs faster
// inside a span, so a spike reaches the callers that were already thinking, and
// an open loop stays exactly Poisson.
func afterThinking(spans []span, now, pause time.Duration) time.Duration {
	if spans == nil {
		return simclock.Add(now, pause)
	}
	for _, s := range spansFrom(spans, now) {
		if gap := s.from - now; gap > 0 {
			if pause <= gap {
				break
			}
			now, pause = s.from, pause-gap
		}
		room := simclock.Scale(s.to-now, s.factor)
		if pause <= room {
			return min(s.to, simclock.Add(now, simclock.Scale(pause, 1/s.factor)))
		}
		now, pause = s.to, pause-room
	}
	return simclock.Add(now, pause)
}
