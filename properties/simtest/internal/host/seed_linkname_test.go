//go:build retrysim_seedrand

package host

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoRunStartsIfRandV2IgnoresItsSeed(t *testing.T) {
	once, replaced := selfTest, globalRand
	t.Cleanup(func() { selfTest, globalRand = once, replaced })
	selfTest, globalRand = obeysSeed, rand.New(global.usual)

	s := seeder{t: t}
	_, err := s.seed(1)
	require.ErrorContains(t, err, "build without the tag retrysim_seedrand")
	assert.Nil(t, global.generator)

	globalRand = replaced
	release, err := s.seed(1)
	require.NoError(t, err)
	release()
}
