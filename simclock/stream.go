package simclock

import "math/bits"

// A Stream is a random value that is a pure function of a seed and a path of
// keys. Reading it changes nothing: derive a new one for each draw, as in
// root.Named("think").With(caller).With(call). So one actor's draws never depend
// on how many another made.
type Stream struct{ state uint64 }

// NewStream returns the root stream of a seed.
func NewStream(seed uint64) Stream { return Stream{0x7265747279736d31}.With(seed) }

// With returns the stream under s for a number. The mixing constants are those
// of SplitMix64 (Steele, Lea and Flood, 2014; Stafford's variant 13).
func (s Stream) With(key uint64) Stream {
	z := s.state + (key+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return Stream{z ^ z>>31}
}

// Named returns the stream under s for a name.
func (s Stream) Named(name string) Stream {
	for i := range len(name) {
		s = s.With(uint64(name[i]))
	}
	return s.With(1<<32 + uint64(len(name)))
}

// Uint64 returns the stream's 64 random bits.
func (s Stream) Uint64() uint64 { return s.state }

// Float64 returns a value in [0, 1).
func (s Stream) Float64() float64 { return float64(float64(int64(s.state>>11)) * 0x1p-53) }

// Below returns a value in [0, n), or 0 if n is 0.
func (s Stream) Below(n uint64) uint64 {
	hi, _ := bits.Mul64(s.state, n)
	return hi
}

// Chance reports true with probability p.
func (s Stream) Chance(p float64) bool { return s.Float64() < p }
