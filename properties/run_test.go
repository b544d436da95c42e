package properties_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/properties"
)

func Example() {
	s, err := scenario.Load("order-lab", scenario.Options{Variant: "response-cache"})
	if err != nil {
		log.Fatal(err)
	}
	r, err := properties.Run(context.Background(), s, properties.Options{})
	if err != nil {
		log.Fatal(err)
	}
	p := r.Properties["no-duplicate-orders"]
	fmt.Printf("%s: %s\n", p.Verdict, p.Detail)
	for _, line := range p.Violation.Evidence {
		fmt.Printf("%.3fs %s\n", line.At.Seconds(), line.Text)
	}
	// Output:
	// violated: call 1 of team-a[0] made two orders at orders
	// 0.000s call 1 committed order 1
	// 0.044s call 1 committed order 2, by attempt 2
}

func ExampleProperty() {
	failsFast := properties.Property{Name: "fails-fast", Watch: func(c *properties.Check) {
		c.On(journal.CallEnded, func(e journal.Event) {
			if e.Reason == journal.ReasonSuccess {
				return
			}
			c.Exercise()
			if e.Span > 100*time.Millisecond {
				c.Fail(fmt.Sprintf("%s took %v to fail", c.Instance(e), e.Span), e)
			}
		})
	}}
	s, err := scenario.Load("failure-lab", scenario.Options{})
	if err != nil {
		log.Fatal(err)
	}
	r, err := properties.Run(context.Background(), s, properties.Options{Properties: []properties.Property{failsFast}})
	if err != nil {
		log.Fatal(err)
	}
	p := r.Properties["fails-fast"]
	fmt.Printf("%s at %v: %s\n", p.Verdict, p.Violation.At, p.Detail)
	// Output: violated at 1.195s: app[0] took 195ms to fail
}

func TestResultJSONKeepsItsKeys(t *testing.T) {
	data, err := json.Marshal(learn(t, "order-lab", "response-cache").Result)
	require.NoError(t, err)
	var result map[string]any
	require.NoError(t, json.Unmarshal(data, &result))
	keysAt := func(path ...string) []string {
		object := result
		for _, key := range path {
			object, _ = object[key].(map[string]any)
		}
		return slices.Collect(maps.Keys(object))
	}

	assert.Subset(t, result, map[string]any{"version": 1.0, "scenario": "order-lab", "seed": "1", "ok": false})
	assert.Regexp(t, "^[0-9a-f]{16,}$", result["digest"])
	assert.Subset(t, keysAt("clients", "team-a"), []string{
		"calls", "succeeded", "first_attempts", "attempts", "load", "peak_load", "peak_load_before_drain",
		"failed", "breaker_trips", "latency_ms", "last_end_ms", "lookups",
	})
	assert.Subset(t, keysAt("clients", "team-a", "failed"), []string{"attempts", "budget", "breaker", "deadline", "permanent", "unfinished"})
	assert.Subset(t, keysAt("clients", "team-a", "latency_ms"), []string{"mean", "p50", "p99", "max"})
	assert.Subset(t, keysAt("services", "orders"), []string{"requests", "orders", "duplicates", "unconfirmed", "settled", "throttled", "shed", "dropped", "wasted"})
	assert.Subset(t, keysAt("properties", "no-duplicate-orders"), []string{"verdict", "exercised", "detail"})
	assert.Subset(t, keysAt("properties", "no-duplicate-orders", "violation"), []string{"at_ns", "evidence"})
}

func TestWhichPropertiesAreChecked(t *testing.T) {
	checked := func(set string) []string {
		return slices.Sorted(maps.Keys(resultOf(t, parsed(t, soundSystem, set), properties.Options{}).Properties))
	}
	assert.Equal(t, []string{"no-duplicate-orders", "retry-load", "single-probe"}, checked("properties=null"))
	assert.Empty(t, checked("properties={}"))
}

func TestSettingsReachTheirChecker(t *testing.T) {
	for set, want := range map[string]journal.Verdict{
		"retry-load={max: 1.01}":                journal.Violated,
		"retry-load={max: 1.01, reserve: 1000}": journal.Held,
		"retry-load={window: 0}":                journal.Violated,
		"recovers={within: 1m}":                 journal.NotExercised,
	} {
		r := resultOf(t, parsed(t, soundSystem, "properties={}", "properties."+set), properties.Options{})
		assert.Len(t, namesWith(r, want), 1, set)
	}
}

func TestASlowCallerIsWarnedThatItNeverRetries(t *testing.T) {
	r := resultOf(t, parsed(t, soundSystem, "duration=10m", "clients.app.callers=1", "clients.app.think=3s"), properties.Options{})
	assert.Equal(t, 1.0, r.Clients["app"].Load)
	assert.Positive(t, r.Clients["app"].Failed.Budget)
	require.Len(t, r.Warnings, 1)
	assert.Contains(t, r.Warnings[0], "never retries on fewer than 5")
}

func TestTimelinesAndSeriesChangeNothingElse(t *testing.T) {
	s := parsed(t, soundSystem, "services.api.store=none")
	plain, full := resultOf(t, s, properties.Options{}), resultOf(t, s, properties.Options{Timeline: true, Series: true})

	violation, commits := full.Properties["no-duplicate-orders"].Violation, 0
	require.NotEmpty(t, violation.Timeline)
	assert.Equal(t, journal.CallStarted, violation.Timeline[0].Kind)
	for _, e := range violation.Timeline {
		assert.Equal(t, violation.Evidence[0].Call, e.Origin)
		if e.Kind == journal.Committed && e.Service == 0 {
			commits++
		}
	}
	assert.Equal(t, 2, commits)
	assert.NotNil(t, full.Series)

	violation.Timeline, full.Series = nil, nil
	assert.Equal(t, plain, full)
}

