package idempotency_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	_ "modernc.org/sqlite"

	"github.com/retrysim/retrysim/policies/idempotency"
)

func openOrders() *sql.DB {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(1) // each connection to :memory: is a database of its own
	if _, err := db.Exec("CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT)"); err != nil {
		log.Fatal(err)
	}
	return db
}

func ExampleStore_Do() {
	ctx := context.Background()
	store, err := idempotency.Open(ctx, openOrders(), idempotency.SQLite, idempotency.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		request := idempotency.Request{Caller: "team-a", Key: "cart-17", Payload: []byte("book")}
		result, err := store.Do(ctx, request, func(ctx context.Context, tx *sql.Tx) (id []byte, err error) {
			err = tx.QueryRowContext(ctx, "INSERT INTO orders (item) VALUES ('book') RETURNING id").Scan(&id)
			return id, err
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("order %s, replayed: %v\n", result.Value, result.Replayed)
	}
	// Output:
	// order 1, replayed: false
	// order 1, replayed: true
}

func ExampleStore_Handler() {
	ctx, db := context.Background(), openOrders()
	account := func(*http.Request) string { return "team-a" }

	store, err := idempotency.Open(ctx, db, idempotency.SQLite, idempotency.Options{TTL: 24 * time.Hour})
	if err != nil {
		log.Fatal(err)
	}
	placeOrder := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var id int
		row := idempotency.Tx(r).QueryRowContext(r.Context(), "INSERT INTO orders (item) VALUES ($1) RETURNING id", r.FormValue("item"))
		if err := row.Scan(&id); err != nil {
			http.Error(w, "try again", http.StatusInternalServerError)
			return
		}
		_, _ = fmt.Fprintln(w, "order", id)
	})
	options := idempotency.HandlerOptions{Caller: account}
	mux := http.NewServeMux()
	mux.Handle("POST /orders", store.Handler(placeOrder, options))
	mux.Handle("GET /calls", store.LookupHandler(options))

	for _, item := range []string{"book", "book", "lamp"} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/orders?item="+item, nil)
		r.Header.Set("Idempotency-Key", "cart-17")
		mux.ServeHTTP(w, r)
		fmt.Print(w.Code, " ", w.Body)
	}
	// Output:
	// 200 order 1
	// 200 order 1
	// 422 idempotency: the key was used with another payload
}
