package properties_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/properties"
)

// rareRace needs the network to copy a request, and the copy to arrive while the first is being served.
const rareRace = `
version: 1
name: rare-race
duration: 1s
network: {latency: {uniform: [1ms, 5ms]}, duplicate: 0.001}
clients:
  app: {target: orders, bursts: [{at: 0s, calls: 3}], policy: {attempts: 3, timeout: 100ms}}
services:
  orders: {time: {exponential: 10ms}, store: check-then-insert, fail_after_commit: 0.2}
properties:
  no-duplicate-orders: {}
`

// toSweep returns rareRace with changes of the form PATH=VALUE.
func toSweep(t testing.TB, changes ...string) *scenario.Scenario {
	t.Helper()
	var o scenario.Options
	for _, text := range changes {
		change, err := scenario.ParseChange(text)
		require.NoError(t, err)
		o.Set = append(o.Set, change)
	}
	s, err := scenario.Parse("rareRace", []byte(rareRace), o)
	require.NoError(t, err)
	return s
}

const (
	oftenRaces = "network.duplicate=0.05"
	neverRaces = "services.orders.store=transactional"
)

func swept(t testing.TB, s *scenario.Scenario, o properties.SweepOptions) *journal.Sweep {
	t.Helper()
	result, err := properties.Sweep(t.Context(), s, o)
	require.NoError(t, err)
	return result
}

// placeless returns a sweep without what depends on its folder.
func placeless(s *journal.Sweep) journal.Sweep {
	c := *s
	if c.Dir = ""; c.Failure != nil {
		c.Failure = new(*c.Failure)
		c.Failure.File, c.Failure.Result = "", nil
	}
	return c
}

