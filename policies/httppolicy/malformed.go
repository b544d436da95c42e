package httppolicy

import (
	"net/http"
	"slices"
	"strings"
)

// refusals are the words in which net/http refuses to send a request. It has no error values for them.
var refusals = []string{
	"net/http: invalid header", "net/http: invalid trailer", "net/http: invalid method", "invalid Trailer key",
	"unsupported protocol scheme", "no Host in request URL", "invalid Host header", "invalid request :path",
	"invalid HTTP header", "invalid HTTP trailer", " request header: ",
	" with Body length ", " with nil Body", "request body larger than specified content length",
}

// malformed reports whether req itself is the cause of err, whatever base it went through.
func malformed(req *http.Request, err error) bool {
	// HTTP/2 sends such a URL, for the server to refuse.
	if strings.ContainsFunc(req.URL.RequestURI(), func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return true
	}
	return slices.ContainsFunc(refusals, func(words string) bool { return strings.Contains(err.Error(), words) })
}
