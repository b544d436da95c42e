package policies

import "time"

// A Budget limits retries across calls. Its policy calls it under a lock, with
// the time since the policy was made, which never goes back. It must not block.
type Budget interface {
	// First records that a call's first attempt was sent.
	First(now time.Duration)
	// Succeeded records that a call succeeded.
	Succeeded(now time.Duration)
	// Ready reports whether a retry could be paid for. It charges nothing.
	Ready(now time.Duration) bool
	// Spend pays for a retry. Ready has just reported true.
	Spend(now time.Duration)
}

func newBudget(c BudgetConfig) Budget {
	c = c.WithDefaults()
	ratio, reserve := millionths(c.Ratio), int64(c.Reserve)*million
	switch c.Kind {
	case BudgetLifetime:
		return &balanceBudget{ratio: ratio, balance: reserve, needs: 1, holds: 1 << 62}
	case BudgetBucket:
		size := int64(c.Size) * million
		return &balanceBudget{ratio: ratio, balance: size, needs: million, holds: size}
	case BudgetSuccesses:
		return &successBudget{
			ratio: ratio, reserve: reserve,
			earned: ledger{window: c.Window}, spent: ledger{window: c.Window, roundUp: true},
		}
	default:
		return &windowBudget{ratio: ratio, reserve: reserve, credit: ledger{window: c.Window}}
	}
}

// All amounts are millionths of a retry.

type windowBudget struct {
	ratio, reserve, debt int64
	credit               ledger
}

func (b *windowBudget) First(now time.Duration) {
	repaid := min(b.debt, b.ratio)
	b.debt -= repaid
	if repaid < b.ratio {
		b.credit.add(now, b.ratio-repaid)
	}
}

func (*windowBudget) Succeeded(time.Duration) {}

func (b *windowBudget) Ready(now time.Duration) bool {
	return b.credit.total(now)+b.reserve-b.debt >= million
}

func (b *windowBudget) Spend(now time.Duration) { b.debt += b.credit.take(now, million) }

// balanceBudget is the lifetime budget, which may retry on any balance above 0,
// and the bucket, which needs a whole token.
type balanceBudget struct{ ratio, balance, needs, holds int64 }

func (b *balanceBudget) First(time.Duration)      { b.balance = min(b.holds, b.balance+b.ratio) }
func (*balanceBudget) Succeeded(time.Duration)    {}
func (b *balanceBudget) Ready(time.Duration) bool { return b.balance >= b.needs }
func (b *balanceBudget) Spend(time.Duration)      { b.balance -= million }

type successBudget struct {
	ratio, reserve int64
	earned, spent  ledger
}

func (*successBudget) First(time.Duration)           {}
func (b *successBudget) Succeeded(now time.Duration) { b.earned.add(now, b.ratio) }
func (b *successBudget) Spend(now time.Duration)     { b.spent.add(now, million) }

func (b *successBudget) Ready(now time.Duration) bool {
	return b.spent.total(now) < b.earned.total(now)+b.reserve
}