func contentOf(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

// counting returns options that count the runs made.
func counting(runs *atomic.Int64, each func(n int64)) properties.Options {
	return properties.Options{Properties: []properties.Property{{
		Name: "counted", Optional: true, Watch: func(*properties.Check) { each(runs.Add(1)) },
	}}}
}

func ExampleSweep() {
	s, err := scenario.Load("order-lab", scenario.Options{Variant: "response-cache"})
	if err != nil {
		panic(err)
	}
	result, err := properties.Sweep(context.Background(), s, properties.SweepOptions{Seeds: 50})
	if err != nil {
		panic(err)
	}
	f := result.Failure
	fmt.Printf("%d of %d seeds fail %s; calls: from %d to %d\n", len(result.FailedSeeds), result.Runs, f.Property, f.From.Calls, f.To.Calls)
	// Output: 50 of 50 seeds fail no-duplicate-orders; calls: from 60 to 1
}

func TestSweepFindsARareFaultAndAgreesWithSingleRuns(t *testing.T) {
	const seeds = 4000
	s := toSweep(t)
	result := swept(t, s, properties.SweepOptions{Seeds: seeds})
	require.NotEmpty(t, result.FailedSeeds)
	assert.Less(t, len(result.FailedSeeds), seeds/200)
	assert.False(t, result.OK)
	assert.Equal(t, seeds/20, result.Repeated)

	var failed []string
	var tally journal.Tally
	var worst float64
	var lowest *journal.Result
	for s.Seed = 1; s.Seed <= seeds; s.Seed++ {
		r, err := properties.Run(t.Context(), s, properties.Options{})
		require.NoError(t, err)
		tally.Add(r.Properties["no-duplicate-orders"])
		worst = max(worst, r.Clients["app"].Load)
		if !r.OK {
			if failed = append(failed, strconv.FormatUint(s.Seed, 10)); lowest == nil {
				lowest = r
			}
		}
	}
	assert.Equal(t, failed, result.FailedSeeds)
	assert.Equal(t, tally, result.Properties["no-duplicate-orders"])
	assert.Equal(t, lowest.Seed, result.Failure.Seed)
	assert.Equal(t, journal.Spread{Name: "load", Unit: "×", Min: 1, P5: 1, Median: 1, P95: 1.667, Max: worst, Histogram: result.Figures[1].Histogram}, result.Figures[1])

	// The shard file keeps the digest that a shard's first seed had in the sweep.
	dir, n := t.TempDir(), int(lowest.Seed)
	swept(t, s, properties.SweepOptions{Seeds: n, Shard: n - 1, Shards: n, Dir: dir})
	assert.Contains(t, contentOf(t, dir, "shard.json"), fmt.Sprintf(`{"seed":%d,"digest":%q,"ok":false}`, n, lowest.Digest))
}

func TestSweepIsTheSameWithAnyJobsAndItsDigestCoversEveryRun(t *testing.T) {
	s := toSweep(t, oftenRaces)
	one := swept(t, s, properties.SweepOptions{Seeds: 200, Jobs: 1, Chaos: true})
	assert.Equal(t, placeless(one), placeless(swept(t, s, properties.SweepOptions{Seeds: 200, Jobs: 7, Chaos: true})))
	assert.NotEqual(t, one.Digest, swept(t, s, properties.SweepOptions{Seeds: 201, Chaos: true}).Digest)
	assert.NotEqual(t, one.Digest, swept(t, s, properties.SweepOptions{Seeds: 200}).Digest)
	assert.Equal(t, toSweep(t, oftenRaces), s, "the scenario is left alone")
}

func TestChaosWritesItsFaultsIntoTheReplayFile(t *testing.T) {
	s := toSweep(t, "network.duplicate=0", "services.orders={time: 10ms, store: none}", "properties.no-duplicate-orders.optional=true")
	require.True(t, swept(t, s, properties.SweepOptions{}).OK)

	f := swept(t, s, properties.SweepOptions{Chaos: true}).Failure
	require.NotNil(t, f)
	assert.Len(t, replayed(t, f, properties.Options{}).Faults, 1)
}

func TestSweepFailsOnlyForListedPropertiesThatNoRunExercised(t *testing.T) {
	result := swept(t, toSweep(t, neverRaces, "properties.single-probe={}", "properties.deadline={optional: true}"), properties.SweepOptions{})
	assert.Equal(t, []string{"single-probe"}, result.Unexercised)
	assert.False(t, result.OK)

	idle := properties.Options{Properties: []properties.Property{{Name: "idle", Watch: func(*properties.Check) {}}}}
	assert.Equal(t, []string{"idle"}, swept(t, toSweep(t, neverRaces), properties.SweepOptions{Run: idle}).Unexercised)

	part := swept(t, toSweep(t, neverRaces, "properties.single-probe={}"), properties.SweepOptions{Shards: 2})
	assert.True(t, part.OK, "another shard may exercise it")
}

func TestSweepNeverCountsAStoppedRunAsAPass(t *testing.T) {
	result := swept(t, toSweep(t, neverRaces), properties.SweepOptions{Run: properties.Options{MaxEvents: 16}})
	require.NotNil(t, result.Stopped)
	tally := result.Properties["no-duplicate-orders"]
	assert.Positive(t, tally.NotExercised, "runs with no retry are short enough")
	assert.Equal(t, 100, tally.Held+tally.NotExercised+len(result.Stopped.Seeds))
	assert.Contains(t, result.Stopped.Detail, "too large")
	assert.Empty(t, result.FailedSeeds)
	assert.False(t, result.OK)

	stuck := swept(t, toSweep(t, "clients.app={target: orders}", "network=null", "services.orders={}"), properties.SweepOptions{Seeds: 1})
	assert.Equal(t, []string{"1"}, stuck.Stopped.Seeds)
	assert.Contains(t, stuck.Stopped.Detail, "time cannot advance")
}

type backoffFunc func() time.Duration

func (f backoffFunc) Wait(int, time.Duration, uint64) time.Duration { return f() }

func withBackoff(wait func() time.Duration) properties.Options {
	return properties.Options{Plugins: actors.Plugins{Backoffs: map[string]func() policies.Backoff{
		"app": func() policies.Backoff { return backoffFunc(wait) },
	}}}
}

func TestSweepNamesTheFirstEventThatDoesNotRepeat(t *testing.T) {
	var waits time.Duration // outlives a run
	result := swept(t, toSweep(t, neverRaces, "network={latency: 1ms}", "services.orders={fail_after_commit: 1}", "clients.app.bursts.0.calls=1"),
		properties.SweepOptions{Seeds: 1, Run: withBackoff(func() time.Duration { waits += time.Millisecond; return waits })})
	assert.False(t, result.OK)
	require.NotNil(t, result.Unrepeatable)
	assert.Equal(t, []string{"1"}, result.Unrepeatable.Seeds)
	assert.Regexp(t, `^two runs first differ at event \d+
  first run:  2ms wait-started app\[0\] call 1, span 1ms
  second run: 2ms wait-started app\[0\] call 1, span 2ms$`, result.Unrepeatable.Detail)
}

func TestSweepNamesTheSeedOfAPanic(t *testing.T) {
	_, err := properties.Sweep(t.Context(), toSweep(t, "services.orders.fail_after_commit=1"),
		properties.SweepOptions{Run: withBackoff(func() time.Duration { panic("no wait") })})
	assert.ErrorContains(t, err, "seed 1: panic: no wait")
}

func TestSweepFailFastStillFindsTheLowestSeed(t *testing.T) {
	s := toSweep(t, oftenRaces)
	fast := swept(t, s, properties.SweepOptions{Seeds: 1_000_000, FailFast: true, Jobs: 4})
	assert.Less(t, fast.Runs, 1_000_000)
	assert.Equal(t, swept(t, s, properties.SweepOptions{}).Failure.Source, fast.Failure.Source)
}

func TestSweepResumesWithoutRepeatingOrLosingARun(t *testing.T) {
	s, dir := toSweep(t, neverRaces), t.TempDir()
	var runs atomic.Int64
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := properties.SweepOptions{Seeds: 400, Jobs: 3, Dir: dir, Run: counting(&runs, func(n int64) {
		if n == 200 {
			cancel()
		}
	})}
	part, err := properties.Sweep(ctx, s, o)
	require.ErrorIs(t, err, context.Canceled)
	assert.False(t, part.OK)
	assert.InDelta(t, 190, part.Runs, 5)

	runs.Store(1000)
	whole := swept(t, s, o)
	const witness = 1
	assert.EqualValues(t, 400-part.Runs+whole.Repeated-part.Repeated+witness, runs.Load()-1000)
	o.Dir = ""
	assert.Equal(t, placeless(swept(t, s, o)), placeless(whole))
}

func TestSweepGoesOnToMoreSeedsAndDropsTheOldReport(t *testing.T) {
	s, dir := toSweep(t, oftenRaces), t.TempDir()
	swept(t, s, properties.SweepOptions{Seeds: 50, Dir: dir})
	report, leftover := filepath.Join(dir, "report.html"), filepath.Join(dir, ".tmp-shard.json123")
	require.NoError(t, os.WriteFile(report, nil, 0o644))
	require.NoError(t, os.WriteFile(leftover, nil, 0o644))

	assert.Equal(t, placeless(swept(t, s, properties.SweepOptions{})), placeless(swept(t, s, properties.SweepOptions{Dir: dir})))
	assert.NoFileExists(t, report)
	assert.NoFileExists(t, leftover)
}

func TestSweepRefusesAFolderThatHoldsSomethingElse(t *testing.T) {
	s, dir := toSweep(t, oftenRaces), t.TempDir()
	first := swept(t, s, properties.SweepOptions{Dir: dir})
	state := contentOf(t, dir, "shard.json")
	for want, c := range map[string]struct {
		s *scenario.Scenario
		o properties.SweepOptions
	}{
		`the failure.yaml of a sweep of another scenario ("rare-race")`: {s: toSweep(t, oftenRaces, "name=other")},
		"the same name, with other settings":                            {s: toSweep(t, oftenRaces, neverRaces)},
		"this scenario without chaos":                                   {s, properties.SweepOptions{Chaos: true}},
		"shard 0/1, not 1/2":                                            {s, properties.SweepOptions{Shard: 1, Shards: 2}},
		"100 seeds, more than the 5 asked for":                          {s, properties.SweepOptions{Seeds: 5}},
	} {
		c.o.Dir = dir
		_, err := properties.Sweep(t.Context(), c.s, c.o)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, first.Failure.Source, contentOf(t, dir, "failure.yaml"))
		assert.Equal(t, state, contentOf(t, dir, "shard.json"))
	}

	for _, dir := range []string{dir, t.TempDir()} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "failure.yaml"), []byte("mine"), 0o644))
		_, err := properties.Sweep(t.Context(), s, properties.SweepOptions{Dir: dir})
		assert.ErrorContains(t, err, "failure.yaml was edited, or comes from another sweep")
		assert.Equal(t, "mine", contentOf(t, dir, "failure.yaml"))
	}
}

