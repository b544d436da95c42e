package policies

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outage trips a breaker, is refused, and recovers.
func outage(t *testing.T, h Hooks) {
	synctest.Test(t, func(t *testing.T) {
		c := Config{Attempts: 3, Timeout: sec, Backoff: fixed(sec), Breaker: &BreakerConfig{Failures: 2}}
		p := mustNew(t, c, Options{Hooks: h}).For("db")
		require.Error(t, p.DoWith(t.Context(), DoOptions{Key: "k"}, hangs))
		time.Sleep(5 * sec)
		require.NoError(t, p.Do(t.Context(), returns(nil)))
	})
}

func TestHooks(t *testing.T) {
	var seen []string
	note := func(parts ...any) { seen = append(seen, strings.TrimSpace(fmt.Sprintln(parts...))) }
	outage(t, Hooks{
		StateChange: func(c StateChange) { note("state", c.Name, c.From, c.To) },
		Attempt: func(_ context.Context, a AttemptEnd) {
			note("attempt", a.Name, a.Number, a.Probe, a.Outcome.Kind, a.Took)
		},
		Call:   func(_ context.Context, c CallEnd) { note("call", c.Name, c.Attempts, c.Reason, c.Took) },
		Streak: func(s Streak) { note("streak", s.Name, s.Failures) },
	}.And(Hooks{
		Trip:    func(c StateChange) { note("trip", c.Name) },
		Refusal: func(_ context.Context, c CallEnd) { note("refusal", c.Reason) },
		Call:    func(_ context.Context, c CallEnd) { note("failed", c.Err != nil) },
		Streak:  func(Streak) { seen[len(seen)-1] += " twice" },
	}))
	assert.Equal(t, []string{
		"attempt db 1 false timed-out 1s", "streak db 1 twice",
		"state db closed open", "trip db", "attempt db 2 false timed-out 1s", "streak db 2 twice",
		"refusal breaker", "call db 2 breaker 4s", "failed true",
		"state db open half-open", "state db half-open closed", "attempt db 1 true replied 0s", "streak db 0 twice",
		"call db 1 success 0s", "failed false",
	}, seen)
}

func TestLogHooks(t *testing.T) {
	var out strings.Builder
	outage(t, LogHooks(slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: slog.LevelDebug}))))
	for _, want := range []string{
		`level=WARN msg="breaker changed" name=db from=closed to=open`,
		`level=INFO msg="breaker changed" name=db from=half-open to=closed`,
		`level=DEBUG msg="attempt failed" name=db attempt=2 probe=false took=1s error="context deadline exceeded"`,
		`level=DEBUG msg="call failed" name=db reason=breaker attempts=2 took=4s`,
		`level=DEBUG msg="failure streak" name=db failures=2`,
	} {
		assert.Contains(t, out.String(), want)
	}
}

func TestChangesAndStreaksArriveInOrder(t *testing.T) {
	var p *Policy
	state, changes, streak := StateClosed, 0, 0
	p = mustNew(t, Config{Breaker: &BreakerConfig{Failures: 1, Cooldown: Zero}}, Options{Hooks: Hooks{
		StateChange: func(c StateChange) {
			runtime.Gosched()
			p.Ready() // a hook may use its policy
			assert.Equal(t, state, c.From)
			state, changes = c.To, changes+1
		},
		Streak: func(s Streak) {
			runtime.Gosched()
			assert.True(t, s.Failures == streak+1 || s.Failures == 0 && streak > 0)
			streak = s.Failures
		},
	}})
	together(50, func(int) {
		for i := range 40 {
			_ = p.Do(t.Context(), returns([]error{nil, io.EOF}[i%2]))
		}
	})
	assert.Positive(t, changes)
	assert.Equal(t, p.State(), state)
}

func TestPanickingHookLeavesThePolicyUsable(t *testing.T) {
	var states []State
	p := mustNew(t, Config{Breaker: &BreakerConfig{Failures: 1, Cooldown: Zero}}, Options{Hooks: Hooks{
		StateChange: func(c StateChange) { states = append(states, c.To) },
		Trip:        func(StateChange) { panic("boom") },
	}})
	assert.Panics(t, func() { _ = p.Do(t.Context(), returns(io.EOF)) })
	require.NoError(t, p.Do(t.Context(), returns(nil)))
	assert.Equal(t, []State{StateOpen, StateHalfOpen, StateClosed}, states)
}
