package policies

import (
	"cmp"
	"container/list"
	"hash/maphash"
	"sync"
	"time"

	"github.com/benbjohnson/clock"
)

// KeyedLimiterOptions are all optional.
type KeyedLimiterOptions struct {
	// Clock is the real one by default.
	Clock Clock
	// MaxKeys is the most buckets kept. The default is 100,000.
	MaxKeys int
}

// A KeyedLimiter keeps a token bucket per key, in bounded memory. It is safe for concurrent use.
//
// A bucket is freed only once it is full again, so freeing gives no key a token.
// While MaxKeys buckets are in use, all other keys share one more.
type KeyedLimiter struct {
	clock   Clock
	origin  time.Time
	maxKeys int
	seed    maphash.Seed // keys are kept as hashes: they may be long, or secret

	mu      sync.Mutex
	latest  time.Duration
	buckets map[uint64]*list.Element
	byUse   list.List // of *keyedBucket, the latest to admit first
	shared  tokenBucket
}

type keyedBucket struct {
	tokenBucket
	hash uint64
}

// NewKeyedLimiter returns a limiter, or a *FieldError if c or o is not valid.
func NewKeyedLimiter(c LimiterConfig, o KeyedLimiterOptions) (*KeyedLimiter, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if o.MaxKeys < 0 {
		return nil, &FieldError{Path: "MaxKeys", Problem: "must not be negative; use 0 for the default"}
	}
	if o.Clock == nil {
		o.Clock = clock.New()
	}
	return &KeyedLimiter{
		clock: o.Clock, origin: o.Clock.Now(), maxKeys: cmp.Or(o.MaxKeys, 100_000), seed: maphash.MakeSeed(),
		buckets: map[uint64]*list.Element{}, shared: newTokenBucket(c),
	}, nil
}

// Take admits a request for key, or says how long it is until one would be admitted.
func (l *KeyedLimiter) Take(key string) (ok bool, wait time.Duration) {
	hash, now := maphash.String(l.seed, key), l.clock.Since(l.origin)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest = max(l.latest, now)
	e := l.buckets[hash]
	l.free(e)
	if e == nil {
		if len(l.buckets) >= l.maxKeys {
			return l.shared.Take(l.latest)
		}
		// The key may have drawn on the shared bucket, so it starts from that one's level.
		e = l.byUse.PushFront(&keyedBucket{l.shared, hash})
		l.buckets[hash] = e
	}
	if ok, wait = bucketOf(e).Take(l.latest); ok {
		l.byUse.MoveToFront(e)
	}
	return ok, wait
}

// free drops up to two idle buckets other than keep, which is more than a Take adds.
func (l *KeyedLimiter) free(keep *list.Element) {
	for range 2 {
		e := l.byUse.Back()
		if e == nil || e == keep {
			return
		}
		b := bucketOf(e)
		if b.advance(l.latest); b.whole < b.burst {
			return
		}
		delete(l.buckets, b.hash)
		l.byUse.Remove(e)
	}
}

func bucketOf(e *list.Element) *keyedBucket { return e.Value.(*keyedBucket) }
