package httppolicy

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
)

// A body gives each attempt the request's bytes from their start.
type body interface {
	open() (io.ReadCloser, error)
	// repeatable reports whether open can be called again.
	repeatable() bool
	// failed reports whether the caller's reader has returned an error.
	failed() bool
	// release says that open will not be called again.
	release()
}

func newBody(req *http.Request, limit int64) body {
	if req.Body == nil || req.Body == http.NoBody {
		return &reopened{first: req.Body, again: func() (io.ReadCloser, error) { return req.Body, nil }}
	}
	if req.GetBody != nil {
		return &reopened{first: req.Body, again: req.GetBody}
	}
	if req.ContentLength > limit {
		limit = -1
	}
	return &recorded{source: req.Body, limit: limit, users: 1, turn: make(chan struct{}, 1)}
}

// reopened is a body that the request can make afresh.
type reopened struct {
	first io.ReadCloser // nil once it has been handed on
	again func() (io.ReadCloser, error)
}

func (b *reopened) open() (io.ReadCloser, error) {
	if first := b.first; first != nil {
		b.first = nil
		return first, nil
	}
	r, err := b.again()
	if err != nil {
		return nil, fmt.Errorf("getting the request body again: %w", err)
	}
	return r, nil
}

func (*reopened) repeatable() bool { return true }
func (*reopened) failed() bool     { return false }

func (b *reopened) release() {
	if b.first != nil {
		_ = b.first.Close() // it was never read
	}
}

var (
	errBodyTooLong = errors.New("the request body is longer than MaxBody and has no GetBody, so it cannot be sent again")
	errSuperseded  = errors.New("a later attempt has the request body")
)

// recorded is a body that is remembered as it is sent, so that a stream need not
// end before its request starts. An earlier attempt may still be reading it.
type recorded struct {
	source io.ReadCloser
	limit  int64
	turn   chan struct{} // held while reading, which may block

	mu      sync.Mutex
	kept    []byte // all that was read, until that passes limit
	read    int64
	err     error // the source's, io.EOF included
	current *replay
	users   int // the call, and each open replay
}

func (b *recorded) open() (io.ReadCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.read > int64(len(b.kept)) {
		return nil, errBodyTooLong
	}
	b.users++
	b.current = &replay{body: b}
	return b.current, nil
}

func (b *recorded) repeatable() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.read <= b.limit
}

func (b *recorded) failed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err != nil && !errors.Is(b.err, io.EOF)
}

func (b *recorded) release() {
	b.mu.Lock()
	b.users--
	last := b.users == 0
	b.mu.Unlock()
	if last {
		_ = b.source.Close() // all that was wanted has been read
	}
}

// A replay is one attempt's pass over a recorded body.
type replay struct {
	body   *recorded
	offset int64
	closed sync.Once
}

func (r *replay) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	b := r.body
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	if n, err := r.recall(p); n > 0 || err != nil {
		return n, err
	}
	n, err := b.source.Read(p)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.read += int64(n)
	r.offset, b.err = b.read, err
	if b.read <= b.limit || b.current != r { // a later attempt is owed these bytes
		b.kept = append(b.kept, p[:n]...)
	} else {
		b.kept = nil
	}
	return n, err
}

// recall returns 0 and nil if the next bytes have yet to come from the source.
func (r *replay) recall(p []byte) (int, error) {
	b := r.body
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.current != r:
		return 0, errSuperseded
	case r.offset == b.read:
		return 0, b.err
	}
	n := copy(p, b.kept[r.offset:])
	r.offset += int64(n)
	return n, nil
}

func (r *replay) Close() error {
	r.closed.Do(r.body.release)
	return nil
}
