package validation

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/properties"
)

// A run is a result, and its events counted by the second.
type run struct {
	*journal.Result
	firsts, attempts, successes perSecond
	// emptied is the first time that a queue drained after the last fault, or 0.
	emptied, faultEnded time.Duration
}

func (*run) Kinds() journal.KindSet {
	return journal.Kinds(journal.AttemptSent, journal.CallEnded, journal.QueueChanged, journal.FaultEnded)
}

func (r *run) Observe(e *journal.Event) {
	switch {
	case e.Kind == journal.AttemptSent:
		r.attempts.count(e.At)
		if e.Attempt == 1 {
			r.firsts.count(e.At)
		}
	case e.Kind == journal.CallEnded && e.Reason == journal.ReasonSuccess:
		r.successes.count(e.At)
	case e.Kind == journal.FaultEnded:
		r.faultEnded, r.emptied = e.At, 0
	case e.Kind == journal.QueueChanged && e.Depth == 0 && r.emptied == 0:
		r.emptied = e.At
	}
}

type perSecond map[int]float64

func (p *perSecond) count(at time.Duration) {
	if *p == nil {
		*p = perSecond{}
	}
	(*p)[int(at/time.Second)]++
}

// rate is the mean count a second from second from up to second to.
func (p perSecond) rate(from, to int) float64 {
	sum := 0.0
	for s := from; s < to; s++ {
		sum += p[s]
	}
	return sum / float64(to-from)
}

type runs []*run

// onSeeds runs s on seeds 1 to n.
func onSeeds(t *testing.T, s *scenario.Scenario, n int) runs {
	t.Helper()
	all := make(runs, n)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range all {
		group.Go(func() (err error) {
			r, seeded := new(run), s.Clone()
			all[i], seeded.Seed = r, uint64(i+1)
			sink := func(*journal.Setup) journal.Sink { return r }
			r.Result, err = properties.Run(t.Context(), seeded, properties.Options{Sinks: []func(*journal.Setup) journal.Sink{sink}})
			return err
		})
	}
	require.NoError(t, group.Wait())
	return all
}

func (all runs) each(figure func(*run) float64) []float64 {
	xs := make([]float64, len(all))
	for i, r := range all {
		xs[i] = figure(r)
	}
	return xs
}

// recoveries returns the seconds that each run took to recover, if it did.
func (all runs) recoveries(t *testing.T) (seconds []float64) {
	for _, r := range all {
		require.NotNil(t, r.Recovery)
		if r.Recovery.Recovered {
			seconds = append(seconds, r.Recovery.AfterMS/1000)
		}
	}
	return seconds
}

// The figures of a scenario whose client group is "app".
func successPercent(r *run) float64 {
	return 100 * float64(r.Clients["app"].Succeeded) / float64(r.Clients["app"].Calls)
}
func load(r *run) float64   { return r.Clients["app"].Load }
func meanMS(r *run) float64 { return r.Clients["app"].Latency.Mean }

func parse(t *testing.T, yaml string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse(t.Name(), []byte(yaml), scenario.Options{})
	require.NoError(t, err)
	return s
}

func builtin(t *testing.T, name, variant string, set ...scenario.Change) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Load(name, scenario.Options{Variant: variant, Set: set})
	require.NoError(t, err)
	return s
}
