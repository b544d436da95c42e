package httppolicy

import (
	"math/big"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var newYear = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func TestRetryAfterForms(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"": 0, "0": 0, "120": 2 * time.Minute, " 007 ": 7 * time.Second,
		"-1": 0, "+1": 0, "1e3": 0, "soon": 0, "99999999999999999999x9": 0,
		"2.0": 2 * time.Second, "1.5": 2 * time.Second, "0.001": time.Second, "1.5s": 0, "1.2.3": 0, "9223372036.1": forever,
		"9223372036": 9223372036 * time.Second, "9223372037": forever, "99999999999999999999999": forever,
		"Sat, 01 Jan 2000 00:00:30 GMT":    30 * time.Second,
		"Saturday, 01-Jan-00 00:00:30 GMT": 30 * time.Second,
		"Sat Jan  1 00:00:30 2000":         30 * time.Second,
		"Fri, 31 Dec 1999 23:59:59 GMT":    0,
		"Fri, 31 Dec 9999 23:59:59 GMT":    forever,
	} {
		assert.Equal(t, want, retryAfter(http.Header{"Retry-After": {value}}, newYear), value)
	}
	skewed := http.Header{"Retry-After": {"Fri, 31 Dec 1999 23:00:05 GMT"}, "Date": {"Fri, 31 Dec 1999 23:00:00 GMT"}}
	assert.Equal(t, 5*time.Second, retryAfter(skewed, newYear))
}

// exactly returns a decimal number of units, rounded up to a whole one, or forever if that is too long.
func exactly(number string, unit time.Duration) time.Duration {
	whole, fraction, _ := strings.Cut(number, ".")
	n, _ := new(big.Int).SetString(whole, 10)
	if strings.ContainsAny(fraction, "123456789") {
		n.Add(n, big.NewInt(1))
	}
	if n.Mul(n, big.NewInt(int64(unit))); !n.IsInt64() {
		return forever
	}
	return time.Duration(n.Int64())
}

func FuzzRetryAfter(f *testing.F) {
	for _, value := range []string{"0", " 12", "1.50", "9223372036.9", "1 2", "Sat, 01 Jan 2000 00:00:30 GMT", "Sat Jan  1 00:00:30 2000"} {
		f.Add(value, "Fri, 31 Dec 1999 23:00:00 GMT")
	}
	number := regexp.MustCompile(`^[0-9]+(\.[0-9]*)?$`)
	f.Fuzz(func(t *testing.T, value, date string) {
		got := retryAfter(http.Header{"Retry-After": {value}, "Date": {date}}, newYear)
		value = strings.TrimSpace(value)
		if number.MatchString(value) {
			require.Equal(t, exactly(value, time.Second), got)
		} else if _, err := http.ParseTime(value); err != nil {
			require.Zero(t, got)
		}
		require.GreaterOrEqual(t, got, time.Duration(0))
	})
}

func FuzzDeadline(f *testing.F) {
	for _, value := range []string{"", "0", "012", "9223372036854", "9223372036855", "-1", "1 2"} {
		f.Add(value)
	}
	digits := regexp.MustCompile(`^[0-9]+$`)
	f.Fuzz(func(t *testing.T, value string) {
		synctest.Test(t, func(t *testing.T) {
			left := forever
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
			r.Header.Set(TimeoutHeader, value)
			Deadline(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if at, ok := r.Context().Deadline(); ok {
					left = time.Until(at)
				}
			})).ServeHTTP(w, r)

			wantStatus, wantLeft := 200, forever
			switch {
			case value == "":
			case !digits.MatchString(value):
				wantStatus = 400
			case exactly(value, time.Millisecond) == 0:
				wantStatus = 504
			default:
				wantLeft = exactly(value, time.Millisecond)
			}
			require.Equal(t, wantStatus, w.Code)
			require.Equal(t, wantLeft, left)
		})
	})
}
