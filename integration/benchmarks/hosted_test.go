package benchmarks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/sony/gobreaker/v2"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/properties/simtest"
)

const hostedFleet = `
version: 1
duration: 60s
network: {latency: {uniform: [1ms, 5ms]}}
clients:
  fleet: {target: orders, instances: 20, callers: 100, think: {exponential: 1s}}
services:
  orders: {time: {exponential: 10ms}, fail_after_commit: 0.1}
`

// hostedStack is go-retryablehttp inside sony/gobreaker.
func hostedStack(transport http.RoundTripper, url string, report func(string)) simtest.Call {
	client := retryablehttp.NewClient()
	client.HTTPClient = &http.Client{Transport: transport, Timeout: 500 * time.Millisecond}
	client.RetryMax, client.RetryWaitMin, client.Logger = 3, 50*time.Millisecond, nil
	breaker := gobreaker.NewCircuitBreaker[int](gobreaker.Settings{
		OnStateChange: func(_ string, _, to gobreaker.State) { report(to.String()) },
	})
	return func(ctx context.Context, id string) error {
		_, err := breaker.Execute(func() (int, error) {
			req, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, url+"/orders", []byte(id))
			if err != nil {
				return 0, err
			}
			req.Header.Set("Idempotency-Key", id)
			resp, err := client.Do(req)
			if err != nil {
				return 0, err
			}
			return resp.StatusCode, resp.Body.Close()
		})
		return err
	}
}

// bareTransport is the least that answers as the scenario does: one timer an attempt, and a map of keys.
type bareTransport struct {
	attempts atomic.Int64
	mu       sync.Mutex
	orders   map[string]int
}

func (b *bareTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	b.attempts.Add(1)
	if _, err := io.Copy(io.Discard, req.Body); errors.Join(err, req.Body.Close()) != nil {
		return nil, err
	}
	service := time.Duration(rand.ExpFloat64() * float64(10*time.Millisecond))
	timer := time.NewTimer(2*time.Millisecond + rand.N(4*time.Millisecond) + rand.N(4*time.Millisecond) + service)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
	status, key := http.StatusOK, req.Header.Get("Idempotency-Key")
	b.mu.Lock()
	order, seen := b.orders[key]
	if !seen {
		order = len(b.orders) + 1
		if b.orders[key] = order; rand.Float64() < 0.1 {
			status = http.StatusInternalServerError
		}
	}
	b.mu.Unlock()
	return &http.Response{
		StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Request: req,
		Body: io.NopCloser(strings.NewReader(`{"order":` + strconv.Itoa(order) + `}`)),
	}, nil
}

func bareAttempts(t *testing.T, duration time.Duration) int64 {
	transport := &bareTransport{orders: map[string]int{}}
	synctest.Test(t, func(*testing.T) {
		end := time.Now().Add(duration)
		var calls atomic.Int64
		var callers sync.WaitGroup
		for range 20 {
			call := hostedStack(transport, "http://service.invalid", func(string) {})
			for range 100 {
				callers.Go(func() {
					for {
						if time.Sleep(time.Duration(rand.ExpFloat64() * float64(time.Second))); !time.Now().Before(end) {
							return
						}
						_ = call(context.Background(), "fleet-"+strconv.FormatInt(calls.Add(1), 10))
					}
				})
			}
		}
		callers.Wait()
	})
	return transport.attempts.Load()
}

func hostedAttempts(t *testing.T, duration time.Duration) int64 {
	s, err := scenario.Parse("fleet", []byte(hostedFleet), scenario.Options{})
	require.NoError(t, err)
	s.Duration = duration
	result := simtest.Run(t, s, simtest.Client("fleet", func(env simtest.Env) simtest.Call {
		return hostedStack(env.Transport, env.URL, env.ReportBreaker())
	}))
	require.Len(t, result.Properties, 3)
	return result.Clients["fleet"].Attempts
}

const hostedSide = "RETRYSIM_HOSTED_SIDE"

// A bubble needs a *testing.T, so the benchmark runs this test, one side at a time.
func TestHostedAndBareDoTheSameWork(t *testing.T) {
	switch os.Getenv(hostedSide) {
	case "hosted":
		fmt.Println(hostedAttempts(t, time.Minute))
	case "bare":
		fmt.Println(bareAttempts(t, time.Minute))
	default:
		// About 11,000 each, so two counts differ by 1.4% at one standard deviation.
		require.InEpsilon(t, bareAttempts(t, 5*time.Second), hostedAttempts(t, 5*time.Second), 0.08)
	}
}

func BenchmarkHosted(b *testing.B) {
	for _, threads := range []string{"1", "2"} {
		b.Run("threads="+threads, func(b *testing.B) {
			cpu, attempts := map[string]float64{}, map[string]float64{}
			for b.Loop() {
				for _, side := range []string{"hosted", "bare"} {
					cmd := exec.Command(os.Args[0], "-test.run=^TestHostedAndBareDoTheSameWork$")
					cmd.Env = append(os.Environ(), hostedSide+"="+side, "GOMAXPROCS="+threads)
					out, err := cmd.Output()
					require.NoError(b, err)
					var n float64
					_, err = fmt.Sscan(string(out), &n)
					require.NoError(b, err)
					cpu[side] += float64(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime())
					attempts[side] += n
				}
			}
			hosted, bare := cpu["hosted"]/attempts["hosted"], cpu["bare"]/attempts["bare"]
			b.ReportMetric(hosted, "hosted-cpu-ns/attempt")
			b.ReportMetric(bare, "bare-cpu-ns/attempt")
			b.ReportMetric(hosted/bare, "x-bare")
		})
	}
}
