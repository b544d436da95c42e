package httppolicy

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/policies"
)

// redirected makes a call that is redirected twice and then cannot connect. It returns each request's key.
func redirected(t *testing.T, method string, status int) (keys []string, e *policies.Error) {
	rt := newTransport(t, policies.Config{}, TransportOptions{Base: fakeBase(func(r *http.Request) (*http.Response, error) {
		if keys = append(keys, r.Header.Get(keyHeader)); len(keys) == 3 {
			return nil, &net.OpError{Op: "dial", Err: io.EOF}
		}
		resp := reply(status, http.NoBody)
		resp.Header.Set("Location", "/next")
		return resp, nil
	})})
	_, err := send(t, rt, request(t, method, fakeURL, strings.NewReader("order")))
	require.ErrorIs(t, err, policies.ErrAttempts)
	return keys, callError(t, err)
}

func TestRedirectedWriteKeepsItsKey(t *testing.T) {
	for _, status := range []int{307, 308} {
		keys, e := redirected(t, "POST", status)
		require.NotEmpty(t, e.Key)
		assert.Equal(t, []string{e.Key, e.Key, e.Key}, keys)
	}
}

func TestFailureAfterARedirectRemembersTheWrite(t *testing.T) {
	for _, status := range []int{301, 302, 303} {
		keys, e := redirected(t, "POST", status)
		assert.True(t, e.MayHaveRun, "the POST was answered; only the GET after it never left")
		require.NotEmpty(t, e.Key)
		assert.Equal(t, []string{e.Key, "", ""}, keys)
	}
	_, e := redirected(t, "GET", 302)
	assert.False(t, e.MayHaveRun)
}
