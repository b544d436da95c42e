package idempotency

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"
)

// A shop is a store and the orders it guards, on SQLite's default locking settings.
type shop struct {
	*Store
	t    *testing.T
	path string
}

func connect(t *testing.T, path string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func openShop(t *testing.T, path string, o Options) shop {
	t.Helper()
	s, err := Open(t.Context(), connect(t, path), SQLite, o)
	require.NoError(t, err)
	_, err = s.db.Exec("CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY)")
	require.NoError(t, err)
	return shop{s, t, path}
}

func newShop(t *testing.T, o Options) shop {
	t.Helper()
	return openShop(t, filepath.Join(t.TempDir(), "shop.db"), o)
}

func (s shop) count(table string) (n int) {
	s.t.Helper()
	conn, release, err := s.conn(s.t.Context())
	require.NoError(s.t, err)
	defer release()
	require.NoError(s.t, conn.QueryRowContext(s.t.Context(), "SELECT count(*) FROM "+table).Scan(&n))
	return n
}

func (s shop) holds(orders, keys int) {
	s.t.Helper()
	assert.Equal(s.t, orders, s.count("orders"), "orders")
	assert.Equal(s.t, keys, s.count("retrysim_idempotency"), "keys")
}

func (s shop) order(r Request) Result {
	s.t.Helper()
	result, err := s.Do(s.t.Context(), r, placeOrder)
	require.NoError(s.t, err)
	return result
}

func placeOrder(ctx context.Context, tx *sql.Tx) ([]byte, error) {
	var id []byte
	err := tx.QueryRowContext(ctx, "INSERT INTO orders DEFAULT VALUES RETURNING id").Scan(&id)
	return id, err
}

var book = Request{Caller: "team-a", Key: "k", Payload: []byte("book")}

func TestReplayAndLookup(t *testing.T) {
	s := newShop(t, Options{})
	_, err := s.Lookup(t.Context(), "team-a", "k")
	require.ErrorIs(t, err, ErrNotFound)

	want := s.order(book)
	assert.Equal(t, "1", string(want.Value))
	assert.False(t, want.Replayed)
	want.Replayed = true
	assert.Equal(t, want, s.order(book))
	found, err := s.Lookup(t.Context(), "team-a", "k")
	require.NoError(t, err)
	assert.Equal(t, want, found)
	s.holds(1, 1)
}

func TestEmptyResultIsReplayed(t *testing.T) {
	s := newShop(t, Options{})
	_, err := s.Do(t.Context(), book, func(context.Context, *sql.Tx) ([]byte, error) { return nil, nil })
	require.NoError(t, err)
	again := s.order(book)
	assert.True(t, again.Replayed)
	assert.Empty(t, again.Value)
}

func TestKeyConfusion(t *testing.T) {
	s := newShop(t, Options{})
	s.order(book)
	_, err := s.Do(t.Context(), Request{Caller: "team-a", Key: "k", Payload: []byte("lamp")}, placeOrder)
	require.ErrorIs(t, err, ErrMismatch)
	_, err = s.Lookup(t.Context(), "team-b", "k")
	require.ErrorIs(t, err, ErrNotFound)
	for _, r := range []Request{{Caller: "team-b", Key: "k"}, {Caller: "team-", Key: "ak"}, {Caller: "team-a", Key: "K"}, {Caller: "\x00\xff", Key: "'; DROP TABLE orders; --"}} {
		assert.False(t, s.order(r).Replayed, r)
	}
	assert.Equal(t, "1", string(s.order(book).Value))
	s.holds(5, 5)
}

func TestFailedWorkLeavesNothing(t *testing.T) {
	failure := errors.New("out of stock")
	for name, c := range map[string]struct {
		then func(*sql.Tx, context.CancelFunc) error
		want error
	}{
		"error":    {func(*sql.Tx, context.CancelFunc) error { return failure }, failure},
		"cancel":   {func(_ *sql.Tx, cancel context.CancelFunc) error { cancel(); return nil }, context.Canceled},
		"rollback": {func(tx *sql.Tx, _ context.CancelFunc) error { return tx.Rollback() }, errEnded},
		"rollback by SQLite, ignored": {func(tx *sql.Tx, _ context.CancelFunc) error {
			_, _ = tx.Exec("INSERT OR ROLLBACK INTO orders VALUES (1)")
			return nil
		}, errEnded},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, Options{})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, err := s.Do(ctx, book, func(ctx context.Context, tx *sql.Tx) ([]byte, error) {
				id, err := placeOrder(ctx, tx)
				require.NoError(t, err)
				return id, c.then(tx, cancel)
			})
			require.ErrorIs(t, err, c.want)
			s.holds(0, 0)
			assert.False(t, s.order(book).Replayed)
		})
	}
}

