package findings

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/go-resty/resty/v2"
	"github.com/stretchr/testify/assert"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/properties/simtest"
)

func restyClient(withKey bool) simtest.Option {
	return simtest.Client("checkout", func(env simtest.Env) simtest.Call {
		client := resty.New().SetTransport(env.Transport).SetBaseURL(env.URL).
			SetTimeout(time.Second).SetRetryCount(3).SetLogger(quiet{})
		return func(ctx context.Context, id string) error {
			req := client.R().SetContext(ctx).SetBody(id)
			if withKey {
				req.SetHeader("Idempotency-Key", id)
			}
			resp, err := req.Post("/orders")
			if err == nil && resp.IsError() {
				return errors.New(resp.Status())
			}
			return err
		}
	})
}

// resty v2.17.2 retries any request that got no reply, whatever its method.
func TestRestyRetriesAPostWhoseReplyWasLost(t *testing.T) {
	lossy := simtest.Variant("lost-messages")
	r := expect(t, journal.Violated, "no-duplicate-orders", lossy, restyClient(false))
	assert.Positive(t, r.Services["orders"].Duplicates)

	expect(t, journal.Held, "no-duplicate-orders", lossy, restyClient(true))
}

type quiet struct{}

func (quiet) Errorf(string, ...any) {}
func (quiet) Warnf(string, ...any)  {}
func (quiet) Debugf(string, ...any) {}
