package properties_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/properties"
)

const (
	attemptsPath = "clients.app.policy.attempts"
	failuresPath = "services.api.fail_after_commit"
)

func toCompare(t *testing.T) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("test", []byte(`
version: 1
name: small
seed: 7
duration: 5s
clients:
  app: {target: api, rate: 40, policy: {attempts: 3, timeout: 50ms}}
services:
  api: {time: {exponential: 20ms}, fail_after_commit: 0.3}
variants:
  - {name: three, set: {}}
  - {name: one, set: {clients.app.policy: {attempts: 1}}}
`), scenario.Options{})
	require.NoError(t, err)
	return s
}

func compared(t *testing.T, s *scenario.Scenario, o properties.CompareOptions) *journal.Comparison {
	t.Helper()
	c, err := properties.Compare(t.Context(), s, o)
	require.NoError(t, err)
	return c
}

func namesOfRows(c *journal.Comparison) (names []string) {
	for _, row := range c.Rows {
		names = append(names, row.Name)
	}
	return names
}

func ExampleCompare() {
	s, err := scenario.Load("deep-retries", scenario.Options{})
	if err != nil {
		panic(err)
	}
	c, err := properties.Compare(context.Background(), s, properties.CompareOptions{Seeds: 2})
	if err != nil {
		panic(err)
	}
	for _, row := range c.Rows {
		fmt.Printf("%s: %.1f× load, retry-load %s\n", row.Name, row.Load.Mean, row.Properties["retry-load"].Verdict)
	}
	// Output:
	// every-tier: 64.0× load, retry-load violated
	// budgets: 1.7× load, retry-load held
	// one-tier: 4.0× load, retry-load violated
	// one-tier-budget: 1.2× load, retry-load held
}

func TestCompareSumsUpTheSingleRuns(t *testing.T) {
	s := toCompare(t)
	c := compared(t, s, properties.CompareOptions{Seeds: 3})
	require.Equal(t, []string{"three", "one"}, namesOfRows(c))
	require.Equal(t, []string{"7", "8", "9"}, c.Seeds)

	row := c.Rows[0]
	var results []*journal.Result
	for seed := range uint64(3) {
		single := s.Clone()
		single.Seed = 7 + seed
		r, err := properties.Run(t.Context(), single, properties.Options{})
		require.NoError(t, err)
		results = append(results, r)
	}
	check := func(got journal.Estimate, figure func(journal.ClientResult, journal.ServiceResult) float64) {
		t.Helper()
		var sum, squares float64
		for _, r := range results {
			x := figure(r.Clients["app"], r.Services["api"])
			sum, squares = sum+x, squares+x*x
		}
		const t975 = 4.302653 // from a table of Student's t, for 2 degrees of freedom
		assert.InEpsilon(t, sum/3, got.Mean, 1e-9)
		assert.InEpsilon(t, t975*math.Sqrt((squares-sum*sum/3)/2/3), got.Margin, 1e-5)
	}
	type (
		client  = journal.ClientResult
		service = journal.ServiceResult
	)
	check(row.Success, func(c client, _ service) float64 { return float64(c.Succeeded) / float64(c.Calls) })
	check(row.Load, func(c client, _ service) float64 { return c.Load })
	check(row.PeakLoad, func(c client, _ service) float64 { return c.PeakLoad })
	check(row.PeakLoadBeforeDrain, func(c client, _ service) float64 { return c.PeakLoadBeforeDrain })
	check(row.P99MS, func(c client, _ service) float64 { return c.Latency.P99 })
	check(row.Wasted, func(_ client, s service) float64 { return float64(s.Wasted) })
	check(c.Rows[0].Unconfirmed, func(_ client, s service) float64 { return float64(s.Unconfirmed) / float64(s.Orders) })

	assert.Equal(t, results[0].Digest, row.First.Digest)
	assert.Equal(t, 3, row.Properties["retry-load"].Violated)
	assert.Equal(t, 3, c.Rows[1].Properties["retry-load"].Held)
	assert.Equal(t, row.First.Clients["app"].Calls, c.Rows[1].First.Clients["app"].Calls, "the rows meet the same arrivals")
	assert.Equal(t, toCompare(t), s, "the scenario is left alone")
}

func TestCompareIsTheSameWithAnyJobs(t *testing.T) {
	var outputs []string
	for _, jobs := range []int{1, 3, 16} {
		out, err := json.Marshal(compared(t, toCompare(t), properties.CompareOptions{Seeds: 12, Jobs: jobs}))
		require.NoError(t, err)
		outputs = append(outputs, string(out))
	}
	assert.Len(t, slices.Compact(outputs), 1)
}

func TestCompareRunsAGrid(t *testing.T) {
	c := compared(t, toCompare(t), properties.CompareOptions{
		Variant: "one", // which has no timeout
		Vary:    []journal.Axis{{Path: attemptsPath, Values: []string{"1", "2"}}, {Path: failuresPath, Values: []string{"0", "1"}}},
	})
	assert.Equal(t, []string{
		"attempts=1 fail_after_commit=0", "attempts=1 fail_after_commit=1",
		"attempts=2 fail_after_commit=0", "attempts=2 fail_after_commit=1",
	}, namesOfRows(c))
	assert.Equal(t, []string{"2", "0"}, c.Rows[2].Values)
	for i, want := range []struct{ success, load float64 }{{1, 1}, {0, 1}, {1, 1}, {1, 2}} {
		assert.Equal(t, journal.Estimate{Mean: want.success}, c.Rows[i].Success, i)
		assert.Equal(t, journal.Estimate{Mean: want.load}, c.Rows[i].Load, i)
	}
}

