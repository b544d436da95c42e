package host

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrysim/retrysim/simclock"
)

func TestHeaderKey(t *testing.T) {
	for _, h := range []http.Header{
		{"Idempotency-Key": {"k"}},
		{"Idempotency-Key": {`"k"`}},
		{"idempotency-key": {"k"}},
		{"X-Idempotency-Key": {"k"}},
		{"idempotency-key": {"k"}, "X-Idempotency-Key": {"other"}},
	} {
		assert.Equal(t, "k", headerKey(h), h)
	}
	assert.Empty(t, headerKey(http.Header{"X-Request-Id": {"k"}}))
}

func TestRetryAfterRoundsUpAndNeverOverflows(t *testing.T) {
	now := time.Date(2000, 1, 1, 0, 0, 0, 5e8, time.UTC)
	assert.Equal(t, "1", formatRetryAfter(time.Second, now, false))
	assert.Equal(t, "2", formatRetryAfter(time.Second+1, now, false))
	for header, want := range map[string]time.Duration{
		"": 0, "0": 0, "-1": 0, "1.5": 0, "soon": 0, "Fri, 31 Dec 1999 23:59:59 GMT": 0,
		"2": 2 * time.Second, formatRetryAfter(time.Second, now, true): 1500 * time.Millisecond,
		"9999999999": simclock.Never, "99999999999999999999": simclock.Never,
	} {
		assert.Equal(t, want, parseRetryAfter(header, now), header)
	}
}
