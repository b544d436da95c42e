//nolint:bodyclose // *http.Response is only a type argument here
package findings

import (
	"net/http"
	"testing"
	"time"

	"github.com/failsafe-go/failsafe-go/failsafehttp"
	"github.com/hashicorp/go-retryablehttp"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/properties/simtest"
)

// failsafehttp v0.9.8 reads Retry-After only as seconds. go-retryablehttp v0.7.8 reads both forms.
func TestRetryAfterAsADate(t *testing.T) {
	secondsOnly := over(func(env simtest.Env) http.RoundTripper {
		return failsafehttp.NewRoundTripper(env.Transport, failsafehttp.NewRetryPolicyBuilder().Build())
	})
	bothForms := over(func(env simtest.Env) http.RoundTripper {
		client := retryablehttp.NewClient()
		client.HTTPClient.Transport, client.RetryWaitMin, client.Logger = env.Transport, 10*time.Millisecond, nil
		return client.StandardClient().Transport
	})
	throttled, dates := simtest.Variant("throttled"), simtest.Set("services.orders.retry_after_format", "date")

	expect(t, journal.Held, "retry-after", throttled, secondsOnly)
	expect(t, journal.Violated, "retry-after", throttled, dates, secondsOnly)
	expect(t, journal.Held, "retry-after", throttled, dates, bothForms)
}
