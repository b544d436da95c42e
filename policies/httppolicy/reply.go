package httppolicy

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/benbjohnson/clock"
)

// A failed reply is read to its end, so that its connection can be reused, unless
// that takes more bytes or time than a new connection is worth.
const (
	drainBytes = 64 << 10
	drainTime  = 100 * time.Millisecond
)

// realClock times the network, which a mock clock does not stop.
var realClock = clock.New()

// holdContext returns body, made to release its request's context when closed.
func holdContext(body io.ReadCloser, cancel context.CancelCauseFunc) io.ReadCloser {
	if body == nil {
		body = http.NoBody
	}
	held := &heldBody{body, cancel}
	if w, ok := body.(io.Writer); ok { // after 101 Switching Protocols
		return struct {
			io.ReadCloser
			io.Writer
		}{held, w}
	}
	return held
}

type heldBody struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (b *heldBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// drain reads a failed reply ahead into memory. The body it returns still gives
// every byte, since the reply is the caller's if no other attempt follows.
func drain(ctx context.Context, body io.ReadCloser, cancel context.CancelCauseFunc) io.ReadCloser {
	b := &drainedBody{rest: body, cancel: cancel, ready: make(chan struct{})}
	go func() {
		defer close(b.ready)
		_, b.err = io.CopyN(&b.ahead, body, drainBytes+1)
	}()
	timer := realClock.Timer(drainTime)
	defer timer.Stop()
	select {
	case <-b.ready:
	case <-timer.C:
	case <-ctx.Done():
	}
	return b
}

type drainedBody struct {
	rest   io.ReadCloser
	cancel context.CancelCauseFunc
	ready  chan struct{} // closed once ahead and err are set
	ahead  bytes.Buffer
	err    error
}

func (b *drainedBody) Read(p []byte) (int, error) {
	<-b.ready
	switch {
	case b.ahead.Len() > 0:
		return b.ahead.Read(p)
	case b.err != nil:
		return 0, b.err
	}
	return b.rest.Read(p)
}

func (b *drainedBody) Close() error {
	b.cancel(nil) // first, to end a read that is stuck
	return b.rest.Close()
}
