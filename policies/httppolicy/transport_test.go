package httppolicy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/policies"
)

// The tests of this file send to a function in place of a network.
type fakeBase func(*http.Request) (*http.Response, error)

func (f fakeBase) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	return f(r)
}

const fakeURL = "http://orders.test/"

func reply(status int, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: body}
}

func newTransport(t *testing.T, c policies.Config, o TransportOptions) *Transport {
	p, err := policies.New(c, policies.Options{Seed: 1})
	require.NoError(t, err)
	return NewTransport(p, o)
}

func request(t *testing.T, method, url string, body io.Reader) *http.Request {
	req, err := http.NewRequestWithContext(t.Context(), method, url, body)
	require.NoError(t, err)
	return req
}

// send returns the reply's body if there is one, and why the call failed if it did.
func send(t *testing.T, rt http.RoundTripper, req *http.Request) (string, error) {
	resp, err := (&http.Client{Transport: rt, Timeout: 1000 * time.Hour}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	assert.NoError(t, err)
	return string(body), Err(resp)
}

func callError(t *testing.T, err error) *policies.Error {
	t.Helper()
	var e *policies.Error
	require.ErrorAs(t, err, &e)
	return e
}

// A tracked reader hides its type, so that http.NewRequest sets no GetBody.
type tracked struct {
	io.Reader
	read, closed atomic.Int64
}

func track(s string) *tracked { return &tracked{Reader: strings.NewReader(s)} }

func (b *tracked) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.read.Add(int64(n))
	return n, err
}

func (b *tracked) Close() error { b.closed.Add(1); return nil }

func TestKeyHeader(t *testing.T) {
	keys := func(mode policies.Keys, method string, h http.Header) (seen []string) {
		rt := newTransport(t, policies.Config{Attempts: 2, Keys: mode}, TransportOptions{Base: fakeBase(func(r *http.Request) (*http.Response, error) {
			var wire strings.Builder
			require.NoError(t, r.Header.Write(&wire))
			require.LessOrEqual(t, strings.Count(strings.ToLower(wire.String()), "idempotency-key"), 1)
			seen = append(seen, ownKey(r.Header))
			return nil, io.EOF
		})})
		req := request(t, method, fakeURL, nil)
		req.Header = h.Clone()
		_, err := rt.RoundTrip(req) //nolint:bodyclose // There is no reply.
		assert.Equal(t, seen[len(seen)-1], callError(t, err).Key)
		assert.Equal(t, h, req.Header, "the caller's request is left alone")
		return seen
	}
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
		made := keys(policies.KeysPerCall, method, http.Header{})
		assert.NotEmpty(t, made[0])
		assert.Equal(t, []string{made[0], made[0]}, made)
		assert.NotEqual(t, made, keys(policies.KeysPerCall, method, nil))
		assert.Equal(t, []string{""}, keys(policies.KeysNone, method, nil), "no key, no retry")
		blank := http.Header{"Idempotency-Key": {" "}}
		assert.Equal(t, []string{""}, keys(policies.KeysNone, method, blank), "a blank key is none")
		assert.Regexp(t, "^[0-9a-f]{32}$", keys(policies.KeysPerCall, method, blank)[1])
	}
	each := keys(policies.KeysPerAttempt, "POST", nil)
	assert.NotEqual(t, each[0], each[1])
	for _, mode := range []policies.Keys{policies.KeysPerCall, policies.KeysPerAttempt, policies.KeysNone} {
		assert.Equal(t, []string{"", ""}, keys(mode, "GET", nil))
		assert.Equal(t, []string{`"own"`, `"own"`}, keys(mode, "POST", http.Header{"Idempotency-Key": {`"own"`}}))
		assert.Equal(t, []string{"own", "own"}, keys(mode, "POST", http.Header{"idempotency-key": {"own"}}))
	}
}

