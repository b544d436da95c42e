// Package idempotency makes a retried request take effect once.
//
// A [Store] records a call's key and result in the same database transaction as
// its side effect, under a unique index, so either both exist or neither does.
// [Store.Handler] does that for HTTP requests with an Idempotency-Key header.
//
// It works on SQLite and PostgreSQL through database/sql. Import the driver
// yourself: modernc.org/sqlite or github.com/jackc/pgx/v5/stdlib.
package idempotency

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/benbjohnson/clock"
)

var (
	// ErrInvalidKey means that a key is not 1 to 255 printable ASCII characters.
	ErrInvalidKey = errors.New("idempotency: invalid key")
	// ErrMismatch means that the caller has used the key with another payload.
	ErrMismatch = errors.New("idempotency: the key was used with another payload")
	// ErrNotFound means that nothing is committed under the key, or that it has expired.
	ErrNotFound = errors.New("idempotency: nothing is recorded under the key")
	// ErrBusy means that [Options.Wait] passed before the work could start. A retry is safe.
	ErrBusy = errors.New("idempotency: gave up waiting for the key or the database")

	errEnded = errors.New("idempotency: the work ended the transaction before its result was stored; leave Commit and Rollback to the store")
)

// Options configure a [Store]. All are optional.
type Options struct {
	// TTL is how long after its commit a key is remembered. 0 means for ever.
	TTL time.Duration
	// Wait is how long, in real time, a call waits for a duplicate that is still
	// running, or for the database's lock. The default is 30s.
	Wait time.Duration
	// Clock dates and expires the keys. It is the real one by default.
	Clock interface{ Now() time.Time }
}

// A Store remembers the results of calls. It is safe for concurrent use, and
// any number of processes may share one database.
type Store struct {
	db      *sql.DB
	dialect Dialect
	options Options
	turns   turns
}

// Open returns a store in db, and creates its two tables if they are missing.
// It refuses tables written by a newer version. The caller still owns db.
func Open(ctx context.Context, db *sql.DB, d Dialect, o Options) (*Store, error) {
	if d != SQLite && d != PostgreSQL {
		return nil, fmt.Errorf("idempotency: unknown dialect %q: use idempotency.SQLite or idempotency.PostgreSQL", d)
	}
	if o.TTL < 0 || o.Wait < 0 {
		return nil, fmt.Errorf("idempotency: TTL (%v) and Wait (%v) must not be negative", o.TTL, o.Wait)
	}
	o.Wait = cmp.Or(o.Wait, 30*time.Second)
	if o.Clock == nil {
		o.Clock = clock.New()
	}
	s := &Store{db: db, dialect: d, options: o}
	if err := s.prepare(ctx); err != nil {
		return nil, fmt.Errorf("idempotency: opening the %s store: %w", d, err)
	}
	return s, nil
}

// A Request is one attempt at a call.
type Request struct {
	// Caller is who asks. The same key from two callers is two calls. Only its hash is stored.
	Caller string
	// Key is 1 to 255 printable ASCII characters.
	Key string
	// Payload is what is asked for. Only its hash is stored.
	Payload []byte
}

// A Result is what a call came to.
type Result struct {
	// Value is what the work returned.
	Value []byte
	// Replayed is true if Value was read from the store, and no work ran.
	Replayed bool
	// Recorded is when the work finished, to the microsecond.
	Recorded time.Time
}

// Work makes a side effect in tx and returns the result to remember. It must
// not commit or roll back tx, and must return any error that tx gives it.
type Work func(ctx context.Context, tx *sql.Tx) ([]byte, error)

// Do runs work and records its result in one transaction, or returns the result
// already recorded for the caller's key. A concurrent duplicate waits for the first.
//
// If work fails or panics, or ctx ends before the commit, nothing is recorded and
// the key stays free. After any error, Do is safe to call again with the same request.
func (s *Store) Do(ctx context.Context, r Request, work Work) (Result, error) {
	if err := checkKey(r.Key); err != nil {
		return Result{}, err
	}
	c := call{caller: hash([]byte(r.Caller)), key: r.Key, payload: hash(r.Payload)}
	waiting, stop := context.WithTimeoutCause(ctx, s.options.Wait, ErrBusy)
	defer stop()

	conn, release, err := s.writer(waiting, string(c.caller)+c.key)
	if err != nil {
		return Result{}, waitError(waiting, err)
	}
	defer release()
	tx, ours, err := s.claim(ctx, waiting, conn, c)
	if err != nil {
		return Result{}, waitError(waiting, err)
	}
	defer func() { _ = tx.Rollback() }()
	if !ours {
		return replay(ctx, tx, c)
	}
	value, err := work(ctx, tx)
	if err != nil {
		return Result{}, err
	}
	return s.record(ctx, tx, c, value)
}

