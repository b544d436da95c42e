package httppolicy

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// TimeoutHeader says how long the sender will wait for a reply, in whole
// milliseconds. Being a span and not a date, it needs no agreement of clocks.
const TimeoutHeader = "Request-Timeout-Ms"

const (
	keyHeader = "Idempotency-Key"
	forever   = time.Duration(math.MaxInt64)
)

// retryAfter returns the wait that a reply asks for, or 0. A date is measured
// from the reply's own Date if it has one, since the two clocks may differ.
func retryAfter(h http.Header, now time.Time) time.Duration {
	value := strings.TrimSpace(h.Get("Retry-After"))
	if value == "" {
		return 0
	}
	if wait, ok := parseSeconds(value); ok {
		return wait
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(h.Get("Date")); err == nil {
		now = sent
	}
	return max(0, until.Sub(now))
}

// parseSeconds also takes a fraction, which RFC 9110 does not, and rounds it up.
// To ignore "1.5" would be to retry sooner than the server asked.
func parseSeconds(value string) (time.Duration, bool) {
	whole, fraction, _ := strings.Cut(value, ".")
	wait, ok := parseCount(whole, time.Second)
	if part, isCount := parseCount(cmp.Or(fraction, "0"), 1); !ok || !isCount {
		return 0, false
	} else if part > 0 {
		wait += min(time.Second, forever-wait)
	}
	return wait, true
}

// parseCount reads digits as a number of units. Too many to count are forever.
func parseCount(digits string, unit time.Duration) (time.Duration, bool) {
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return 0, false
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n > int64(forever/unit) {
		return forever, true
	}
	return time.Duration(n) * unit, true
}

// formatCount rounds up, so that the other side is never told too little.
func formatCount(d, unit time.Duration) string {
	n := int64(d / unit)
	if d%unit > 0 {
		n++
	}
	return strconv.FormatInt(n, 10)
}
