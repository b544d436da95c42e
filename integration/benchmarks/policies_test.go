package benchmarks

import (
	"context"
	"testing"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/budget"
	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
	"github.com/sony/gobreaker/v2"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/retrysim/retrysim/policies"
)

// A contender makes one call, and reports whether it succeeded.
type contender struct {
	name string
	call func() bool
}

func serialAndParallel(b *testing.B, contenders ...contender) {
	for _, c := range contenders {
		b.Run("serial/"+c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if !c.call() {
					b.Fatal("a call failed")
				}
			}
		})
	}
	for _, c := range contenders {
		b.Run("parallel/"+c.name, func(b *testing.B) {
			b.ReportAllocs()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if !c.call() {
						b.Error("a call failed")
						return
					}
				}
			})
		})
	}
}

func viaPolicy(b *testing.B, c policies.Config) contender {
	p, err := policies.New(c, policies.Options{})
	require.NoError(b, err)
	return contender{"retrysim", func() bool {
		return p.Do(context.Background(), func(context.Context, policies.Attempt) error { return nil }) == nil
	}}
}

func viaFailsafe(stack ...failsafe.Policy[struct{}]) contender {
	executor := failsafe.With(stack...)
	return contender{"failsafe-go", func() bool { return executor.Run(func() error { return nil }) == nil }}
}

func failsafeBreaker() failsafe.Policy[struct{}] {
	return circuitbreaker.NewBuilder[struct{}]().WithFailureThreshold(5).WithDelay(5 * time.Second).Build()
}

// BenchmarkPolicyStack is a successful call through retry, budget and breaker.
func BenchmarkPolicyStack(b *testing.B) {
	retry := retrypolicy.NewBuilder[struct{}]().WithMaxAttempts(4).
		WithBackoff(100*time.Millisecond, 30*time.Second).WithJitterFactor(1).WithBudget(budget.New()).Build()
	serialAndParallel(b,
		viaPolicy(b, policies.Config{
			Attempts: 4, Backoff: &policies.BackoffConfig{}, Budget: &policies.BudgetConfig{}, Breaker: &policies.BreakerConfig{},
		}),
		viaFailsafe(retry, failsafeBreaker()),
	)
}

// BenchmarkPolicyBreaker is a successful call through a breaker alone.
func BenchmarkPolicyBreaker(b *testing.B) {
	breaker := gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{})
	serialAndParallel(b,
		viaPolicy(b, policies.Config{Breaker: &policies.BreakerConfig{}}),
		contender{"gobreaker", func() bool {
			_, err := breaker.Execute(func() (struct{}, error) { return struct{}{}, nil })
			return err == nil
		}},
		viaFailsafe(failsafeBreaker()),
	)
}

// BenchmarkPolicyLimiter is an admitted request. Ours also looks up the key's
// bucket; x/time/rate has only the one.
func BenchmarkPolicyLimiter(b *testing.B) {
	const plenty = 1e9
	keyed, err := policies.NewKeyedLimiter(policies.LimiterConfig{Rate: plenty, Burst: plenty}, policies.KeyedLimiterOptions{})
	require.NoError(b, err)
	serialAndParallel(b,
		contender{"retrysim", func() bool {
			ok, _ := keyed.Take("api-key")
			return ok
		}},
		contender{"x-time-rate", rate.NewLimiter(plenty, plenty).Allow},
	)
}
