//go:build linux

package speed

import (
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/policies"
)

// The baseline is bench-fleet as a Go user would write it, at its leanest: a
// goroutine per caller in a bubble, with no HTTP, journal, checks or timeout timers.

type orderService struct {
	mu       sync.Mutex
	start    time.Time
	limiters []policies.Limiter
	orders   map[uint64]int
}

func (s *orderService) handle(random *rand.Rand, instance int, key uint64) policies.Outcome {
	s.mu.Lock()
	now := time.Since(s.start)
	if now >= 20*time.Second && now < 25*time.Second {
		s.mu.Unlock()
		return policies.Outcome{Status: 503}
	}
	admitted, _ := s.limiters[instance].Take(now)
	s.mu.Unlock()
	if !admitted {
		return policies.Outcome{Status: 429, RetryAfter: time.Second}
	}
	time.Sleep(time.Duration(random.ExpFloat64() * float64(10*time.Millisecond)))

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.orders[key] == 0 {
		s.orders[key] = len(s.orders) + 1
		if random.Float64() < 0.1 {
			return policies.Outcome{Status: 500}
		}
	}
	return policies.Outcome{Status: 200}
}

func (s *orderService) caller(policy *policies.Policy, instance, id int) (attempts int) {
	random := rand.New(rand.NewPCG(1, uint64(id)))
	cross := func() { time.Sleep(time.Millisecond + time.Duration(random.Int64N(int64(4*time.Millisecond)))) }
	for key := uint64(id) << 32; ; key++ {
		time.Sleep(time.Duration(random.ExpFloat64() * float64(time.Second)))
		if time.Since(s.start) >= 120*time.Second {
			return attempts
		}
		for call := policy.Begin(policies.CallOptions{}); !policy.Send(&call).Stop; {
			attempts++
			cross()
			outcome := s.handle(random, instance, key)
			cross()
			next := policy.Done(&call, outcome)
			if next.Stop {
				break
			}
			time.Sleep(next.Wait)
		}
	}
}

func baseline(t *testing.T) (attempts int) {
	synctest.Test(t, func(t *testing.T) {
		service := &orderService{start: time.Now(), orders: map[uint64]int{}}
		for range 100 {
			service.limiters = append(service.limiters, policies.NewLimiter(policies.LimiterConfig{Rate: 200, Burst: 100}))
		}
		made := make([]int, 100*100)
		var callers sync.WaitGroup
		for instance := range 100 {
			policy, err := policies.New(policies.Config{
				Attempts: 4,
				Backoff:  &policies.BackoffConfig{Base: 50 * time.Millisecond},
				Budget:   &policies.BudgetConfig{},
				Breaker:  &policies.BreakerConfig{Failures: 5, Cooldown: 2 * time.Second},
			}, policies.Options{Seed: uint64(instance) + 1})
			require.NoError(t, err)
			for id := instance * 100; id < (instance+1)*100; id++ {
				callers.Go(func() { made[id] = service.caller(policy, instance, id) })
			}
		}
		callers.Wait()
		for _, n := range made {
			attempts += n
		}
	})
	return attempts
}

// A bubble needs a *testing.T, so BenchmarkFleet runs this test as a process.
func TestBaselineDoesTheSameWork(t *testing.T) {
	attempts := baseline(t)
	if os.Getenv(baselineOnly) != "" {
		fmt.Println(attempts)
		return
	}
	require.InEpsilon(t, simulate(t, fleet(t)).Clients["fleet"].Attempts, attempts, 0.02)
}