func TestSweepRefusesAFolderInUse(t *testing.T) {
	s, dir := toSweep(t, neverRaces), t.TempDir()
	var second error
	swept(t, s, properties.SweepOptions{Dir: dir, Progress: func(int, int) {
		_, second = properties.Sweep(t.Context(), s, properties.SweepOptions{Dir: dir})
	}})
	assert.ErrorContains(t, second, "is in use")
}

func TestSweepDoesNotResumeTheResultsOfOtherCode(t *testing.T) {
	s, dir := toSweep(t, neverRaces, "services.orders.fail_after_commit=1"), t.TempDir()
	swept(t, s, properties.SweepOptions{Dir: dir, Run: withBackoff(func() time.Duration { return time.Millisecond })})
	_, err := properties.Sweep(t.Context(), s, properties.SweepOptions{Dir: dir, Run: withBackoff(func() time.Duration { return time.Second })})
	assert.ErrorContains(t, err, "was made by other code")
}

func TestSweepRefusesBadOptions(t *testing.T) {
	for want, o := range map[string]properties.SweepOptions{
		"seeds must be from 1 to 1000000000, not -1": {Seeds: -1},
		"not 1000000001":  {Seeds: 1_000_000_001},
		"jobs must be":    {Jobs: -1},
		"the last is 2/3": {Shard: 3, Shards: 3},
	} {
		_, err := properties.Sweep(t.Context(), toSweep(t), o)
		assert.ErrorContains(t, err, want)
	}
}

// BenchmarkSweep gives the scaling as the ratio of its lines: go test ./properties -run '^$' -bench Sweep
func BenchmarkSweep(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // as the command line does
	for _, c := range []struct {
		name string
		s    *scenario.Scenario
	}{
		{"3-calls", toSweep(b, neverRaces)},
		{"10000-calls", toSweep(b, neverRaces, "clients.app.callers=100", "clients.app.bursts.0.calls=100")},
	} {
		for _, jobs := range []int{1, 2} {
			b.Run(fmt.Sprintf("%s/jobs=%d", c.name, jobs), func(b *testing.B) {
				swept(b, c.s, properties.SweepOptions{Seeds: b.N, Jobs: jobs, Dir: b.TempDir()})
			})
		}
	}
}
