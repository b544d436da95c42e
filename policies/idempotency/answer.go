package idempotency

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// An answer is a whole HTTP response, held back from the client.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// final reports whether the answer settles the call. The rest invite a retry,
// which would be pointless if it met the same answer.
func (a answer) final() bool {
	switch a.status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	}
	return a.status < http.StatusInternalServerError
}

// listHeaders are added to, not replaced: outer middleware may have set values of its own.
var listHeaders = []string{"Set-Cookie", "Vary", "Link", "Server-Timing", "Access-Control-Expose-Headers"}

func (a answer) send(w http.ResponseWriter) {
	for name, values := range a.header {
		if slices.Contains(listHeaders, name) {
			values = slices.Concat(w.Header()[name], values)
		}
		w.Header()[name] = values
	}
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body)
}

// encode gives the stored form: an HTTP/1.1 response.
func (a answer) encode() ([]byte, error) {
	var b bytes.Buffer
	r := http.Response{
		ProtoMajor: 1, ProtoMinor: 1, StatusCode: a.status, Header: a.header,
		ContentLength: int64(len(a.body)), Body: io.NopCloser(bytes.NewReader(a.body)),
	}
	err := r.Write(&b)
	return b.Bytes(), err
}

func decodeAnswer(stored []byte) (answer, error) {
	r, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(stored)), nil)
	if err != nil {
		return answer{}, fmt.Errorf("idempotency: the result is not a valid HTTP answer: %w", err)
	}
	defer func() { _ = r.Body.Close() }()
	body, err := io.ReadAll(r.Body)
	return answer{status: r.StatusCode, header: r.Header, body: body}, err
}

// recorder has no Flush, Hijack or Unwrap, so nothing gets out before the commit.
type recorder struct {
	answer
	pending http.Header
	limit   int64
	err     error
}

func (r *recorder) Header() http.Header { return r.pending }

func (r *recorder) WriteHeader(status int) {
	if r.status == 0 && status >= http.StatusOK {
		r.status, r.header = status, r.pending.Clone()
	}
}

func (r *recorder) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	if r.status == http.StatusNoContent || r.status == http.StatusNotModified {
		return 0, http.ErrBodyNotAllowed
	}
	if int64(len(r.body)+len(p)) > r.limit {
		r.err = fmt.Errorf("idempotency: the answer is longer than MaxAnswer, %d bytes", r.limit)
	}
	if r.err != nil {
		return 0, r.err
	}
	r.body = append(r.body, p...)
	return len(p), nil
}
