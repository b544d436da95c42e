package recovery

import (
	"cmp"
	"math"
	"time"
)

// sigmas is how many standard deviations short a stretch must fall. It is high
// because thousands of stretches are tried, and the spread is itself an estimate.
const sigmas = 4.5

// A baseline is how calls fared before the first fault, and how much that varies.
type baseline struct {
	Tally
	target float64 // the share that must succeed
	// cluster is how many calls count as one observation, since they fail together.
	cluster float64
}

func (h *History) baseline(to float64) baseline {
	blocks := h.blocks[:]
	// Failures take longer than successes, so the first blocks flatter.
	warm := min(blocksBefore/2, int(h.longest/h.blockWidth))
	if rest := sum(blocks[warm:]); rest.Succeeded > 0 && 4*rest.Calls() >= sum(blocks).Calls() {
		blocks = blocks[warm:]
	}
	b := baseline{Tally: sum(blocks)}
	if b.Succeeded > 0 {
		b.target = to * b.share()
		b.cluster = max(1, dispersion(blocks, 1), dispersion(blocks, 2), h.breakerCluster())
	}
	return b
}

func sum(blocks []Tally) (all Tally) {
	for _, t := range blocks {
		all = all.plus(t)
	}
	return all
}

// dispersion returns the variance between blocks, joined so many at a time, as a
// multiple of what independent calls would show.
func dispersion(blocks []Tally, join int) float64 {
	all := sum(blocks)
	if all.Failed == 0 {
		return 1
	}
	p, squares, n := all.share(), 0.0, 0
	for i := 0; i < len(blocks); i += join {
		if t := sum(blocks[i:min(i+join, len(blocks))]); t.Calls() > 0 {
			off := t.share() - p
			squares += float64(off * off * float64(t.Calls()))
			n++
		}
	}
	return squares / (p * (1 - p)) / float64(max(1, n-1))
}

// breakerCluster returns the calls that one breaker refuses in one cooldown, if
// attempts failed often enough for one to open by chance. The blocks cannot be
// relied on to show that: the first such opening may come after the fault.
func (h *History) breakerCluster() (calls float64) {
	before := float64(h.firstBegan.At)
	for i, seen := range h.groups {
		g := &h.setup.Groups[i]
		if g.Breakers == 0 && !g.Hosted || seen.failedAttempts == 0 || before == 0 {
			continue
		}
		openings := float64(seen.attempts) * float64(h.setup.Duration) / before
		for range min(cmp.Or(g.Policy.Failures, 3), 5) {
			openings *= float64(seen.failedAttempts) / float64(seen.attempts)
		}
		if openings > 0.001 {
			cooldown := float64(cmp.Or(g.Policy.Cooldown, 5*time.Second))
			calls = max(calls, float64(seen.cooldownCalls), float64(seen.calls)/float64(g.Instances)*cooldown/before)
		}
	}
	return calls
}

// deficit returns how many more calls of t should have succeeded.
func (b *baseline) deficit(t Tally) float64 {
	// Without the last term, 9 of 10 could round to less than 0.9.
	return float64(b.target*float64(t.Calls())) - float64(t.Succeeded) - 1e-6
}

// short reports whether t misses the target by more than chance explains. Shares
// are compared by their square roots, whose spread is the same near 0 and 1 as between.
func (b *baseline) short(t Tally) bool {
	if b.deficit(t) <= 0 {
		return false
	}
	p := t.share()
	x, y := math.Sqrt(b.target)-math.Sqrt(p), math.Sqrt(1-b.target)-math.Sqrt(1-p)
	variance := b.cluster * (1/float64(t.Calls()) + 1/float64(b.Calls())) / 4
	return float64(x*x)+float64(y*y) > sigmas*sigmas*variance
}
