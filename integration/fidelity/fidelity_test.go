// Package fidelity compares a simulated run with the same one over real sockets.
package fidelity

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/properties"
)

const (
	seeds = 200
	// A normal value lies this many deviations from its mean once in 16,000 times.
	deviations = 4
	// A budget that binds leaves load a spread of less than one attempt, which is
	// far from normal. This many attempts or calls cover its tail.
	wholeCalls = 3
)

// figures are the success rate and the load.
type figures [2]float64

var figureNames = [2]string{"success rate", "load"}

func simulate(t *testing.T, s *scenario.Scenario) (mean, deviation figures) {
	var runs [seeds]figures
	for i := range runs {
		s.Seed = uint64(i + 1)
		r, err := properties.Run(t.Context(), s, properties.Options{})
		require.NoError(t, err)
		c := r.Clients["checkout"]
		runs[i] = figures{float64(c.Succeeded) / float64(c.Calls), c.Load}
	}
	for f := range mean {
		for _, r := range runs {
			mean[f] += r[f] / seeds
		}
		for _, r := range runs {
			deviation[f] += (r[f] - mean[f]) * (r[f] - mean[f]) / (seeds - 1)
		}
		deviation[f] = math.Sqrt(deviation[f])
	}
	return mean, deviation
}

// tolerance is how far one more run may lie from the simulated mean.
func tolerance(deviation float64, calls int) float64 {
	return deviations*deviation*math.Sqrt(1+1.0/seeds) + wholeCalls/float64(calls)
}

func TestLoopbackAgreesWithTheSimulation(t *testing.T) {
	means, tolerances := map[string]figures{}, map[string]figures{}
	for _, variant := range []string{"budget", "no-budget", "outage"} {
		s, err := scenario.Load("testdata/fidelity.yaml", scenario.Options{Variant: variant})
		require.NoError(t, err)
		mean, deviation := simulate(t, s)
		run := runOverLoopback(t, s)
		var allowed figures
		for f, name := range figureNames {
			allowed[f] = tolerance(deviation[f], run.calls)
			t.Logf("%-9s %-12s simulated %.4f ± %.4f, loopback %.4f, tolerance %.4f (%d calls, stalled for %.3fs)",
				variant, name, mean[f], deviation[f], run.figures[f], allowed[f], run.calls, run.stalled.Seconds())
			assert.InDelta(t, mean[f], run.figures[f], allowed[f], "%s: %s", variant, name)
		}
		means[variant], tolerances[variant] = mean, allowed
	}
	for f, name := range figureNames {
		assert.Greater(t, means["no-budget"][f]-means["budget"][f], tolerances["no-budget"][f]+tolerances["budget"][f],
			"the tolerance on %s is too wide to tell a budget from none", name)
	}
}
