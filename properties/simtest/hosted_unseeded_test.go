//go:build !retrysim_seedrand

package simtest_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/retrysim/retrysim/properties/simtest"
)

func TestHostedFailureWithRandV2NamesTheBuildTag(t *testing.T) {
	out := hostedFailure(t, hostedShop(t, "properties", "{no-duplicate-orders: {}}"), hostedJittering(rand.Int64), simtest.Seeds(1))
	assert.Contains(t, out, "does not replay exactly")
	assert.Contains(t, out, "go test -tags retrysim_seedrand -ldflags=-checklinkname=0")
}
