//go:build retrysim_seedrand

package stacks

const jitter = 0.5
