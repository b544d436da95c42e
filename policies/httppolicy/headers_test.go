package httppolicy

import (
	"math/big"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var newYear = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func TestRetryAfterForms(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"": 0, "0": 0, "120": 2 * time.Minute, " 007 ": 7 * time.Second,
		"-1": 0, "+1": 0, "1.5": 0, "1e3": 0, "soon": 0, "99999999999999999999x9": 0,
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

func FuzzHeaders(f *testing.F) {
	for _, value := range []string{"0", "12", "9223372036855", "1 2", "Sat, 01 Jan 2000 00:00:30 GMT"} {
		f.Add(value, "Fri, 31 Dec 1999 23:00:00 GMT")
	}
	digits := regexp.MustCompile(`^[0-9]+$`)
	f.Fuzz(func(t *testing.T, value, date string) {
		require.GreaterOrEqual(t, retryAfter(http.Header{"Retry-After": {value}, "Date": {date}}, newYear), time.Duration(0))
		got, ok := parseCount(value, time.Millisecond)
		require.Equal(t, digits.MatchString(value), ok)
		if !ok {
			return
		}
		n, _ := new(big.Int).SetString(value, 10)
		if ns := new(big.Int).Mul(n, big.NewInt(1e6)); ns.IsInt64() {
			require.EqualValues(t, ns.Int64(), got)
			require.Equal(t, n.String(), formatCount(got, time.Millisecond))
		} else {
			require.Equal(t, forever, got)
		}
	})
}
