//go:build retrysim_seedrand

//nolint:forbidigo // this file seeds the generator that hosted code draws from
package host

import (
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	_ "unsafe" // for go:linkname
)

// This file reaches into the standard library, so it links only with -ldflags=-checklinkname=0.

const seedsV2 = true

//go:linkname globalRand math/rand/v2.globalRand
var globalRand *rand.Rand

//go:linkname inBubble internal/synctest.IsInBubble
func inBubble() bool

// switched stands in for the global source for good. Only draws from inside a
// bubble, during a run, are seeded: others would shift the run's.
type switched struct {
	usual     rand.Source
	selfTest  atomic.Bool
	mu        sync.Mutex
	generator *rand.PCG // nil between runs
}

var global switched

func init() {
	global.usual = globalRand
	globalRand = rand.New(&global)
}

func (s *switched) Uint64() uint64 {
	if inBubble() || s.selfTest.Load() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.generator != nil {
			return s.generator.Uint64()
		}
	}
	return s.usual.Uint64()
}

func (s *switched) use(generator *rand.PCG) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.generator = generator
}

var selfTest = sync.OnceValue(obeysSeed)

// obeysSeed checks that this Go's global functions still draw from the variable that init replaced.
func obeysSeed() error {
	defer global.use(nil)
	global.selfTest.Store(true)
	defer global.selfTest.Store(false)
	for range 10 { // another goroutine may take the first draw
		global.use(rand.NewPCG(1, 2))
		if rand.Uint64() == rand.NewPCG(1, 2).Uint64() {
			return nil
		}
	}
	return errors.New("this version of Go does not let math/rand/v2 be seeded; build without the tag retrysim_seedrand")
}

func seedV2(seed uint64) (unseed func(), err error) {
	if err := selfTest(); err != nil {
		return nil, err
	}
	global.use(rand.NewPCG(seed, 0))
	return func() { global.use(nil) }, nil
}
