package simtest_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/properties/simtest"
)

// hostedShop makes about 200 calls. changes are paths and values in turn.
func hostedShop(t *testing.T, changes ...string) *scenario.Scenario {
	t.Helper()
	var o scenario.Options
	for i := 0; i < len(changes); i += 2 {
		o.Set = append(o.Set, scenario.Change{Path: changes[i], Value: changes[i+1]})
	}
	s, err := scenario.Parse("shop", []byte(`
version: 1
name: shop
duration: 5s
network: {latency: {uniform: [1ms, 5ms]}}
clients:
  app: {target: orders, instances: 2, callers: 10, think: {exponential: 500ms}}
services:
  orders: {time: {exponential: 10ms}, fail_after_commit: 0.3}
properties: {no-duplicate-orders: {}, no-lost-orders: {}, safe-retries: {}}
`), o)
	require.NoError(t, err)
	return s
}

// hostedApp hosts a client that keeps no state.
func hostedApp(call func(ctx context.Context, env simtest.Env, id string) error) simtest.Option {
	return simtest.Client("app", func(env simtest.Env) simtest.Call {
		return func(ctx context.Context, id string) error { return call(ctx, env, id) }
	})
}

// hostedDo sends one request, with no key if that is "".
func hostedDo(ctx context.Context, via http.RoundTripper, method, url, key, body string) (*http.Response, string, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, "", err
	}
	if key != "" {
		req.Header.Set("Idempotency-Key", key)
	}
	resp, err := (&http.Client{Transport: via}).Do(req)
	if err != nil {
		return nil, "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return resp, string(text), err
}

func hostedRequest(ctx context.Context, via http.RoundTripper, method, url, key, body string) error {
	resp, _, err := hostedDo(ctx, via, method, url, key, body) //nolint:bodyclose // it is closed
	if err == nil && resp.StatusCode >= 400 {
		return fmt.Errorf("answered %s", resp.Status)
	}
	return err
}

func hostedPost(ctx context.Context, env simtest.Env, key, body string) error {
	return hostedRequest(ctx, env.Transport, http.MethodPost, env.URL+"/orders", key, body)
}

// hostedRetry makes up to three attempts of at most a second, with a fixed wait between them.
func hostedRetry(ctx context.Context, wait time.Duration, attempt func(ctx context.Context, n int) error) error {
	for n := 1; ; n++ {
		limited, cancel := context.WithTimeout(ctx, time.Second)
		err := attempt(limited, n)
		cancel()
		if err == nil || n == 3 {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func hostedRetrying(attempt func(ctx context.Context, env simtest.Env, id string, n int) error) simtest.Option {
	return hostedApp(func(ctx context.Context, env simtest.Env, id string) error {
		return hostedRetry(ctx, 50*time.Millisecond, func(ctx context.Context, n int) error { return attempt(ctx, env, id, n) })
	})
}

var hostedSafe = hostedRetrying(func(ctx context.Context, env simtest.Env, id string, _ int) error {
	return hostedPost(ctx, env, id, id)
})

// hostedExpect requires that just the named properties are violated, and that all others held.
func hostedExpect(t *testing.T, r *journal.Result, violated ...string) {
	t.Helper()
	want, got := map[string]journal.Verdict{}, map[string]journal.Verdict{}
	for name, p := range r.Properties {
		want[name], got[name] = journal.Held, p.Verdict
		t.Log(name, p.Verdict, p.Detail)
	}
	for _, name := range violated {
		want[name] = journal.Violated
	}
	require.Equal(t, want, got)
}

const hostedChildDir = "RETRYSIM_TEST_CHILD_DIR"

// hostedChild runs body as the present test of another process, where it may fail, and returns what that
// printed. Only the first call in a test has its body run. dir is for the child's files.
func hostedChild(t *testing.T, dir string, body func(dir string), args ...string) (out string, passed bool) {
	t.Helper()
	if dir := os.Getenv(hostedChildDir); dir != "" {
		body(dir)
		t.SkipNow()
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], append(args, "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")...)
	cmd.Env = append(os.Environ(), hostedChildDir+"="+dir, "GORACE=atexit_sleep_ms=0", "GOTRACEBACK=single",
		"RETRYSIM_SEEDS=", "RETRYSIM_SEED=", "RETRYSIM_REPLAY=")
	text, err := cmd.CombinedOutput()
	t.Logf("the child printed:\n%s", text)
	return string(text), err == nil
}

// hostedFailure returns what a failing Check prints.
func hostedFailure(t *testing.T, s *scenario.Scenario, options ...simtest.Option) string {
	t.Helper()
	out, passed := hostedChild(t, t.TempDir(), func(dir string) { simtest.Check(t, s, append(options, simtest.SaveIn(dir))...) })
	require.False(t, passed)
	return out
}

// hostedSaved returns the replay file that a failing Check saves.
func hostedSaved(t *testing.T, s *scenario.Scenario, options ...simtest.Option) *scenario.Scenario {
	t.Helper()
	dir := t.TempDir()
	_, passed := hostedChild(t, dir, func(dir string) { simtest.Check(t, s, append(options, simtest.SaveIn(dir))...) })
	require.False(t, passed)
	return simtest.Load(t, filepath.Join(dir, t.Name()+".yaml"))
}

// hostedLine returns the place of the line that ends with the comment mark.
func hostedLine(t *testing.T, mark string) string {
	t.Helper()
	files, err := filepath.Glob("hosted_*_test.go")
	require.NoError(t, err)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		if before, _, ok := strings.Cut(string(source), "// "+mark+"\n"); ok {
			return fmt.Sprintf("%s:%d", file, strings.Count(before, "\n")+1)
		}
	}
	require.FailNow(t, "no line is marked "+mark)
	return ""
}
