package httppolicy

import (
	"context"
	"net/http"
	"time"

	"github.com/retrysim/retrysim/policies"
)

// Limit returns middleware that takes a token from l for each request, under the
// API key that key finds in it. Without one it answers 429, with Retry-After in
// whole seconds, rounded up. Authenticate first: each new key gets a new bucket.
func Limit(l *policies.KeyedLimiter, key func(*http.Request) string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if ok, wait := l.Take(key(r)); !ok {
				w.Header().Set("Retry-After", formatCount(wait, time.Second))
				http.Error(w, "too many requests for this API key", http.StatusTooManyRequests)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

// Deadline is middleware that ends a request's context when its [TimeoutHeader]
// says the sender stops waiting. A [Transport] given that context passes on what
// is left. It answers 504 if no time is left, and 400 if the header is malformed.
func Deadline(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		value := r.Header.Get(TimeoutHeader)
		left, ok := parseCount(value, time.Millisecond)
		switch {
		case value == "" || left == forever:
			next.ServeHTTP(w, r)
		case !ok:
			http.Error(w, TimeoutHeader+" must be a whole number of milliseconds", http.StatusBadRequest)
		case left == 0:
			http.Error(w, "the request's deadline has passed", http.StatusGatewayTimeout)
		default:
			ctx, cancel := context.WithTimeout(r.Context(), left)
			defer cancel()
			next.ServeHTTP(w, r.WithContext(ctx))
		}
	})
}