func TestWorkThatCommitsIsNotRepeated(t *testing.T) {
	s := newShop(t, Options{})
	for range 2 {
		_, err := s.Do(t.Context(), book, func(ctx context.Context, tx *sql.Tx) ([]byte, error) {
			id, err := placeOrder(ctx, tx)
			return id, errors.Join(err, tx.Commit())
		})
		require.ErrorIs(t, err, errEnded)
	}
	s.holds(1, 1)
}

func TestConcurrentDuplicatesAcrossPools(t *testing.T) {
	a := newShop(t, Options{})
	shops := []shop{a, openShop(t, a.path, Options{}), openShop(t, a.path+"?_txlock=immediate", Options{})}
	results := make([]Result, 90)
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() {
			var err error
			results[i], err = shops[i%3].Do(t.Context(), Request{Key: strconv.Itoa(i % 5)}, placeOrder)
			assert.NoError(t, err)
			_, err = shops[(i+1)%3].Lookup(t.Context(), "", strconv.Itoa(i%5))
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	for i, r := range results {
		assert.Equal(t, results[i%5].Value, r.Value)
	}
	a.holds(5, 5)
	assert.Empty(t, a.turns.lines, "idle keys are freed")
}

func TestWaitIsBounded(t *testing.T) {
	a := newShop(t, Options{})
	brief := Options{Wait: 20 * time.Millisecond}
	others := []shop{openShop(t, a.path, brief), openShop(t, a.path+"?_txlock=immediate", brief), a}
	_, err := a.Do(t.Context(), book, func(ctx context.Context, tx *sql.Tx) ([]byte, error) {
		a.options.Wait = brief.Wait
		for _, other := range others {
			_, err := other.Do(ctx, book, placeOrder)
			require.ErrorIs(t, err, ErrBusy)
		}
		return placeOrder(ctx, tx)
	})
	require.NoError(t, err)
	a.holds(1, 1)
	assert.Empty(t, a.turns.lines)
}

func TestSQLiteGivingUpBeforeTheContextIsBusyToo(t *testing.T) {
	s := newShop(t, Options{})
	_, err := s.Do(t.Context(), book, func(ctx context.Context, tx *sql.Tx) ([]byte, error) {
		other := connect(t, s.path)
		_, locked := other.ExecContext(ctx, "INSERT INTO orders DEFAULT VALUES")
		require.Error(t, locked)
		assert.ErrorIs(t, waitError(ctx, locked), ErrBusy)
		_, broken := other.ExecContext(ctx, "INSERT")
		require.Error(t, broken)
		assert.NotErrorIs(t, waitError(ctx, broken), ErrBusy)
		return placeOrder(ctx, tx)
	})
	require.NoError(t, err)
}

func TestConnectionSettingIsRestored(t *testing.T) {
	s := openShop(t, filepath.Join(t.TempDir(), "shop.db")+"?_pragma=busy_timeout(123)", Options{})
	s.db.SetMaxOpenConns(1)
	s.order(book)
	var ms int
	require.NoError(t, s.db.QueryRow("PRAGMA busy_timeout").Scan(&ms))
	assert.Equal(t, 123, ms)
}

func TestExpiry(t *testing.T) {
	now := clock.NewMock()
	s := newShop(t, Options{TTL: time.Hour, Clock: now})
	openShop(t, s.path, Options{Clock: now}).order(Request{Key: "for ever"})
	_, err := s.Do(t.Context(), book, func(ctx context.Context, tx *sql.Tx) ([]byte, error) {
		now.Add(time.Minute) // the hour counts from the commit
		return placeOrder(ctx, tx)
	})
	require.NoError(t, err)

	now.Add(time.Hour - time.Microsecond)
	assert.True(t, s.order(book).Replayed)
	n, err := s.Expire(t.Context())
	require.NoError(t, err)
	assert.Zero(t, n)

	now.Add(time.Microsecond)
	_, err = s.Lookup(t.Context(), "team-a", "k")
	require.ErrorIs(t, err, ErrNotFound)
	lamp := Request{Caller: "team-a", Key: "k", Payload: []byte("lamp")}
	assert.False(t, s.order(lamp).Replayed)
	assert.Equal(t, "3", string(s.order(lamp).Value))

	_, err = s.db.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1200)
		INSERT INTO retrysim_idempotency SELECT x'00', i, x'00', x'', 0, 1 FROM n`)
	require.NoError(t, err)
	now.Add(time.Hour)
	n, err = s.Expire(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 1201, n)
	s.holds(3, 1)
}

func TestOpenAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shop.db")
	var wg sync.WaitGroup
	for range 8 {
		db := connect(t, path)
		wg.Go(func() {
			_, err := Open(t.Context(), db, SQLite, Options{})
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	assert.Equal(t, 1, openShop(t, path, Options{}).count("retrysim_idempotency_version"))
}

func TestOpenRefuses(t *testing.T) {
	s := newShop(t, Options{})
	for version, want := range map[int]string{2: "version 2, which is newer", 0: "version 0, which no release wrote"} {
		_, err := s.db.Exec("UPDATE retrysim_idempotency_version SET version = $1", version)
		require.NoError(t, err)
		_, err = Open(t.Context(), s.db, SQLite, Options{})
		require.ErrorContains(t, err, want)
	}
	_, err := Open(t.Context(), s.db, "mysql", Options{})
	require.ErrorContains(t, err, `unknown dialect "mysql"`)
	_, err = Open(t.Context(), s.db, SQLite, Options{TTL: -1})
	require.ErrorContains(t, err, "must not be negative")
	_, err = Open(t.Context(), connect(t, s.path+"2"), PostgreSQL, Options{})
	require.ErrorContains(t, err, "opening the PostgreSQL store")
}

func TestVersion1(t *testing.T) {
	data, err := os.ReadFile("testdata/v1/store.db")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "store.db")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	s := openShop(t, path, Options{})

	w := post(s.Handler(answering(500), byHeader), "v1", "book")
	assert.Equal(t, 201, w.Code)
	assert.Equal(t, "/orders/1", w.Header().Get("Location"))
	assert.Equal(t, "order 1 for book", w.Body.String())
	assert.Equal(t, Result{Value: []byte("2"), Replayed: true, Recorded: time.UnixMicro(1_700_000_000e6)}, s.order(book))
	_, err = s.Lookup(t.Context(), "team-a", "expired")
	require.ErrorIs(t, err, ErrNotFound)
	s.holds(3, 3)
}

func TestDocumentedTable(t *testing.T) {
	doc, err := os.ReadFile("../../docs/idempotency.md")
	require.NoError(t, err)
	_, block, _ := strings.Cut(string(doc), "```sql\n")
	block, _, _ = strings.Cut(block, "```")
	assert.Equal(t, strings.Join([]string{createVersion, insertVersion, fmt.Sprintf(createKeys, "BLOB"), createIndex, ""}, ";\n"), block)
}
