package lab

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGuard(t *testing.T) {
	h := guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for _, c := range []struct {
		host, origin, site string
		status             int
	}{
		{"127.0.0.1:7357", "", "", 200},
		{"[::1]:7357", "", "none", 200},
		{"localhost:8000", "http://localhost:8000", "same-origin", 200},
		{"example.test:7357", "http://example.test:7357", "same-origin", 403},
		{"localhost.example.test", "", "", 403},
		{"", "", "", 403},
		{"localhost:7357", "http://localhost:8000", "", 403},
		{"localhost:7357", "null", "", 403},
		{"localhost:7357", "", "cross-site", 403},
		{"localhost:7357", "", "same-site", 403},
	} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			w, r := httptest.NewRecorder(), httptest.NewRequest(method, "/", nil)
			r.Host, r.Header = c.host, http.Header{"Origin": {c.origin}, "Sec-Fetch-Site": {c.site}}
			h.ServeHTTP(w, r)
			assert.Equal(t, c.status, w.Code, c)
		}
	}
}

func TestOnlyLoopbackIsServed(t *testing.T) {
	for _, host := range []string{"", "0.0.0.0", "::", "192.0.2.1", "example.test"} {
		assert.False(t, isLoopback(host), host)
	}
	_, err := Listen("7357")
	require.ErrorContains(t, err, "not a loopback address and port")
	l, err := Listen("localhost:0")
	require.NoError(t, err)
	assert.Contains(t, l.Addr().String(), "127.0.0.1:")
	assert.NoError(t, l.Close())
}
