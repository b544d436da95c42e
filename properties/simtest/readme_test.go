package simtest_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/retrysim/retrysim/properties/simtest"
)

func TestRetriesNeverOrderTwice(t *testing.T) {
	simtest.Check(t, simtest.Load(t, "order-lab"), simtest.Client("team-a", func(env simtest.Env) simtest.Call {
		client := &http.Client{Transport: env.Transport} // a simulated network, in virtual time
		return func(ctx context.Context, id string) error {
			for range 3 { // your own retry loop or library
				req, _ := http.NewRequestWithContext(ctx, http.MethodPost, env.URL+"/orders", nil)
				req.Header.Set("Idempotency-Key", id) // delete this line, and the test fails
				if resp, err := client.Do(req); err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK {
					return nil
				}
			}
			return errors.New("gave up")
		}
	}))
}
