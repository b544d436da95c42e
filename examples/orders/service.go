package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/policies/httppolicy"
	"github.com/retrysim/retrysim/policies/idempotency"
)

// newService returns the order service as it would run in production.
func newService(ctx context.Context, db *sql.DB) (http.Handler, error) {
	if _, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, item TEXT NOT NULL)"); err != nil {
		return nil, err
	}
	store, err := idempotency.Open(ctx, db, idempotency.SQLite, idempotency.Options{TTL: 24 * time.Hour})
	if err != nil {
		return nil, err
	}
	limiter, err := policies.NewKeyedLimiter(policies.LimiterConfig{Rate: 100, Burst: 200}, policies.KeyedLimiterOptions{})
	if err != nil {
		return nil, err
	}
	options := idempotency.HandlerOptions{Caller: account}
	mux := http.NewServeMux()
	mux.Handle("POST /orders", store.Handler(http.HandlerFunc(placeOrder), options))
	mux.Handle("GET /calls", store.LookupHandler(options))
	return httppolicy.Limit(limiter, account)(httppolicy.Deadline(mux)), nil
}

// account takes the client at its word. A real service authenticates it.
func account(r *http.Request) string { return r.Header.Get("Account") }

func placeOrder(w http.ResponseWriter, r *http.Request) {
	item, err := io.ReadAll(r.Body)
	if err != nil || len(item) == 0 {
		http.Error(w, "the body must name an item", http.StatusBadRequest)
		return
	}
	var id int
	row := idempotency.Tx(r).QueryRowContext(r.Context(), "INSERT INTO orders (item) VALUES ($1) RETURNING id", string(item))
	if err := row.Scan(&id); err != nil {
		http.Error(w, "the order was not saved", http.StatusInternalServerError)
		return
	}
	w.WriteHeader(http.StatusCreated)
	_, _ = fmt.Fprintf(w, "order %d", id)
}