func TestEveryAttemptSendsTheSameBytes(t *testing.T) {
	const text = "0123456789"
	stream := track(text)
	for _, body := range []io.Reader{strings.NewReader(text), stream} {
		var seen []string
		rt := newTransport(t, policies.Config{Attempts: 5}, TransportOptions{MaxBody: 10, Base: fakeBase(func(r *http.Request) (*http.Response, error) {
			got, err := io.ReadAll(io.LimitReader(r.Body, []int64{4, 2, 99, 0, 99}[len(seen)]))
			require.NoError(t, err)
			seen = append(seen, string(got))
			return reply(503, http.NoBody), nil
		})})
		_, err := send(t, rt, request(t, "POST", fakeURL, body))
		require.ErrorIs(t, err, policies.ErrAttempts)
		assert.Equal(t, []string{"0123", "01", text, "", text}, seen)
	}
	assert.EqualValues(t, 1, stream.closed.Load())
}

func TestBodyPastMaxBodyIsSentWholeAndOnce(t *testing.T) {
	for _, length := range []int64{0, 11} {
		var seen []string
		c := policies.Config{Attempts: 5, Retry: policies.RetryAll, Breaker: &policies.BreakerConfig{Failures: 1}}
		rt := newTransport(t, c, TransportOptions{MaxBody: 10, Base: fakeBase(func(r *http.Request) (*http.Response, error) {
			got, err := io.ReadAll(iotest.OneByteReader(r.Body))
			seen = append(seen, string(got))
			return reply(503, track("busy")), err
		})})
		req := request(t, "POST", fakeURL, track("0123456789a"))
		req.ContentLength = length
		body, err := send(t, rt, req)
		require.ErrorIs(t, err, policies.ErrPermanent)
		assert.Equal(t, "busy", body)
		assert.Equal(t, []string{"0123456789a"}, seen)

		unsent := track("x")
		_, err = send(t, rt, request(t, "POST", fakeURL, unsent))
		require.ErrorIs(t, err, policies.ErrBreaker, "the failure still counted")
		assert.EqualValues(t, 1, unsent.closed.Load())
	}
}

func TestBytesReadByAnAbandonedAttemptReachTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, feed := io.Pipe()
		b := newBody(request(t, "POST", fakeURL, source), 4)
		abandoned, err := b.open()
		require.NoError(t, err)
		go func() {
			_, err := io.ReadAll(abandoned)
			assert.ErrorIs(t, err, errSuperseded)
		}()
		synctest.Wait()
		next, err := b.open()
		require.NoError(t, err)
		go func() {
			_, _ = io.WriteString(feed, "abcdef")
			_, _ = io.WriteString(feed, "gh")
			feed.Close()
		}()
		got, err := io.ReadAll(next)
		require.NoError(t, err)
		assert.Equal(t, "abcdefgh", string(got))
		_, err = b.open()
		assert.ErrorIs(t, err, errBodyTooLong)
	})
}

