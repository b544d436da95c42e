package policies

import (
	"context"
	"flag"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

// TestMain seeds the property tests. -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// handClock is moved by the test, and cannot sleep.
type handClock struct{ at time.Duration }

func (c *handClock) Now() time.Time                  { return time.Unix(0, 0).Add(c.at) }
func (c *handClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

func mustNew(t *testing.T, c Config, o Options) *Policy {
	t.Helper()
	p, err := New(c, o)
	require.NoError(t, err)
	return p
}

// A bench drives the non-blocking core by hand.
type bench struct {
	*Policy
	*handClock
	t      *testing.T
	states []State
}

func newBench(t *testing.T, c Config) *bench {
	b := &bench{handClock: &handClock{}, t: t}
	b.Policy = mustNew(t, c, Options{Clock: b.handClock, Seed: 1, Hooks: Hooks{
		StateChange: func(c StateChange) { b.states = append(b.states, c.To) },
	}})
	return b
}

// start sends a new call's first attempt, which must be allowed.
func (b *bench) start() (*Call, Decision) {
	b.t.Helper()
	c := b.Begin(CallOptions{})
	d := b.Send(&c)
	require.False(b.t, d.Stop, "refused for %v at %v", d.Reason, b.at)
	return &c, d
}

// finish makes a first attempt with each outcome in turn, and returns the last decision.
func (b *bench) finish(outcomes ...Outcome) (d Decision) {
	b.t.Helper()
	for _, o := range outcomes {
		c, _ := b.start()
		d = b.Done(c, o)
	}
	return d
}

func (b *bench) refused() bool {
	c := b.Begin(CallOptions{})
	return b.Send(&c) == stopped(ReasonBreaker)
}

var (
	ok200       = Outcome{Status: 200}
	down503     = Outcome{Status: 503}
	notFound404 = Outcome{Status: 404}
)

func returns(err error) func(context.Context, Attempt) error {
	return func(context.Context, Attempt) error { return err }
}

func hangs(ctx context.Context, _ Attempt) error {
	<-ctx.Done()
	return ctx.Err()
}

func fixed(wait time.Duration) *BackoffConfig {
	return &BackoffConfig{Base: wait, Factor: 1, Cap: wait, Jitter: JitterNone}
}

func callError(t *testing.T, err error) *Error {
	t.Helper()
	var e *Error
	require.ErrorAs(t, err, &e)
	return e
}

func stopped(r Reason) Decision { return Decision{Stop: true, Reason: r} }
