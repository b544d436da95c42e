//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sweepIn returns a sweep into dir/out. TestMain has put retrysim on the path.
func sweepIn(t *testing.T, dir string, flags ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "retrysim", append([]string{"sweep", "order-lab", "--jobs", "1", "--out", "out"}, flags...)...)
	cmd.Dir = dir
	return cmd
}

func startEndlessSweep(t *testing.T, dir string) (*exec.Cmd, *bufio.Reader) {
	t.Helper()
	cmd := sweepIn(t, dir, "--seeds", "1000000000")
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	return cmd, bufio.NewReader(stderr)
}

// seedsKept reads the state at any moment, which must never show it half-written.
func seedsKept(t *testing.T, dir string) int {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, "out", "shard.json"))
	if os.IsNotExist(err) {
		return 0
	}
	var file struct{ State struct{ Done int } }
	require.NoError(t, json.Unmarshal(data, &file))
	return file.State.Done
}

func TestASweepGoesOnAfterAKillAndAfterCtrlC(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cmd, _ := startEndlessSweep(t, dir)
	for limit := time.Now().Add(time.Minute); seedsKept(t, dir) == 0; time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(limit), "nothing was saved")
	}
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())

	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		before := seedsKept(t, dir)
		cmd, stderr := startEndlessSweep(t, dir)
		line, err := stderr.ReadString('\n')
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprintf("resuming: %d of 1000000000 seeds are already done\n", before), line)

		require.NoError(t, cmd.Process.Signal(signal))
		rest, err := io.ReadAll(stderr)
		require.NoError(t, err)
		require.EqualError(t, cmd.Wait(), "exit status 130")
		after := seedsKept(t, dir)
		assert.GreaterOrEqual(t, after, before)
		assert.Contains(t, string(rest), fmt.Sprintf("%d seeds are done, 0 of them failed, and all are kept in out. To resume, run the same command again.", after))
	}
}

func TestASweepKilledAtAnyMomentEndsWithTheSameFiles(t *testing.T) {
	t.Parallel()
	flags := []string{"--variant", "response-cache", "--seeds", "50", "--json"}
	finish := func(dir string) string {
		out, err := sweepIn(t, dir, flags...).Output()
		require.EqualError(t, err, "exit status 1")
		return string(out)
	}
	whole, start := t.TempDir(), time.Now()
	want := finish(whole)
	took := time.Since(start)

	const kills = 10
	for i := range time.Duration(kills) {
		dir := t.TempDir()
		cmd := sweepIn(t, dir, flags...)
		require.NoError(t, cmd.Start())
		time.Sleep(took * (i + 1) / kills)
		_ = cmd.Process.Kill() // it may have ended
		require.Error(t, cmd.Wait())

		seedsKept(t, dir)
		compare := func(mayBeAbsent bool) {
			for _, name := range []string{"failure.yaml", "report.html"} {
				got, err := os.ReadFile(filepath.Join(dir, "out", name))
				if !mayBeAbsent || !os.IsNotExist(err) {
					original, err := os.ReadFile(filepath.Join(whole, "out", name))
					require.NoError(t, err)
					assert.Equal(t, string(original), string(got), name)
				}
			}
		}
		compare(true)
		assert.Equal(t, want, finish(dir))
		compare(false)
		left, err := filepath.Glob(filepath.Join(dir, "out", ".tmp*"))
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}