func TestCompareTellsLikeAxesApart(t *testing.T) {
	c := compared(t, toCompare(t), properties.CompareOptions{Vary: []journal.Axis{
		{Path: "clients.app.policy.budget.window", Values: []string{"1s"}},
		{Path: "properties.retry-load.window", Values: []string{"2s"}},
		{Path: "duration", Values: []string{"3s"}},
	}})
	assert.Equal(t, []string{"budget.window=1s retry-load.window=2s duration=3s"}, namesOfRows(c))
}

func TestCompareSetsAfterEachVariant(t *testing.T) {
	c := compared(t, toCompare(t), properties.CompareOptions{Set: []scenario.Change{{Path: attemptsPath, Value: "9"}, {Path: "seed", Value: "40"}}})
	assert.Equal(t, []string{"40"}, c.Seeds)
	for _, row := range c.Rows {
		assert.Equal(t, 9, row.First.Setup.Groups[0].Policy.Attempts, row.Name)
	}
}

func TestCompareWithNothingToCompareHasOneRow(t *testing.T) {
	s := toCompare(t)
	s.Variants = nil
	assert.Equal(t, []string{"small"}, namesOfRows(compared(t, s, properties.CompareOptions{})))
}

func TestCompareWithNoCallsIsStillJSON(t *testing.T) {
	c := compared(t, toCompare(t), properties.CompareOptions{Seeds: 2, Set: []scenario.Change{{Path: "duration", Value: "1ns"}}})
	assert.Equal(t, journal.Estimate{Mean: 1}, c.Rows[0].Load)
	_, err := json.Marshal(c)
	assert.NoError(t, err)
}

func TestCompareLeavesRunsWithoutASuccessOutOfP99(t *testing.T) {
	c := compared(t, toCompare(t), properties.CompareOptions{Seeds: 20, Variant: "one", Set: []scenario.Change{
		{Path: "clients.app", Value: "{target: api, bursts: [{at: 0s, calls: 1}]}"},
		{Path: "services.api", Value: "{time: 100ms, fail_before_commit: 0.5}"},
	}})
	require.Less(t, c.Rows[0].Success.Mean, 0.9)
	assert.InEpsilon(t, 100, c.Rows[0].P99MS.Mean, 0.02)
}

func TestCompareKeepsSeriesOnlyWhenAsked(t *testing.T) {
	o := properties.CompareOptions{Seeds: 2}
	assert.Nil(t, compared(t, toCompare(t), o).Rows[0].First.Series)
	o.Run.Series = true
	assert.NotNil(t, compared(t, toCompare(t), o).Rows[0].First.Series)
}

func TestCompareReportsProgressAndStopsWhenCancelled(t *testing.T) {
	var seen []string
	compared(t, toCompare(t), properties.CompareOptions{Seeds: 2, Progress: func(done, total int) {
		seen = append(seen, fmt.Sprint(done, "/", total))
	}})
	assert.Equal(t, []string{"1/4", "2/4", "3/4", "4/4"}, seen)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	runs := 0
	_, err := properties.Compare(ctx, toCompare(t), properties.CompareOptions{Seeds: 1000, Jobs: 1, Progress: func(done, _ int) {
		runs = done
		cancel()
	}})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, runs)
}

func TestCompareNamesTheRunThatHitALimit(t *testing.T) {
	_, err := properties.Compare(t.Context(), toCompare(t), properties.CompareOptions{Jobs: 1, Run: properties.Options{MaxEvents: 10}})
	assert.ErrorIs(t, err, actors.ErrLimit)
	assert.ErrorContains(t, err, "three, seed 7: ")
}

func TestCompareRefusesBeforeAnyRun(t *testing.T) {
	vary := func(axes ...journal.Axis) properties.CompareOptions { return properties.CompareOptions{Vary: axes} }
	axis := func(path string, values ...string) journal.Axis { return journal.Axis{Path: path, Values: values} }
	var huge []journal.Axis // 2^70 cells, which overflows a count
	for i := range 70 {
		huge = append(huge, axis("key"+strconv.Itoa(i), "1", "2"))
	}
	for want, o := range map[string]properties.CompareOptions{
		"attempts=lots: ":            vary(axis(attemptsPath, "1", "2", "lots")),
		"varied over no values":      vary(axis(attemptsPath)),
		"varied twice":               vary(axis(attemptsPath, "1"), axis(attemptsPath, "2")),
		"vary it first":              vary(axis(attemptsPath, "1"), axis("clients.app.policy", "{}")),
		"set different seeds":        vary(axis("seed", "1", "2")),
		"at most 256 rows":           vary(huge...),
		"use at most 50000 seeds":    {Seeds: 50_001},
		"at most 100000 runs":        {Seeds: math.MaxInt},
		"cannot be negative":         {Seeds: -1},
		"count past the largest one": {Seeds: 2, Set: []scenario.Change{{Path: "seed", Value: "18446744073709551615"}}},
		"four":                       {Variant: "four"},
	} {
		o.Progress = func(int, int) { t.Errorf("%s: a run was made", want) }
		_, err := properties.Compare(t.Context(), toCompare(t), o)
		assert.ErrorContains(t, err, want)
	}
}
