//go:build linux

// Package speed measures the simulator. Each benchmark reports a ratio of two
// things that it runs in turn, so that a busy machine slows both.
package speed

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/integration/internal/checkout"
	"github.com/retrysim/retrysim/properties"
)

const baselineOnly = "RETRYSIM_BASELINE_ONLY"

func fleet(t testing.TB, set ...scenario.Change) *scenario.Scenario {
	s, err := scenario.Load("bench-fleet", scenario.Options{Set: set})
	require.NoError(t, err)
	return s
}

func simulate(t testing.TB, s *scenario.Scenario) *journal.Result {
	result, err := properties.Run(t.Context(), s, properties.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// usage adds up what processes cost.
type usage struct {
	cpu, wall       time.Duration
	peakBytes       float64
	attempts, calls float64
}

func (u *usage) exec(b *testing.B, cmd *exec.Cmd) []byte {
	start := time.Now()
	out, err := cmd.Output()
	require.NoError(b, err)
	u.wall += time.Since(start)
	u.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	u.peakBytes = max(u.peakBytes, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024)
	return out
}

func (u *usage) run(b *testing.B, binary string, set ...string) {
	args := []string{"run", "bench-fleet", "--json"}
	for _, s := range set {
		args = append(args, "--set", s)
	}
	var result journal.Result
	require.NoError(b, json.Unmarshal(u.exec(b, exec.Command(binary, args...)), &result))
	require.Len(b, result.Properties, 3)
	u.attempts += float64(result.Clients["fleet"].Attempts)
	u.calls = float64(result.Clients["fleet"].Calls)
}

func (u *usage) baseline(b *testing.B, threads string) {
	cmd := exec.Command(os.Args[0], "-test.run=^TestBaselineDoesTheSameWork$")
	cmd.Env = append(os.Environ(), baselineOnly+"=1", "GOMAXPROCS="+threads)
	var attempts float64
	_, err := fmt.Sscan(string(u.exec(b, cmd)), &attempts)
	require.NoError(b, err)
	u.attempts += attempts
}

func (u *usage) perAttempt() float64 { return float64(u.cpu) / u.attempts }

// The baseline gets whichever number of threads suits it better.
func BenchmarkFleet(b *testing.B) {
	binary := checkout.Build(b)
	var ours, oneThread, twoThreads usage
	for b.Loop() {
		ours.run(b, binary)
		oneThread.baseline(b, "1")
		ours.run(b, binary)
		twoThreads.baseline(b, "2")
	}
	base := min(oneThread.perAttempt(), twoThreads.perAttempt())
	b.ReportMetric(ours.perAttempt(), "cpu-ns/attempt")
	b.ReportMetric(oneThread.perAttempt(), "baseline-1-thread-ns")
	b.ReportMetric(twoThreads.perAttempt(), "baseline-2-threads-ns")
	b.ReportMetric(base/ours.perAttempt(), "x-faster")
}

// The steady state is what a second two minutes add.
func BenchmarkAllocations(b *testing.B) {
	count := func(duration string) (allocations, attempts float64) {
		s := fleet(b, scenario.Change{Path: "duration", Value: duration})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		result := simulate(b, s)
		runtime.ReadMemStats(&after)
		return float64(after.Mallocs - before.Mallocs), float64(result.Clients["fleet"].Attempts)
	}
	for b.Loop() {
		shortAllocations, shortAttempts := count("2m")
		longAllocations, longAttempts := count("4m")
		b.ReportMetric((longAllocations-shortAllocations)/(longAttempts-shortAttempts), "allocs/attempt")
	}
}

func BenchmarkMillionCallers(b *testing.B) {
	binary := checkout.Build(b)
	var u usage
	for b.Loop() {
		u.run(b, binary, "duration=10s", "clients.fleet.instances=1000", "clients.fleet.callers=1000", "clients.fleet.think={exponential: 10s}")
	}
	b.ReportMetric(u.peakBytes/(1<<20), "peak-MiB")
}

func BenchmarkTenTimes(b *testing.B) {
	binary := checkout.Build(b)
	for _, c := range [][2]string{{"duration", "duration=20m"}, {"callers", "clients.fleet.instances=1000"}} {
		b.Run(c[0], func(b *testing.B) {
			var small, large usage
			for b.Loop() {
				large.run(b, binary, c[1])
				for range 5 {
					small.run(b, binary)
				}
			}
			b.ReportMetric(5*float64(large.cpu)/float64(small.cpu), "x-time")
			b.ReportMetric((large.peakBytes-small.peakBytes)/(large.calls-small.calls), "B/call")
		})
	}
}

func BenchmarkSweepOnTwoCores(b *testing.B) {
	binary := checkout.Build(b)
	var one, two usage
	for b.Loop() {
		for i, u := range []*usage{&one, &two} {
			jobs := fmt.Sprint(i + 1)
			cmd := exec.Command(binary, "sweep", "flaky-orders", "--seeds", "40", "--json", "--jobs", jobs, "--out", b.TempDir())
			cmd.Env = append(os.Environ(), "GOMAXPROCS="+jobs)
			u.exec(b, cmd)
		}
	}
	b.ReportMetric(float64(one.wall)/float64(two.wall), "x-faster")
}

// Set-up is validating and building, until the last reader is attached. The fixed cost is all of
// a run too short for any call to start, so it adds the first think times and making the result.
func BenchmarkSmallRun(b *testing.B) {
	for _, think := range []string{"1s", "100ms"} {
		b.Run("think="+think, func(b *testing.B) {
			s := fleet(b, scenario.Change{Path: "clients.fleet.instances", Value: "1"}, scenario.Change{Path: "clients.fleet.callers", Value: "10"},
				scenario.Change{Path: "clients.fleet.think", Value: "{exponential: " + think + "}"})
			var built time.Time
			o := properties.Options{Sinks: []func(*journal.Setup) journal.Sink{func(*journal.Setup) journal.Sink {
				built = time.Now()
				return deaf{}
			}}}
			var setUp, whole [2]time.Duration
			runs := 0.0
			for b.Loop() {
				for range 5000 {
					runs++
					for i, duration := range []time.Duration{1, time.Second} {
						s.Seed, s.Duration = uint64(runs), duration
						start := time.Now()
						if _, err := properties.Run(b.Context(), s, o); err != nil {
							b.Fatal(err)
						}
						whole[i] += time.Since(start)
						setUp[i] += built.Sub(start)
					}
				}
			}
			b.ReportMetric(float64(whole[1].Microseconds())/runs, "µs/run")
			b.ReportMetric(float64(setUp[1])/float64(whole[1]), "set-up-share")
			b.ReportMetric(float64(whole[0])/float64(whole[1]), "fixed-share")
		})
	}
}

type deaf struct{}

func (deaf) Kinds() journal.KindSet { return 0 }
func (deaf) Observe(*journal.Event) {}
