package httppolicy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/policies"
)

func serve(h http.Handler, name, value string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", nil)
	r.Header.Set(name, value)
	h.ServeHTTP(w, r)
	return w
}

func TestLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, err := policies.NewKeyedLimiter(policies.LimiterConfig{Rate: 0.4, Burst: 2}, policies.KeyedLimiterOptions{})
		require.NoError(t, err)
		served := 0
		h := Limit(l, func(r *http.Request) string { return r.Header.Get("Api-Key") })(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served++ }))
		for i, step := range []struct {
			after     time.Duration
			key, want string
		}{
			{0, "a", "200 "}, {0, "a", "200 "}, {0, "a", "429 3"}, {0, "b", "200 "},
			{500 * time.Millisecond, "a", "429 2"}, {2*time.Second - 1, "a", "429 1"}, {1, "a", "200 "},
		} {
			time.Sleep(step.after)
			w := serve(h, "Api-Key", step.key)
			assert.Equal(t, step.want, fmt.Sprint(w.Code, " ", w.Header().Get("Retry-After")), i)
		}
		assert.Equal(t, 4, served)
	})
}

func TestDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		downstream := newTransport(t, policies.Config{}, TransportOptions{Base: fakeBase(func(r *http.Request) (*http.Response, error) {
			return reply(200, track("left: "+r.Header.Get(TimeoutHeader))), nil
		})})
		h := Deadline(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(100*time.Millisecond + 1)
			body, _ := send(t, downstream, request(t, "GET", fakeURL, nil).WithContext(r.Context()))
			fmt.Fprint(w, body)
		}))
		const clientTimeout = "200 left: 3600000000" // send's own
		for value, want := range map[string]string{
			"250": "200 left: 150", "100": "200 ", "": clientTimeout, "99999999999999999999": clientTimeout,
			"0":  "504 the request's deadline has passed\n",
			"-5": "400 Request-Timeout-Ms must be a whole number of milliseconds\n",
		} {
			w := serve(h, TimeoutHeader, value)
			assert.Equal(t, want, fmt.Sprint(w.Code, " ", w.Body), value)
		}
	})
}
