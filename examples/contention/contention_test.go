package main

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/policies"
)

// A figure is the mean and standard deviation of one run.
type figure struct{ mean, sd float64 }

// These come from 1,000 runs of aws-samples/aws-arch-backoff-simulator (66cb169) with 50 clients.
var aws = map[string]struct{ writes, lastMS figure }{
	"none":         {figure{689.3, 17.5}, figure{1138, 45}},
	"exponential":  {figure{624.1, 28.9}, figure{36396, 3217}},
	"equal":        {figure{347.1, 5.8}, figure{4263, 560}},
	"full":         {figure{332.8, 4.6}, figure{2922, 553}},
	"decorrelated": {figure{375.7, 12.8}, figure{2204, 523}},
}

const runs = 200

// tolerance is four standard errors of the difference between our mean and theirs.
func (f figure) tolerance() float64 { return 4 * f.sd * math.Sqrt(1.0/runs+1.0/1000) }

func TestAgreesWithTheAWSSimulator(t *testing.T) {
	for _, b := range backoffs {
		t.Run(b.name, func(t *testing.T) {
			writes, lastMS, err := measure(50, runs, b.config)
			require.NoError(t, err)
			want := aws[b.name]
			assert.InDelta(t, want.writes.mean, writes.Mean(), want.writes.tolerance())
			assert.InDelta(t, want.lastMS.mean, lastMS.Mean(), want.lastMS.tolerance())
		})
	}
}

func TestToleranceCatchesAnExponentOffByOne(t *testing.T) {
	writes, _, err := measure(50, runs, capped(5*time.Millisecond, policies.JitterFull))
	require.NoError(t, err)
	want := aws["full"].writes
	assert.Greater(t, writes.Mean(), want.mean+want.tolerance())
}

func TestEveryClientWinsOnce(t *testing.T) {
	for _, b := range backoffs {
		r, err := runRace(1, 20, b.config)
		require.NoError(t, err)
		assert.Equal(t, 20, r.version, b.name)
	}
}

func TestReportIsTheSameEveryTime(t *testing.T) {
	var first, second strings.Builder
	require.NoError(t, report(&first, 10, 5))
	require.NoError(t, report(&second, 10, 5))
	assert.Equal(t, first.String(), second.String())
	assert.Contains(t, first.String(), "decorrelated")
	assert.ErrorContains(t, report(&first, 10, 1), "-runs at least 2")
}
