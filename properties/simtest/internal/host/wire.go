package host

import (
	"errors"
	"hash/maphash"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/retrysim/retrysim/properties/simtest/internal/memhttp"
	"github.com/retrysim/retrysim/simclock"
)

const keyHeader = "Idempotency-Key"

// headerKey knows the two names that net/http does, in any spelling, and the key quoted or bare.
func headerKey(h http.Header) string {
	values := h[keyHeader]
	if values == nil {
		for name, v := range h {
			if strings.EqualFold(name, keyHeader) || values == nil && strings.EqualFold(name, "X-"+keyHeader) {
				values = v
			}
		}
	}
	if len(values) == 0 {
		return ""
	}
	return strings.Trim(values[0], `" `)
}

func readOnly(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions || method == http.MethodTrace
}

// Fingerprints are only compared, and no digest holds one, so any seed will do.
var fingerprintSeed = maphash.MakeSeed()

// fingerprint is equal for requests that ask the same thing. The host may differ: a retry may fail over.
func fingerprint(r *memhttp.Request) uint64 {
	return maphash.Comparable(fingerprintSeed, [3]string{r.Method, r.URL.Path, r.URL.RawQuery}) ^ maphash.Bytes(fingerprintSeed, r.Body)
}

// formatRetryAfter rounds up: both forms count whole seconds.
func formatRetryAfter(wait time.Duration, now time.Time, asDate bool) string {
	if asDate {
		return now.Add(wait).Add(time.Second - 1).UTC().Format(http.TimeFormat)
	}
	return strconv.FormatInt(int64((wait-1)/time.Second+1), 10)
}

// parseRetryAfter returns 0 for a header that asks nothing, or is in neither form.
func parseRetryAfter(header string, now time.Time) time.Duration {
	if header == "" {
		return 0
	}
	if seconds, err := strconv.ParseUint(header, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		if seconds > uint64(simclock.Never/time.Second) {
			return simclock.Never
		}
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(0, date.Sub(now))
	}
	return 0
}