func TestBrokenBodyIsTheCallersFault(t *testing.T) {
	disk := errors.New("disk failed")
	c := policies.Config{Attempts: 5, Breaker: &policies.BreakerConfig{Failures: 2}}
	base := fakeBase(func(r *http.Request) (*http.Response, error) {
		if _, err := io.ReadAll(r.Body); err != nil {
			return nil, err
		}
		return reply(429, http.NoBody), nil
	})
	rt := newTransport(t, c, TransportOptions{Base: base})
	for range 3 {
		unreadable, unopenable := request(t, "POST", fakeURL, iotest.ErrReader(disk)), request(t, "POST", fakeURL, track("x"))
		unopenable.GetBody = func() (io.ReadCloser, error) { return nil, disk }
		for _, req := range []*http.Request{unreadable, unopenable} {
			_, err := send(t, rt, req)
			require.ErrorIs(t, err, disk)
			require.ErrorIs(t, err, policies.ErrPermanent)
		}
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	for name, tc := range map[string]struct {
		status   int
		value    string
		deadline time.Duration
		want     []time.Duration
		reason   policies.Reason
	}{
		"seconds":           {429, "7", 0, []time.Duration{0, 7 * time.Second}, policies.ReasonAttempts},
		"a date, on a 503":  {503, "Sat, 01 Jan 2000 00:00:09 GMT", 0, []time.Duration{0, 9 * time.Second}, policies.ReasonAttempts},
		"past the deadline": {503, "7", 5 * time.Second, []time.Duration{0}, policies.ReasonDeadline},
		"too long to count": {503, "9999999999", 0, []time.Duration{0}, policies.ReasonDeadline},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var sent []time.Duration
				start, c := time.Now(), policies.Config{Attempts: 2, Deadline: tc.deadline, Backoff: &policies.BackoffConfig{}}
				rt := newTransport(t, c, TransportOptions{Base: fakeBase(func(*http.Request) (*http.Response, error) {
					sent = append(sent, time.Since(start))
					return &http.Response{StatusCode: tc.status, Header: http.Header{"Retry-After": {tc.value}}}, nil
				})})
				_, err := send(t, rt, request(t, "POST", fakeURL, nil))
				assert.Equal(t, tc.want, sent)
				assert.Equal(t, tc.want[len(tc.want)-1], time.Since(start))
				assert.Equal(t, tc.reason, callError(t, err).Reason)
				if tc.reason == policies.ReasonDeadline {
					assert.ErrorContains(t, err, "status 503, retry after")
				}
			})
		})
	}
}

func TestDiscardedRepliesAreDrainedWithinBoundsAndClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck, _ := io.Pipe()
		long := strings.Repeat("x", 3*drainBytes)
		short, huge, last := track("short"), track(long), track(long)
		bodies := []io.ReadCloser{short, huge, stuck, last}
		rt := newTransport(t, policies.Config{Attempts: 4}, TransportOptions{Base: fakeBase(func(*http.Request) (*http.Response, error) {
			defer func() { bodies = bodies[1:] }()
			return reply(500, bodies[0]), nil
		})})
		start := time.Now()
		body, err := send(t, rt, request(t, "GET", fakeURL, nil))
		require.ErrorIs(t, err, policies.ErrAttempts)
		assert.Equal(t, drainTime, time.Since(start))
		assert.Len(t, body, len(long), "the last reply is the caller's, whole")
		assert.EqualValues(t, 5, short.read.Load())
		assert.EqualValues(t, drainBytes+1, huge.read.Load())
		for _, b := range []*tracked{short, huge, last} {
			assert.EqualValues(t, 1, b.closed.Load())
		}
	})
}

func TestReplyIsKeptUntilAnotherAttemptLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent *tracked
		base := fakeBase(func(*http.Request) (*http.Response, error) {
			sent = track("busy")
			return reply(503, sent), nil
		})
		c := policies.Config{
			Attempts: 2, Breaker: &policies.BreakerConfig{Failures: 1, Cooldown: time.Hour},
			Backoff: &policies.BackoffConfig{Base: 9 * time.Second, Jitter: policies.JitterNone},
		}
		body, err := send(t, newTransport(t, c, TransportOptions{Base: base}), request(t, "GET", fakeURL, nil))
		require.ErrorIs(t, err, policies.ErrBreaker)
		assert.Equal(t, "busy", body)

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		body, err = send(t, newTransport(t, c, TransportOptions{Base: base}), request(t, "GET", fakeURL, nil).WithContext(ctx))
		require.ErrorIs(t, err, context.Canceled)
		assert.Empty(t, body)
		assert.EqualValues(t, 1, sent.closed.Load())
	})
}

func TestTimeoutEndsWithTheHeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told []string
		var last context.Context
		c := policies.Config{Attempts: 3, Timeout: time.Second, Deadline: 1500 * time.Millisecond}
		rt := newTransport(t, c, TransportOptions{Base: fakeBase(func(r *http.Request) (*http.Response, error) {
			last = r.Context()
			if told = append(told, r.Header.Get(TimeoutHeader)); len(told) == 1 {
				<-last.Done()
				assert.ErrorIs(t, context.Cause(last), context.DeadlineExceeded)
				return nil, last.Err()
			}
			return reply(200, track("ok")), nil
		})})
		resp, err := rt.RoundTrip(request(t, "POST", fakeURL, nil))
		require.NoError(t, err)
		assert.Equal(t, []string{"1000", "500"}, told)
		assert.NotEmpty(t, resp.Request.Header.Get(keyHeader))
		time.Sleep(time.Hour)
		require.NoError(t, last.Err(), "the body can still be read")
		require.NoError(t, resp.Body.Close())
		assert.Error(t, last.Err(), "closing it releases the context")
	})
}

func TestTimeoutIsNotTakenForACancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := newTransport(t, policies.Config{Timeout: time.Second}, TransportOptions{Base: fakeBase(func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		})})
		_, err := send(t, rt, request(t, "GET", fakeURL, nil))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.NotErrorIs(t, err, context.Canceled)
		var netErr net.Error
		require.ErrorAs(t, err, &netErr)
		assert.True(t, netErr.Timeout())
	})
}

func TestReplyAfterTheTimeoutIsAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		late := track("ok")
		rt := newTransport(t, policies.Config{Timeout: time.Second}, TransportOptions{Base: fakeBase(func(*http.Request) (*http.Response, error) {
			time.Sleep(2 * time.Second)
			return reply(200, late), nil
		})})
		_, err := send(t, rt, request(t, "POST", fakeURL, nil))
		assert.True(t, callError(t, err).MayHaveRun)
		assert.EqualValues(t, 1, late.closed.Load())
	})
}

func TestEachHostHasABreakerInBoundedMemory(t *testing.T) {
	c := policies.Config{Breaker: &policies.BreakerConfig{Failures: 1, Cooldown: time.Hour}}
	rt := newTransport(t, c, TransportOptions{MaxHosts: 8, Base: fakeBase(func(r *http.Request) (*http.Response, error) {
		if r.URL.Path == "/fail" {
			return nil, io.EOF
		}
		return reply(200, http.NoBody), nil
	})})
	get := func(url string) error {
		_, err := send(t, rt, request(t, "GET", url, nil))
		return err
	}
	require.ErrorIs(t, get("http://down.test/fail"), io.EOF)
	for i := range 1000 {
		require.NoError(t, get("http://"+strconv.Itoa(i)+".test/"))
	}
	require.ErrorIs(t, get("http://DOWN.test:80/"), policies.ErrBreaker, "an open breaker outlasts idle closed ones")
	require.NoError(t, get("https://down.test/"))
	for i := range 100 {
		require.Error(t, get("http://"+strconv.Itoa(i)+".test/fail"))
	}
	assert.Len(t, rt.hosts.byName, 8)
	assert.Equal(t, 8, rt.hosts.byUse.Len())
}

func TestSeedFixesTheTimes(t *testing.T) {
	run := func() (sent []time.Time) {
		synctest.Test(t, func(t *testing.T) {
			rt := newTransport(t, policies.Default(), TransportOptions{Base: fakeBase(func(*http.Request) (*http.Response, error) {
				sent = append(sent, time.Now())
				return reply([]int{200, 200, 200, 503}[len(sent)%4], http.NoBody), nil
			})})
			for range 50 {
				_, _ = send(t, rt, request(t, "POST", fakeURL, nil))
			}
		})
		return sent
	}
	first := run()
	assert.Greater(t, len(first), 50)
	assert.Equal(t, first, run())
}

func TestErrOfAReplyFromElsewhere(t *testing.T) {
	require.NoError(t, Err(&http.Response{StatusCode: http.StatusNotModified}))
	assert.Equal(t, &policies.Failure{Status: 503, RetryAfter: 2 * time.Second},
		Err(&http.Response{StatusCode: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"2"}}}))
}
