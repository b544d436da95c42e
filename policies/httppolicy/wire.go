package httppolicy

import (
	"context"
	"errors"
	"net"
	"net/http/httptrace"
	"sync"
)

var errNoReply = errors.New("the connection or stream ended before any reply")

// A wire watches one attempt inside net/http, to learn whether it left and to
// keep it from leaving twice.
//
// net/http resends a request, past any budget, when a reused HTTP/1 connection
// dies before the first byte of a reply or an HTTP/2 stream is refused. Clearing
// GetBody stops that only if there is a body. Inventing an empty one would change
// what is sent, so the resend is caught as it looks for a connection.
type wire struct {
	cancel context.CancelCauseFunc

	mu         sync.Mutex
	conn       net.Conn
	unanswered bool // a base may make requests in turn, say for a token: those get answers
	facts
}

type facts struct{ askedForConn, gotConn, stoppedResend bool }

func (w *wire) watch(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:              w.getConn,
		GotConn:              w.useConn,
		WroteHeaderField:     w.wroteField,
		GotFirstResponseByte: w.answered,
	})
}

func (w *wire) getConn(string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.askedForConn = true
	w.stopResend()
}

func (w *wire) useConn(info httptrace.GotConnInfo) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gotConn, w.conn = true, info.Conn
	w.stopResend()
}

func (w *wire) stopResend() {
	if w.unanswered {
		w.stoppedResend = true
		w.cancel(errNoReply)
	}
}

// wroteField is called while the header is still in a buffer. HTTP/2 has looked
// at the context by then, but HTTP/1 writes regardless, so its connection is
// closed first. Only HTTP/1, whose connections are not shared, writes "Host".
func (w *wire) wroteField(name string, _ []string) {
	w.mu.Lock()
	w.unanswered = true
	conn, stopped := w.conn, w.stoppedResend
	w.mu.Unlock()
	if stopped && name == "Host" && conn != nil {
		_ = conn.Close() // the write that follows reports it
	}
}

func (w *wire) answered() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unanswered = false
}

func (w *wire) seen() facts {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.facts
}

// notSent goes by the error alone for a base that is not built on net/http.
func (f facts) notSent(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return !f.gotConn && (f.askedForConn || ok && op.Op == "dial")
}
