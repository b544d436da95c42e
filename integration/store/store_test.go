package store_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/policies/idempotency"
)

var book = idempotency.Request{Caller: "team-a", Key: "k", Payload: []byte("book")}

func TestKeyLifetime(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d database) {
		ctx, now := t.Context(), clock.NewMock()
		s := d.open(t, idempotency.Options{TTL: time.Hour, Clock: now})
		first, err := s.Do(ctx, book, placeOrder("book"))
		require.NoError(t, err)
		for range 2 {
			_, err = s.Do(ctx, idempotency.Request{Caller: "\x00\xff", Key: "k"}, func(context.Context, *sql.Tx) ([]byte, error) { return nil, nil })
			require.NoError(t, err)
		}

		now.Add(time.Hour - time.Microsecond)
		lamp := idempotency.Request{Caller: "team-a", Key: "k", Payload: []byte("lamp")}
		_, err = s.Do(ctx, lamp, placeOrder("lamp"))
		require.ErrorIs(t, err, idempotency.ErrMismatch)
		found, err := s.Lookup(ctx, "team-a", "k")
		require.NoError(t, err)
		assert.Equal(t, first.Value, found.Value)

		now.Add(time.Microsecond)
		_, err = s.Lookup(ctx, "team-a", "k")
		require.ErrorIs(t, err, idempotency.ErrNotFound)
		second, err := s.Do(ctx, lamp, placeOrder("lamp"))
		require.NoError(t, err)
		expired, err := s.Expire(ctx)
		require.NoError(t, err)
		assert.EqualValues(t, 1, expired)
		assert.Equal(t, map[string][]string{"book": {string(first.Value)}, "lamp": {string(second.Value)}}, d.orders(t))
	})
}

func TestDuplicateTakesOverFromAFailure(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d database) {
		a, b := d.open(t, idempotency.Options{}), d.open(t, idempotency.Options{})
		hasty := d.open(t, idempotency.Options{Wait: 100 * time.Millisecond})
		failure := errors.New("out of stock")
		var wg sync.WaitGroup
		var taken idempotency.Result
		_, err := a.Do(t.Context(), book, func(ctx context.Context, tx *sql.Tx) ([]byte, error) {
			wg.Go(func() {
				var err error
				taken, err = b.Do(t.Context(), book, placeOrder("book"))
				assert.NoError(t, err)
			})
			_, err := hasty.Do(ctx, book, placeOrder("book"))
			require.ErrorIs(t, err, idempotency.ErrBusy)
			_, err = placeOrder("book")(ctx, tx)
			return nil, errors.Join(err, failure)
		})
		require.ErrorIs(t, err, failure)
		wg.Wait()
		assert.False(t, taken.Replayed)
		assert.Equal(t, map[string][]string{"book": {string(taken.Value)}}, d.orders(t))
	})
}

func TestRefusalAfterAFailedStatementIsStored(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d database) {
		runs := 0
		h := d.open(t, idempotency.Options{}).Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			runs++
			_, err := placeOrder("book")(r.Context(), idempotency.Tx(r))
			assert.NoError(t, err)
			_, err = idempotency.Tx(r).Exec("INSERT INTO orders VALUES (NULL, NULL)")
			assert.Error(t, err)
			w.WriteHeader(http.StatusBadRequest)
		}), idempotency.HandlerOptions{Caller: func(*http.Request) string { return "team-a" }})
		for range 2 {
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", nil)
			r.Header.Set("Idempotency-Key", "k")
			h.ServeHTTP(w, r)
			assert.Equal(t, http.StatusBadRequest, w.Code)
		}
		assert.Equal(t, 1, runs)
		assert.Empty(t, d.orders(t))
	})
}

func TestTableIsCreatedOnceAndVersioned(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d database) {
		pools := make([]*sql.DB, 10)
		for i := range pools {
			pools[i] = d.connect(t)
			require.NoError(t, pools[i].Ping())
		}
		var wg sync.WaitGroup
		for _, db := range pools {
			wg.Go(func() {
				_, err := idempotency.Open(t.Context(), db, d.dialect(), idempotency.Options{})
				assert.NoError(t, err)
			})
		}
		wg.Wait()
		var rows int
		require.NoError(t, pools[0].QueryRow("SELECT count(*) FROM retrysim_idempotency_version").Scan(&rows))
		assert.Equal(t, 1, rows)

		d.exec(t, "UPDATE retrysim_idempotency_version SET version = 2")
		_, err := idempotency.Open(t.Context(), pools[0], d.dialect(), idempotency.Options{})
		require.ErrorContains(t, err, "version 2, which is newer")
	})
}

func TestPostgresVersion1(t *testing.T) {
	d := postgres(t, "read committed")
	dump, err := os.ReadFile("testdata/v1/postgres.sql")
	require.NoError(t, err)
	d.exec(t, string(dump))
	result, err := d.open(t, idempotency.Options{}).Do(t.Context(), book, placeOrder("book"))
	require.NoError(t, err)
	assert.Equal(t, idempotency.Result{Value: []byte("2"), Replayed: true, Recorded: time.Unix(1_700_000_000, 0)}, result)
}

// Each caller leaves at another point of its transaction, and then comes back with the same key.
func TestCallersWhoLeaveCauseNoHalfState(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d database) {
		stores := [2]*idempotency.Store{d.open(t, idempotency.Options{}), d.open(t, idempotency.Options{})}
		var mu sync.Mutex
		told := map[string][]string{}
		var wg sync.WaitGroup
		for caller := range 4 {
			wg.Go(func() {
				for n := range 60 {
					item := fmt.Sprintf("item-%d-%d", caller, n)
					request := idempotency.Request{Key: item}
					leaves := time.Now().Add(time.Duration(n*n) * 5 * time.Microsecond)
					hasty, stop := context.WithDeadline(t.Context(), leaves)
					if _, err := stores[caller%2].Do(hasty, request, placeOrder(item)); err != nil {
						assert.False(t, time.Now().Before(leaves), "it failed in time: %v", err)
					}
					stop()
					result, err := stores[n%2].Do(t.Context(), request, placeOrder(item))
					if !assert.NoError(t, err) {
						return
					}
					mu.Lock()
					told[item] = []string{string(result.Value)}
					mu.Unlock()
				}
			})
		}
		wg.Wait()
		assert.Equal(t, told, d.orders(t))
	})
}

func TestWaitingDuplicateLeavesWithItsCaller(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d database) {
		a, b := d.open(t, idempotency.Options{}), d.open(t, idempotency.Options{Wait: time.Hour})
		_, err := a.Do(t.Context(), book, func(ctx context.Context, tx *sql.Tx) ([]byte, error) {
			hasty, stop := context.WithTimeout(ctx, 100*time.Millisecond)
			defer stop()
			left := make(chan error, 1)
			go func() {
				_, err := b.Do(hasty, book, placeOrder("book"))
				left <- err
			}()
			select {
			case err := <-left:
				assert.ErrorIs(t, err, context.DeadlineExceeded)
			case <-time.After(20 * time.Second):
				t.Error("the duplicate is still waiting")
			}
			return placeOrder("book")(ctx, tx)
		})
		require.NoError(t, err)
	})
}
