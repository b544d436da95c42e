package policies

import (
	"math"
	"math/bits"
	"time"
)

// A Limiter admits the requests of one API key. It must not block, and need not
// be safe for concurrent use.
type Limiter interface {
	// Take admits a request, or says how long it is until one would be admitted.
	// now is the time since any fixed start.
	Take(now time.Duration) (ok bool, wait time.Duration)
}

// NewLimiter returns a full token bucket. It panics if c is not valid.
func NewLimiter(c LimiterConfig) Limiter {
	if err := c.Validate(); err != nil {
		panic(err)
	}
	b := newTokenBucket(c)
	return &b
}

func newTokenBucket(c LimiterConfig) tokenBucket {
	burst := uint64(c.WithDefaults().Burst)
	return tokenBucket{rate: uint64(math.Round(c.Rate * 1e9)), burst: burst, whole: burst}
}

// token is one token in the unit of a billionth of a token a second × a nanosecond.
const token = 1e18

// tokenBucket counts in integers, so no rounding can mint or lose a token.
type tokenBucket struct {
	rate, burst     uint64
	whole, fraction uint64
	last            time.Duration
}

func (b *tokenBucket) Take(now time.Duration) (bool, time.Duration) {
	b.advance(now)
	if b.whole > 0 {
		b.whole--
		return true, 0
	}
	if b.rate == 0 {
		return false, never
	}
	return false, later(b.last-now, time.Duration((token-b.fraction+b.rate-1)/b.rate))
}

// advance earns nothing for a time out of order, so the same span never earns twice.
func (b *tokenBucket) advance(now time.Duration) {
	if now > b.last {
		b.refill(uint64(now - b.last))
		b.last = now
	}
}

func (b *tokenBucket) refill(span uint64) {
	hi, lo := bits.Mul64(b.rate, span)
	lo, carry := bits.Add64(lo, b.fraction, 0)
	gained := b.burst
	if hi += carry; hi == 0 {
		gained, b.fraction = lo/token, lo%token
	} else if hi < token {
		gained, b.fraction = bits.Div64(hi, lo, token)
	}
	if gained >= b.burst-b.whole {
		b.whole, b.fraction = b.burst, 0
	} else {
		b.whole += gained
	}
}
