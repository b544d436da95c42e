// Package chaos draws fault scripts.
package chaos

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/netsim"
	"github.com/retrysim/retrysim/simclock"
)

const maxFaults = 4

// A seed's script is part of what the seed means, so a change to these lists, or
// to a draw below, changes the digest of every chaos sweep.
var (
	kinds = []actors.FaultKind{
		actors.FaultDown, actors.FaultFlaky, actors.FaultErrors, actors.FaultStall,
		actors.FaultSlow, actors.FaultCrash, actors.FaultPartition, actors.FaultSpike,
	}
	statuses   = []int{400, 408, 429, 500, 502, 503}
	directions = []netsim.Direction{netsim.Requests, netsim.Replies, netsim.Both}
)

// A Script adds drawn faults to one scenario. It is safe for concurrent use.
type Script struct {
	s          *scenario.Scenario
	services   []string
	steady     []string // the groups that can spike
	bursts     []time.Duration
	from, till time.Duration // every drawn fault lies within these
	grain      time.Duration
}

// New returns the script for s, which must be valid and must not change afterwards.
func New(s *scenario.Scenario) *Script {
	c := &Script{s: s, services: slices.Sorted(maps.Keys(s.Services)), till: s.Duration / 10 * 7, grain: 1}
	// A fault that ends too late would leave recovers nothing to judge.
	if p, ok := s.Checked()["recovers"]; ok && p.Within < s.Duration {
		c.till = min(c.till, (s.Duration-max(0, p.Within))/10*7)
	}
	c.from = c.till / 7
	for c.grain <= c.till/1000 {
		c.grain *= 10
	}
	for _, name := range slices.Sorted(maps.Keys(s.Clients)) {
		bursts := s.Clients[name].Bursts
		if len(bursts) == 0 {
			c.steady = append(c.steady, name)
		}
		for _, b := range bursts {
			c.bursts = append(c.bursts, b.At)
		}
	}
	return c
}

// Faults returns the scenario's own faults and then those drawn for seed.
func (c *Script) Faults(seed uint64) []actors.Fault {
	r := simclock.NewStream(seed).Named("chaos")
	// With every kind on, one fault hides another: an outage leaves a lost reply nothing to lose.
	usable := slices.DeleteFunc(slices.Clone(kinds), func(k actors.FaultKind) bool {
		return k == actors.FaultSpike && len(c.steady) == 0
	})
	sure := pick(r.Named("sure"), usable)
	subset := slices.DeleteFunc(usable, func(k actors.FaultKind) bool {
		return k != sure && r.Named("kind").Named(string(k)).Below(3) != 0
	})
	drawn := make([]actors.Fault, 1+r.Named("count").Below(maxFaults))
	for i := range drawn {
		drawn[i] = c.fault(r.With(uint64(i)), subset)
	}
	slices.SortStableFunc(drawn, func(a, b actors.Fault) int { return cmp.Compare(a.At, b.At) })
	return slices.Concat(c.s.Faults, drawn)
}

func (c *Script) fault(r simclock.Stream, subset []actors.FaultKind) actors.Fault {
	f := actors.Fault{Kind: pick(r.Named("kind"), subset), Target: pick(r.Named("target"), c.services)}
	f.At = c.between(r.Named("at"), c.from, c.till-(c.till-c.from)/10)
	// Blips and long outages find different things, so the length is drawn on a scale of halves.
	f.For = max(c.grain, c.between(r.Named("for"), 0, (c.till-f.At)>>r.Named("scale").Below(4)))
	if len(c.bursts) > 0 && (len(c.steady) == 0 || r.Named("aimed").Below(2) == 0) {
		// Between bursts a fault would meet no request.
		f.At = pick(r.Named("burst"), c.bursts)
	}
	if n := c.s.Services[f.Target].Replicas; n > 1 && r.Named("partial").Below(2) == 0 {
		f.Replica = new(int(r.Named("replica").Below(uint64(n))))
	}
	if f.Kind == actors.FaultCrash && slices.Contains(c.s.Requires, "service "+f.Target) {
		f.Kind = actors.FaultPartition // the user's own handler cannot be made to lose its memory
	}
	switch f.Kind {
	case actors.FaultFlaky:
		f.For, f.Next = 0, pick(r.Named("next"), []int{1, 2, 3, 5, 10, 30})
	case actors.FaultErrors:
		f.Share, f.Status = pick(r.Named("share"), []float64{0.1, 0.3, 0.5, 1}), pick(r.Named("status"), statuses)
		if f.Status == 429 || f.Status == 503 {
			f.RetryAfter = time.Duration(r.Named("retry-after").Below(3)) * time.Second
		}
	case actors.FaultSlow:
		f.Factor = pick(r.Named("factor"), []float64{2, 5, 10, 100})
	case actors.FaultPartition:
		f.Direction = pick(r.Named("direction"), directions)
	case actors.FaultSpike:
		f.Target, f.Replica = pick(r.Named("target"), c.steady), nil
		f.Factor = pick(r.Named("factor"), []float64{2, 3, 5})
	default:
	}
	return f
}

// between draws a time that is easy to read.
func (c *Script) between(r simclock.Stream, low, high time.Duration) time.Duration {
	return simclock.Uniform(low, high).Sample(r).Truncate(c.grain)
}

func pick[T any](r simclock.Stream, from []T) T { return from[r.Below(uint64(len(from)))] }