func watching(watch func(*properties.Check)) properties.Options {
	return properties.Options{Properties: []properties.Property{{Name: "mine", Watch: watch}}, Timeline: true}
}

func TestALongTimelineKeepsItsStartAndItsViolation(t *testing.T) {
	s := parsed(t, soundSystem, "clients.app={target: api, think: 1s, policy: {attempts: 1000}}", "network={latency: 1ms}",
		"services.api={fail_before_commit: 1}", "faults=[]", "properties={}")
	violation := resultOf(t, s, watching(func(c *properties.Check) {
		c.On(journal.AttemptSent, func(e journal.Event) {
			if e.Attempt == 500 {
				c.Fail("too many", e)
			}
		})
	})).Properties["mine"].Violation
	assert.LessOrEqual(t, len(violation.Timeline), 400)
	assert.Equal(t, journal.CallStarted, violation.Timeline[0].Kind)
	assert.True(t, slices.ContainsFunc(violation.Timeline, func(e journal.Event) bool { return e.Attempt == 500 }))
}

func TestOwnPropertyVerdicts(t *testing.T) {
	s := parsed(t, soundSystem)
	r := resultOf(t, s, watching(func(*properties.Check) {}))
	assert.Equal(t, journal.PropertyResult{Verdict: journal.NotExercised}, r.Properties["mine"])

	r = resultOf(t, s, watching(func(c *properties.Check) {
		c.On(journal.FaultStarted, func(journal.Event) { c.Exercise() })
		c.On(journal.FaultStarted, func(journal.Event) { c.Exercise() })
		c.On(journal.FaultEnded, func(journal.Event) {})
	}))
	assert.Equal(t, journal.PropertyResult{Verdict: journal.Held, Exercised: 6}, r.Properties["mine"])
	assert.True(t, r.OK)

	r = resultOf(t, s, watching(func(c *properties.Check) {
		var faults []journal.Event
		c.On(journal.FaultStarted, func(e journal.Event) { faults = append(faults, e) })
		c.AtEnd(func() {
			c.Fail("first", faults[1], faults[0])
			c.Fail("second")
		})
	}))
	assert.Equal(t, journal.PropertyResult{Verdict: journal.Violated, Exercised: 1, Detail: "first", Violation: &journal.Violation{
		At: r.End, Evidence: []journal.Evidence{
			{At: 4 * time.Second, Text: "fault errors on api began"}, {At: 5 * time.Second, Text: "fault partition on api began"},
		},
	}}, r.Properties["mine"])
	assert.False(t, r.OK)
}

func TestAHandlerAddedTooLateIsNotSilentlyIgnored(t *testing.T) {
	assert.PanicsWithValue(t, "properties: Check.On must be called before Watch returns", func() {
		resultOf(t, parsed(t, soundSystem), watching(func(c *properties.Check) {
			c.On(journal.CallStarted, func(journal.Event) { c.On(journal.CallEnded, func(journal.Event) {}) })
		}))
	})
}

func TestRunRefusesBadOptions(t *testing.T) {
	watch := func(*properties.Check) {}
	unattached := func(_ context.Context, s *actors.System, o actors.Options, _ func(*actors.World)) (*actors.World, error) {
		return actors.New(s, o)
	}
	for want, o := range map[string]properties.Options{
		"has no Name":                {Properties: []properties.Property{{Watch: watch}}},
		`"mine" has no Watch`:        {Properties: []properties.Property{{Name: "mine"}}},
		"the name of a built-in one": {Properties: []properties.Property{{Name: "recovers", Watch: watch}}},
		`two properties are named`:   {Properties: []properties.Property{{Name: "a", Watch: watch}, {Name: "a", Watch: watch}}},
		"nothing was checked":        {Drive: unattached},
		"it passed 10 events":        {MaxEvents: 10},
	} {
		_, err := properties.Run(t.Context(), parsed(t, soundSystem), o)
		assert.ErrorContains(t, err, want)
	}
}

func TestRunRefusesAScenarioWithoutTheCodeThatItRequires(t *testing.T) {
	s, o := parsed(t, soundSystem), watching(func(*properties.Check) {})
	s.Requires, s.Replay = []string{"property mine"}, "go test ./shop"
	assert.True(t, resultOf(t, s, o).OK)

	s.Requires = append(s.Requires, "client app", "store api")
	_, err := properties.Run(t.Context(), s, o)
	var missing *properties.MissingError
	require.ErrorAs(t, err, &missing)
	assert.Equal(t, []string{"client app", "store api"}, missing.Missing)
	assert.ErrorContains(t, err, "run it with: go test ./shop")
}

func TestBurstCallsThatNeverStartAreWarnedOf(t *testing.T) {
	for bursts, want := range map[string][]string{
		"[{at: 0s, calls: 3}]":                                  nil,
		"[{at: 0s, calls: 10}]":                                 {"app made 12 of the 40 calls of its bursts, since calls start only before 3s"},
		"[{at: 0s, calls: 1}, {at: 20m, calls: 5, callers: 1}]": {"app made 4 of the 14 calls of its bursts, since calls start only before 3s"},
	} {
		s, err := scenario.Parse("f", []byte("{duration: 3s, services: {api: {time: 1s}}, clients: {app: {target: api, instances: 2, callers: 2, bursts: "+bursts+"}}}"), scenario.Options{})
		require.NoError(t, err)
		r, err := properties.Run(t.Context(), s, properties.Options{})
		require.NoError(t, err)
		assert.Equal(t, want, r.Warnings, bursts)
	}
}