// call is a request as the table holds it.
type call struct {
	caller, payload []byte
	key             string
}

// claim begins a transaction that holds the key's row, and reports whether the
// key was free. The unique index makes it wait for a duplicate in another process.
func (s *Store) claim(ctx, waiting context.Context, conn *sql.Conn, c call) (*sql.Tx, bool, error) {
	for {
		tx, err := conn.BeginTx(ctx, nil)
		if err != nil {
			return nil, false, err
		}
		now := s.options.Clock.Now()
		n, err := affected(tx.ExecContext(waiting, claimKey, c.caller, c.key, c.payload, now.UnixMicro(), s.expiry(now)))
		if err == nil {
			return tx, n == 1, nil
		}
		_ = tx.Rollback()
		if !staleSnapshot(err) {
			return nil, false, err
		}
	}
}

func (s *Store) record(ctx context.Context, tx *sql.Tx, c call, value []byte) (Result, error) {
	if value == nil {
		value = []byte{} // NULL marks a row that has no result yet
	}
	now := s.options.Clock.Now()
	n, err := affected(tx.ExecContext(ctx, recordResult, value, now.UnixMicro(), s.expiry(now), c.caller, c.key))
	if err == nil && n == 1 {
		err = tx.Commit()
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return Result{}, ctx.Err()
	case errors.Is(err, sql.ErrTxDone), err == nil && n != 1:
		return Result{}, errEnded
	case err != nil:
		return Result{}, fmt.Errorf("idempotency: recording the result: %w", err)
	}
	return Result{Value: value, Recorded: time.UnixMicro(now.UnixMicro())}, nil
}

func replay(ctx context.Context, tx *sql.Tx, c call) (Result, error) {
	result, payload, err := scan(tx.QueryRowContext(ctx, selectKey, c.caller, c.key))
	if err == nil && !bytes.Equal(payload, c.payload) {
		return Result{}, ErrMismatch
	}
	return result, err
}

// Lookup returns the result recorded for a caller's key, or [ErrNotFound]. A call
// that is still running, or still on its way, is not found and may yet commit.
func (s *Store) Lookup(ctx context.Context, caller, key string) (Result, error) {
	if err := checkKey(key); err != nil {
		return Result{}, err
	}
	conn, release, err := s.conn(ctx)
	if err != nil {
		return Result{}, fmt.Errorf("idempotency: reading the key: %w", err)
	}
	defer release()
	result, _, err := scan(conn.QueryRowContext(ctx, selectLiveKey, hash([]byte(caller)), key, s.options.Clock.Now().UnixMicro()))
	return result, err
}

func scan(row *sql.Row) (r Result, payload []byte, err error) {
	var recorded int64
	var finished bool
	switch err := row.Scan(&payload, &r.Value, &finished, &recorded); {
	case errors.Is(err, sql.ErrNoRows):
		return Result{}, nil, ErrNotFound
	case err != nil:
		return Result{}, nil, fmt.Errorf("idempotency: reading the key: %w", err)
	case !finished:
		return Result{}, nil, errEnded
	}
	r.Replayed, r.Recorded = true, time.UnixMicro(recorded)
	return r, payload, nil
}

// Expire deletes the keys whose time has passed, and returns how many. It only
// frees space: an expired key is ignored whether or not it has been deleted.
func (s *Store) Expire(ctx context.Context) (int64, error) {
	now := s.options.Clock.Now().UnixMicro()
	var total int64
	for {
		conn, release, err := s.writer(ctx, "")
		if err != nil {
			return total, fmt.Errorf("idempotency: expiring keys: %w", err)
		}
		n, err := affected(conn.ExecContext(ctx, deleteExpired, now))
		release()
		if err != nil {
			return total, fmt.Errorf("idempotency: expiring keys: %w", err)
		}
		if n == 0 {
			return total, nil
		}
		total += n
	}
}

func (s *Store) expiry(now time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: now.Add(s.options.TTL).UnixMicro(), Valid: s.options.TTL > 0}
}

// waitError prefers the reason the wait ended to whatever the driver made of it.
func waitError(waiting context.Context, err error) error {
	if waiting.Err() != nil {
		return context.Cause(waiting)
	}
	// SQLite times the wait itself, and may finish first. Its drivers share these words, but no error value.
	if strings.Contains(err.Error(), "database is locked") {
		return ErrBusy
	}
	return fmt.Errorf("idempotency: claiming the key: %w", err)
}

func affected(r sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return r.RowsAffected()
}

func hash(b []byte) []byte {
	sum := sha256.Sum256(b)
	return sum[:]
}
