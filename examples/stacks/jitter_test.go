//go:build !retrysim_seedrand

package stacks

// failsafe-go and cenkalti/backoff draw their jitter from global math/rand/v2, which only the build tag seeds.
const jitter = 0
