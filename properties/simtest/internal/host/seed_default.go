//go:build !retrysim_seedrand

package host

const seedsV2 = false

// seedV2 does nothing: global math/rand/v2 has no supported seed.
func seedV2(uint64) (unseed func(), err error) { return func() {}, nil }
