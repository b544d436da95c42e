package memhttp

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type closeCounter struct {
	io.Reader
	closes int
}

func (c *closeCounter) Close() error {
	c.closes++
	return nil
}

func TestReadTakesAndClosesTheBody(t *testing.T) {
	long := strings.Repeat("0123456789", 100)
	for name, c := range map[string]struct {
		body       io.Reader
		length     int64
		want, fail string
	}{
		"of a known length":    {body: strings.NewReader("cart"), length: 4, want: "cart"},
		"of an unknown length": {body: iotest.OneByteReader(strings.NewReader(long)), length: -1, want: long},
		"that ends with data":  {body: iotest.DataErrReader(strings.NewReader(long)), want: long},
		"consumed already":     {body: strings.NewReader(""), length: 4, fail: "ContentLength 4, but a body of 0 bytes"},
		"longer than it says":  {body: strings.NewReader(long), length: 4, fail: "ContentLength 4, but a body of 1000 bytes"},
		"that fails":           {body: iotest.ErrReader(errors.New("no disk")), fail: "no disk"},
		"past the limit":       {body: bytes.NewReader(make([]byte, maxBody+1)), length: maxBody + 1, fail: "longer than 16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			body := &closeCounter{Reader: c.body}
			req, err := http.NewRequest(http.MethodPost, "http://shop.invalid", body)
			require.NoError(t, err)
			req.ContentLength = c.length
			r, err := Read(req)
			if c.fail != "" {
				assert.ErrorContains(t, err, c.fail)
			} else if assert.NoError(t, err) {
				assert.Equal(t, c.want, string(r.Body))
			}
			assert.Equal(t, 1, body.closes)
		})
	}
	_, err := Read(&http.Request{})
	assert.ErrorContains(t, err, "no URL")
}

func TestEachDeliveryIsACopy(t *testing.T) {
	req, err := http.NewRequest(http.MethodPut, "http://shop.invalid/a%2Fb?c=d", strings.NewReader("cart"))
	require.NoError(t, err)
	req.Header["lower-case"] = []string{"1", "2"}
	r, err := Read(req)
	require.NoError(t, err)
	for range 2 {
		in := r.Incoming(t.Context())
		body, err := io.ReadAll(in.Body)
		require.NoError(t, err)
		assert.Equal(t, []string{"PUT", "shop.invalid", "/a%2Fb?c=d", "/a%2Fb?c=d", "cart"}, []string{in.Method, in.Host, in.RequestURI, in.URL.String(), string(body)})
		assert.Equal(t, http.Header{"Lower-Case": {"1", "2"}}, in.Header)
		in.Header["Lower-Case"][0], in.URL.RawQuery = "changed", "changed"
	}
}

func TestResponseIsAsAServerWouldSendIt(t *testing.T) {
	response := Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3")
		w.WriteHeader(http.StatusTooManyRequests)
		w.Header().Set("Too-Late", "1")
		_, _ = io.WriteString(w, "later")
	}), nil)

	resp := response.To(&http.Request{Method: http.MethodPost})
	assert.Equal(t, "429 Too Many Requests", resp.Status)
	assert.Equal(t, http.Header{"Retry-After": {"3"}}, resp.Header)
	start := make([]byte, 4)
	_, err := io.ReadFull(resp.Body, start)
	require.NoError(t, err)
	assert.Equal(t, "late", string(start))
	require.NoError(t, resp.Body.Close())
	_, err = resp.Body.Read(start)
	assert.ErrorIs(t, err, http.ErrBodyReadAfterClose)

	assert.Equal(t, http.NoBody, response.To(&http.Request{Method: http.MethodHead}).Body) //nolint:bodyclose // there is none
}
