package httppolicy

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/policies"
)

// The tests of this file use net/http itself, over loopback.

// droppingServer answers /warm, and drops the connection of any other request
// that it has read. It returns a transport with ten idle connections to it.
func droppingServer(t *testing.T, start func(http.Handler) *httptest.Server) (*httptest.Server, *http.Transport, *atomic.Int64) {
	var arrived atomic.Int64
	var warm sync.WaitGroup
	warm.Add(10)
	s := start(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/warm" {
			warm.Done()
			warm.Wait()
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		arrived.Add(1)
		panic(http.ErrAbortHandler)
	}))
	t.Cleanup(s.Close)
	base := s.Client().Transport.(*http.Transport)
	base.MaxIdleConnsPerHost = 10
	var wg sync.WaitGroup
	for range 10 {
		wg.Go(func() {
			_, err := send(t, base, request(t, "GET", s.URL+"/warm", nil))
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	return s, base, &arrived
}

func TestNetHTTPCannotResendUnpaid(t *testing.T) {
	check := func(t *testing.T, start func(http.Handler) *httptest.Server, method, body string) {
		arrivals := func(wrap func(http.RoundTripper) http.RoundTripper) (int64, error) {
			s, base, arrived := droppingServer(t, start)
			req := request(t, method, s.URL, strings.NewReader(body))
			req.Header.Set(keyHeader, "k")
			_, err := send(t, wrap(base), req)
			s.Close() // waits for any request that is still being read
			return arrived.Load(), err
		}
		plain, _ := arrivals(func(base http.RoundTripper) http.RoundTripper { return base })
		require.Greater(t, plain, int64(3), "net/http no longer resends, so this test shows nothing")
		guarded, err := arrivals(func(base http.RoundTripper) http.RoundTripper {
			return newTransport(t, policies.Config{Attempts: 3}, TransportOptions{Base: base})
		})
		assert.EqualValues(t, 3, guarded)
		require.ErrorIs(t, err, policies.ErrAttempts)
		require.NotErrorIs(t, err, context.Canceled)
		assert.True(t, callError(t, err).MayHaveRun)
	}
	for _, method := range []string{"GET", "HEAD", "OPTIONS", "TRACE", "POST", "PUT", "PATCH", "DELETE"} {
		for _, body := range []string{"", "order"} {
			t.Run(method+" "+body, func(t *testing.T) { check(t, httptest.NewServer, method, body) })
		}
	}
	t.Run("TLS", func(t *testing.T) { check(t, httptest.NewTLSServer, "POST", "") })
}

// refuseStreams speaks just enough HTTP/2 (RFC 9113) to refuse the first stream and answer the rest with 204.
func refuseStreams(conn net.Conn, streams *atomic.Int64) {
	const headers, reset, settings = 1, 3, 4
	defer conn.Close()
	write := func(kind, flags byte, stream []byte, payload ...byte) {
		_, _ = conn.Write(append(append([]byte{0, 0, byte(len(payload)), kind, flags}, stream...), payload...))
	}
	in := bufio.NewReader(conn)
	_, _ = in.Discard(len("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"))
	write(settings, 0, make([]byte, 4))
	for head := make([]byte, 9); ; {
		if _, err := io.ReadFull(in, head); err != nil {
			return
		}
		_, _ = in.Discard(int(binary.BigEndian.Uint32(head) >> 8))
		switch {
		case head[3] != headers:
		case streams.Add(1) == 1:
			write(reset, 0, head[5:], 0, 0, 0, 7) // REFUSED_STREAM
		default:
			write(headers, 0x5, head[5:], 0x89) // the stream's end, and ":status: 204"
		}
	}
}

func TestHTTP2CannotResendUnpaid(t *testing.T) {
	for attempts, wantErr := range []error{nil, errNoReply, nil} { // 0 stands for net/http alone
		l, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer l.Close()
		var streams atomic.Int64
		go func() {
			if conn, err := l.Accept(); err == nil { // just one: the shared connection must survive
				l.Close()
				refuseStreams(conn, &streams)
			}
		}()
		// net/http pools a new connection only after first lending it, so a quick second request could dial again.
		base := &http.Transport{Protocols: new(http.Protocols), MaxConnsPerHost: 1}
		base.Protocols.SetUnencryptedHTTP2(true)
		defer base.CloseIdleConnections()
		var rt http.RoundTripper = base
		if attempts > 0 {
			rt = newTransport(t, policies.Config{Attempts: attempts}, TransportOptions{Base: base})
		}
		_, err = send(t, rt, request(t, "POST", "http://"+l.Addr().String(), nil))
		require.ErrorIs(t, err, wantErr)
		// A further request is read after any that slipped out.
		_, err = send(t, base, request(t, "GET", "http://"+l.Addr().String(), nil))
		require.NoError(t, err)
		assert.EqualValues(t, []int{2, 1, 2}[attempts]+1, streams.Load())
	}
}

func TestFramingIsUnchanged(t *testing.T) {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%v %v %x", r.Header["Content-Length"], r.TransferEncoding, body)
	}))
	defer s.Close()
	rt := newTransport(t, policies.Default(), TransportOptions{Base: s.Client().Transport})
	for _, method := range []string{"GET", "POST", "DELETE"} {
		for _, body := range []func() io.Reader{
			func() io.Reader { return nil }, func() io.Reader { return strings.NewReader("x") },
			func() io.Reader { return track("") }, func() io.Reader { return track("x") },
		} {
			want, err := send(t, s.Client().Transport, request(t, method, s.URL, body()))
			require.NoError(t, err)
			got, err := send(t, rt, request(t, method, s.URL, body()))
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
	}
}

