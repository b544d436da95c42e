//go:build retrysim_seedrand

package simtest_test

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/retrysim/retrysim/properties/simtest"
)

func TestHostedFailureWithRandV2ReplaysExactly(t *testing.T) {
	out := hostedFailure(t, hostedShop(t, "properties", "{no-duplicate-orders: {}}"), hostedJittering(rand.Int64), simtest.Seeds(1))
	assert.Contains(t, out, "replays exactly")
	assert.Regexp(t, `replay: go test .*-tags=retrysim_seedrand`, out)
	assert.Regexp(t, `replay: go test .*-ldflags=-checklinkname=0`, out)
}

func TestHostedRunIsNotShiftedByDrawsFromOutside(t *testing.T) {
	s, client := hostedShop(t), hostedJittering(rand.Int64)
	want := simtest.Run(t, s, client).Digest
	afterOne := rand.Int64()

	stop := make(chan struct{})
	var outside sync.WaitGroup
	outside.Go(func() {
		for {
			select {
			case <-stop:
				return
			default:
				rand.Int64()
				runtime.Gosched()
			}
		}
	})
	for range 5 {
		assert.Equal(t, want, simtest.Run(t, s, client).Digest)
	}
	close(stop)
	outside.Wait()
	assert.NotEqual(t, afterOne, rand.Int64(), "the seed must not outlast its run")
}
