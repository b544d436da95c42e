package simtest_test

import (
	"context"
	crand "crypto/rand"
	"math/rand"
	randv2 "math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/properties"
	"github.com/retrysim/retrysim/properties/simtest"
)

// hostedJittering retries without a key, after a wait that draw chooses.
func hostedJittering(draw func() int64) simtest.Option {
	return hostedApp(func(ctx context.Context, env simtest.Env, _ string) error {
		return hostedRetry(ctx, time.Duration(draw()%int64(time.Second)), func(ctx context.Context, _ int) error { return env.Send(ctx) })
	})
}

func TestHostedFailureIsShrunkSavedReplayedAndMended(t *testing.T) {
	s, dir := hostedShop(t, "properties", "{no-duplicate-orders: {}}", "clients.app.instances", "10"), t.TempDir()
	check := func(dir string) {
		client := hostedRetrying(func(ctx context.Context, env simtest.Env, id string, _ int) error {
			return hostedPost(ctx, env, "", id)
		})
		if _, err := os.Stat(filepath.Join(dir, "mended")); err == nil {
			client = hostedSafe
		}
		simtest.Check(t, s, client, simtest.Seeds(2), simtest.SaveIn(dir))
	}
	out, passed := hostedChild(t, dir, check)
	require.False(t, passed)
	assert.Contains(t, out, "made two orders at orders")
	assert.Regexp(t, `shrunk from 100 callers, .* to 1 caller,`, out)

	file := filepath.Join(dir, t.Name()+".yaml")
	saved := simtest.Load(t, file)
	assert.Contains(t, out, "replays exactly: two more runs gave the same digest, "+saved.Digest)
	assert.Equal(t, []string{"client app"}, saved.Requires)
	assert.FileExists(t, filepath.Join(dir, t.Name()+".html"))

	_, err := properties.Run(t.Context(), saved, properties.Options{})
	var missing *properties.MissingError
	require.ErrorAs(t, err, &missing)
	assert.Contains(t, missing.Replay, "-retrysim.replay="+filepath.ToSlash(file))

	out, passed = hostedChild(t, dir, check, "-retrysim.replay="+file)
	assert.False(t, passed)
	assert.Contains(t, out, "the same digest, "+saved.Digest)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "mended"), nil, 0o600))
	out, passed = hostedChild(t, dir, check)
	assert.True(t, passed)
	assert.Contains(t, out, file+" passes")
}

func TestHostedHandlersFailureIsShrunk(t *testing.T) {
	s := hostedShop(t, "network.duplicate", "0.1", "properties", "{no-duplicate-orders: {}}")
	racy := hostedOrders(hostedCheckThenInsert(simtest.ServiceEnv.Query))
	small := hostedSaved(t, s, racy, simtest.Seeds(2), simtest.Chaos())
	assert.Equal(t, 1, max(1, small.Clients["app"].Instances)*max(1, small.Clients["app"].Callers))
	assert.Empty(t, small.Faults)
	assert.Equal(t, []string{"service orders"}, small.Requires)
	assert.Equal(t, small.Digest, simtest.Run(t, small, racy).Digest)
}

func TestHostedFileIsRefusedWithOtherCodeThanItRequires(t *testing.T) {
	out := hostedFailure(t, hostedShop(t, "requires", "[service orders]"), hostedSafe)
	assert.Contains(t, out, "requires Go code that this run lacks: service orders")
}

func TestHostedFailureSaysWhereItsRunsDiffer(t *testing.T) {
	outlivesRuns := randv2.New(randv2.NewPCG(1, 2))
	out := hostedFailure(t, hostedShop(t, "properties", "{no-duplicate-orders: {}}"), hostedJittering(outlivesRuns.Int64), simtest.Seeds(1))
	assert.Contains(t, out, "does not replay exactly")
	assert.Regexp(t, `first differ at event \d+\s+first run: .* app\[\d\] call \d+\s+second run: `, out)
	assert.Regexp(t, `likely cause: a wait drawn from .*Env\.Seed`, out)
	assert.NotContains(t, out, "replays exactly")
}

func TestHostedRunsSeedTheGlobalGenerators(t *testing.T) {
	s := hostedShop(t)
	for name, draw := range map[string]func() int64{
		"math/rand":   rand.Int63,
		"crypto/rand": func() int64 { return int64(crand.Text()[0]) * int64(time.Millisecond) },
	} {
		assert.Equal(t, simtest.Run(t, s, hostedJittering(draw)).Digest, simtest.Run(t, s, hostedJittering(draw)).Digest, name)
	}
	afterOne := rand.Int63()
	simtest.Run(t, s, hostedJittering(rand.Int63))
	assert.NotEqual(t, afterOne, rand.Int63(), "the seed must not outlast its run")
}

func TestHostedRunsInParallelTestsRepeat(t *testing.T) {
	want := simtest.Run(t, hostedShop(t), hostedSafe).Digest
	for range 3 {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, want, simtest.Run(t, hostedShop(t), hostedSafe).Digest)
		})
	}
}