func TestPostWithoutAKeyIsRetriedOnlyIfItNeverLeft(t *testing.T) {
	s, base, arrived := droppingServer(t, httptest.NewServer)
	c := policies.Config{Attempts: 3, Keys: policies.KeysNone}
	_, err := send(t, newTransport(t, c, TransportOptions{Base: base}), request(t, "POST", s.URL, strings.NewReader("order")))
	require.ErrorIs(t, err, policies.ErrPermanent)
	assert.True(t, callError(t, err).MayHaveRun)
	assert.EqualValues(t, 1, arrived.Load())

	for _, base := range []http.RoundTripper{
		&http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, io.EOF }},
		fakeBase(func(*http.Request) (*http.Response, error) { return nil, &net.OpError{Op: "dial", Err: io.EOF} }),
	} {
		_, err = send(t, newTransport(t, c, TransportOptions{Base: base}), request(t, "POST", s.URL, track("order")))
		assert.Equal(t, 3, callError(t, err).Attempts)
		assert.False(t, callError(t, err).MayHaveRun)
	}
}

func TestMalformedRequestIsNotTheHostsFault(t *testing.T) {
	spoilers := map[string]func(*http.Request){
		"header value": func(r *http.Request) { r.Header.Set("Name", "two\nlines") },
		"header name":  func(r *http.Request) { r.Header.Set("two words", "x") },
		"trailer":      func(r *http.Request) { r.Trailer = http.Header{"Name": {"two\nlines"}} },
		"trailer name": func(r *http.Request) { r.ContentLength, r.Trailer = -1, http.Header{"Content-Length": {"1"}} },
		"query":        func(r *http.Request) { r.URL.RawQuery = "name=two\nlines" },
		"long body":    func(r *http.Request) { r.ContentLength-- },
	}
	for _, http2 := range []bool{false, true} {
		s := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
		s.EnableHTTP2 = http2
		s.StartTLS()
		defer s.Close()
		bare := s.Client().Transport
		for _, base := range []http.RoundTripper{bare, struct{ http.RoundTripper }{bare}} {
			for name, spoil := range spoilers {
				rt := newTransport(t, policies.Config{Attempts: 3, Breaker: &policies.BreakerConfig{Failures: 1}}, TransportOptions{Base: base})
				req := request(t, "POST", s.URL, strings.NewReader("order"))
				spoil(req)
				_, err := send(t, rt, req)
				require.ErrorIs(t, err, policies.ErrPermanent, "%s, HTTP/2 %v, %T", name, http2, base)
				_, err = send(t, rt, request(t, "GET", s.URL, nil))
				require.NoError(t, err)
			}
		}
	}
}

func TestRetriesReuseTheConnection(t *testing.T) {
	var mu sync.Mutex
	peers := map[string]int{}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		peers[r.RemoteAddr]++
		http.Error(w, "busy", http.StatusServiceUnavailable)
	}))
	defer s.Close()
	client := &http.Client{Transport: newTransport(t, policies.Config{Attempts: 20}, TransportOptions{Base: s.Client().Transport})}
	_, err := send(t, client.Transport, request(t, "GET", s.URL, nil))
	require.ErrorIs(t, err, policies.ErrAttempts)
	mu.Lock()
	before := len(peers)
	mu.Unlock()
	assert.Less(t, before, 5, "a stalled machine may cost a connection, but not one for each attempt")

	client.CloseIdleConnections()
	_, _ = send(t, client.Transport, request(t, "GET", s.URL, nil))
	assert.Greater(t, len(peers), before)
}

func TestBodyStreamsAfterTheAttemptHasEnded(t *testing.T) {
	for _, h2 := range []bool{false, true} {
		returned := make(chan struct{})
		s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-returned
			fmt.Fprint(w, r.ProtoMajor == 2)
		}))
		s.EnableHTTP2 = h2
		s.StartTLS()
		defer s.Close()
		resp, err := newTransport(t, policies.Default(), TransportOptions{Base: s.Client().Transport}).RoundTrip(request(t, "GET", s.URL, nil))
		close(returned)
		require.NoError(t, err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint(h2), string(body))
	}
}

func TestBaseMayMakeRequestsOfItsOwn(t *testing.T) {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Method) }))
	defer s.Close()
	rt := newTransport(t, policies.Config{}, TransportOptions{Base: fakeBase(func(r *http.Request) (*http.Response, error) {
		if _, err := send(t, s.Client().Transport, request(t, "GET", s.URL+"/token", nil).WithContext(r.Context())); err != nil {
			return nil, err
		}
		return s.Client().Transport.RoundTrip(r)
	})})
	body, err := send(t, rt, request(t, "POST", s.URL, nil))
	require.NoError(t, err)
	assert.Equal(t, "POST", body)
}

func TestUpgradedConnectionStaysWritable(t *testing.T) {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, in, err := http.NewResponseController(w).Hijack()
		if assert.NoError(t, err) {
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
			_, _ = io.CopyN(conn, in, 4)
		}
	}))
	defer s.Close()
	req := request(t, "GET", s.URL, nil)
	req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	resp, err := newTransport(t, policies.Default(), TransportOptions{Base: s.Client().Transport}).RoundTrip(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	fmt.Fprint(resp.Body.(io.Writer), "ping")
	echo, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	assert.Equal(t, "ping", string(echo))
}
