// Package httppolicy puts policies to work over HTTP: a RoundTripper for
// clients, and rate limit and deadline middleware for servers.
package httppolicy

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/retrysim/retrysim/policies"
)

// TransportOptions are all optional.
type TransportOptions struct {
	// Base sends each attempt. The default is http.DefaultTransport. It must not retry:
	// the budget would not pay for that, and MayHaveRun would not know of it.
	Base http.RoundTripper
	// MaxHosts is the most breakers kept. If it is not positive, it is 1,024.
	MaxHosts int
	// MaxBody is the most bytes remembered of a request body that has no GetBody.
	// A longer one is sent whole, but not retried. If it is not positive, it is 1 MiB.
	MaxBody int64
}

// A Transport is an http.RoundTripper that makes each request a call under a
// policy, with one budget for all hosts and a breaker for each. It is safe for
// concurrent use.
//
// A request other than GET, HEAD, OPTIONS or TRACE gets an Idempotency-Key
// unless it has one, or the policy has KeysNone. The policy's timeout and deadline
// run until the reply's header arrives; only the request's context limits the
// reading of its body. Leave http.Client.Timeout unset: when it passes, the
// client may replace the [*policies.Error], key and all, with its text.
type Transport struct {
	base    http.RoundTripper
	clock   policies.Clock
	maxBody int64
	hosts   *hosts
}

// NewTransport returns a Transport that follows p. Its breakers are its own:
// p's hooks report them by host and port, and p's State does not.
func NewTransport(p *policies.Policy, o TransportOptions) *Transport {
	if o.Base == nil {
		o.Base = http.DefaultTransport
	}
	return &Transport{
		base: o.Base, clock: p.Clock(), maxBody: cmp.Or(max(o.MaxBody, 0), 1<<20),
		hosts: newHosts(p, cmp.Or(max(o.MaxHosts, 0), 1024)),
	}
}

// RoundTrip returns the reply to the call's last attempt, whatever its status;
// [Err] says why a failed one was not retried. If there is no such reply, or the
// request's context has ended, the error is a [*policies.Error].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	c := call{transport: t, req: req, body: newBody(req, t.maxBody)}
	defer c.body.release()
	defer c.discard()
	if req.URL == nil {
		return nil, errors.New("httppolicy: the request has no URL")
	}
	o := policies.DoOptions{Key: ownKey(req.Header), Idempotent: onlyReads(req.Method)}
	c.addsKey = o.Key == ""
	earlier := findEarlierWrite(req)
	if c.addsKey && !o.Idempotent {
		o.Key = earlier.key // after a 307 or 308 it is the same write
	}
	err := earlier.amend(t.hosts.policy(req.URL).DoWith(req.Context(), o, c.attempt))
	if err != nil && (c.reply == nil || req.Context().Err() != nil) {
		return nil, err
	}
	reply := c.reply
	c.reply = nil
	if err != nil {
		reply.Request = reply.Request.WithContext(context.WithValue(req.Context(), errKey{}, err))
	}
	return reply, nil
}

// CloseIdleConnections passes http.Client.CloseIdleConnections on to the base.
func (t *Transport) CloseIdleConnections() {
	if base, ok := t.base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

type errKey struct{}

// Err returns nil for a status below 400. Otherwise it returns the
// [*policies.Error] that says why a Transport's call ended with this reply, or a
// [*policies.Failure] if the reply came some other way. It leaves the body alone.
func Err(resp *http.Response) error {
	if resp.StatusCode < http.StatusBadRequest {
		return nil
	}
	if resp.Request != nil {
		if err, ok := resp.Request.Context().Value(errKey{}).(error); ok {
			return err
		}
	}
	return &policies.Failure{Status: resp.StatusCode, RetryAfter: retryAfter(resp.Header, realClock.Now())}
}

// ownKey also finds a key that was put in the map under another spelling.
// A blank one is no key: net/http would send it empty.
func ownKey(h http.Header) string {
	if key := strings.TrimSpace(h.Get(keyHeader)); key != "" {
		return key
	}
	for name, values := range h {
		if len(values) > 0 && strings.EqualFold(name, keyHeader) {
			return strings.TrimSpace(values[0])
		}
	}
	return ""
}

func onlyReads(method string) bool {
	switch method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return true
	}
	return false
}

// A call is one RoundTrip.
type call struct {
	transport *Transport
	req       *http.Request
	body      body
	addsKey   bool
	reply     *http.Response // of the latest attempt, kept in case no other follows
}

func (c *call) discard() {
	if c.reply != nil {
		_ = c.reply.Body.Close() // nobody wants this reply
		c.reply = nil
	}
}

func (c *call) attempt(limited context.Context, a policies.Attempt) error {
	c.discard()
	body, err := c.body.open()
	if err != nil {
		return policies.Permanent(&policies.Failure{NotSent: true, Err: err})
	}
	// The reply's body outlives the attempt, so the request gets a context of its
	// own, which the attempt's limit can end only until the header is here.
	ctx, cancel := context.WithCancelCause(c.req.Context())
	unlink := context.AfterFunc(limited, func() { cancel(context.Cause(limited)) })
	defer unlink()
	w := &wire{cancel: cancel}
	out := c.req.WithContext(w.watch(ctx))
	out.Body, out.GetBody, out.Header = body, nil, c.header(a)

	resp, err := c.transport.base.RoundTrip(out) //nolint:bodyclose // The caller gets it, or discard closes it.
	if err != nil {
		cancel(err)
		return c.failure(limited, w, err)
	}
	resp.Request = out
	resp.Body = holdContext(resp.Body, cancel)
	c.reply = resp
	inTime := unlink()
	switch {
	case resp.StatusCode >= http.StatusBadRequest:
		wait := retryAfter(resp.Header, c.transport.clock.Now())
		resp.Body = drain(limited, resp.Body, cancel)
		return &policies.Failure{Status: resp.StatusCode, RetryAfter: wait, Final: !c.body.repeatable()}
	case !inTime: // its body is being cut off
		c.discard()
		return &policies.Failure{Err: context.Cause(limited), Final: !c.body.repeatable()}
	}
	return nil
}

func (c *call) header(a policies.Attempt) http.Header {
	h := c.req.Header.Clone()
	if h == nil {
		h = http.Header{}
	}
	if key := a.Key(); c.addsKey && key != "" {
		h.Set(keyHeader, key)
	}
	if a.Limit != 0 {
		h.Set(TimeoutHeader, formatCount(a.Limit, time.Millisecond))
	}
	return h
}

// failure classifies an attempt that got no reply.
func (c *call) failure(limited context.Context, w *wire, err error) error {
	seen := w.seen()
	if seen.stoppedResend {
		err = errNoReply
	} else if limited.Err() != nil && errors.Is(err, context.Canceled) {
		err = context.Cause(limited) // the base saw a timeout as a cancellation
	}
	f := &policies.Failure{Err: err, NotSent: seen.notSent(err), Final: !c.body.repeatable()}
	_, traced := c.transport.base.(*http.Transport)
	refused := traced && !seen.askedForConn && !seen.gotConn
	if limited.Err() == nil && c.req.Context().Err() == nil && (refused || malformed(c.req, err) || c.body.failed()) {
		return policies.Permanent(f) // the caller's fault, not the host's
	}
	return f
}
