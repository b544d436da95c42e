package guide

import (
	"context"
	"net/http"
)

// Orders is the service's database.
type Orders interface {
	// InsertOnce makes an order, unless there is one with that key.
	InsertOnce(ctx context.Context, key string) error
}

// NewHandler returns the order service.
func NewHandler(orders Orders) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /orders", func(w http.ResponseWriter, r *http.Request) {
		if err := orders.InsertOnce(r.Context(), r.Header.Get("Idempotency-Key")); err != nil {
			http.Error(w, "the order may not have been saved", http.StatusInternalServerError)
		}
	})
	return mux
}
