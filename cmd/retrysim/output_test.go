package main

import (
	"bytes"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFileNamesCannotDriveATerminal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a file cannot have such a name")
	}
	t.Chdir(t.TempDir())
	const name, shown = "a\x1b[2J\n\u202eb", `a\033[2J\012\342\200\256b`
	require.NoError(t, os.WriteFile(name, []byte(`
duration: 1s
clients: {app: {target: api, think: 500ms, policy: {attempts: 2}}}
services: {api: {fail_before_commit: 1}}`), 0o600))
	for _, args := range [][]string{
		{"run", name}, {"compare", name}, {"sweep", name, "--seeds", "1"}, {"sweep", name, "--seeds", "1", "--out", name + "-out"},
		{"merge", name + "-out", "--out", name + "-merged"}, {"merge", name},
		{"run", name + ".yaml"}, {"run", "--html", name + "/r.html"}, {"run", "--journal", name}, {"run", "--echarts", name + ".js"}, {name},
	} {
		var out bytes.Buffer
		execute(&env{t.Context(), &out, &out}, args)
		assert.Contains(t, out.String(), shown, "%q", args)
		assert.NotRegexp(t, `[^\n\PC]`, out.String(), "%q", args)
	}
}

// A watcher notes whether a file was there when the first byte was printed.
type watcher struct {
	path           string
	written, there bool
}

func (w *watcher) Write(p []byte) (int, error) {
	if !w.written {
		_, err := os.Stat(w.path)
		w.written, w.there = true, err == nil
	}
	return len(p), nil
}

func TestAPipeIntoHeadLosesNoReport(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, args := range map[string][]string{
		"failure-lab.html": {"run", "failure-lab"},
		"c.html":           {"compare", "failure-lab", "--html", "c.html"},
		"s/report.html":    {"sweep", "failure-lab", "--seeds", "1", "--out", "s"},
	} {
		w := &watcher{path: path}
		assert.Zero(t, execute(&env{t.Context(), w, t.Output()}, args))
		assert.True(t, w.there, path)
	}
}
