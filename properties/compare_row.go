package properties

import (
	"slices"

	"github.com/aclements/go-moremath/stats"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
)

// A comparedRow is a row of a comparison while its runs come in.
type comparedRow struct {
	journal.Row
	scenario *scenario.Scenario
	runs     []runFigures // by seed, so that sums do not depend on which run ended first
}

// runFigures is all that a comparison keeps of most runs.
type runFigures struct {
	success, load, p99MS, wasted, unconfirmed float64
	peakLoad, peakBeforeDrain                 float64
	recovery                                  *journal.Recovery
}

func (row *comparedRow) add(nth int, r *journal.Result) {
	if nth == 0 {
		row.First = r
	}
	for name, p := range r.Properties {
		tally := row.Properties[name]
		tally.Add(p)
		row.Properties[name] = tally
	}
	row.Warnings.Add(r.Warnings)
	row.runs[nth] = figuresOfRun(r)
}

func figuresOfRun(r *journal.Result) runFigures {
	f := runFigures{load: 1, recovery: r.Recovery}
	var calls, succeeded, firsts, orders, unconfirmed int64
	var deepest float64
	for _, g := range r.Setup.Groups {
		c := r.Clients[g.Name]
		f.peakLoad, f.peakBeforeDrain = max(f.peakLoad, c.PeakLoad), max(f.peakBeforeDrain, c.PeakLoadBeforeDrain)
		if !g.Downstream {
			calls, succeeded, firsts = calls+c.Calls, succeeded+c.Succeeded, firsts+c.FirstAttempts
			deepest += float64(float64(c.Attempts) * loadBelow(r, g.Target))
			f.p99MS = max(f.p99MS, c.Latency.P99)
		}
	}
	for _, s := range r.Services {
		orders, unconfirmed = orders+s.Orders, unconfirmed+s.Unconfirmed
		f.wasted += float64(s.Wasted)
	}
	if firsts > 0 {
		f.load = deepest / float64(firsts)
	}
	f.success = float64(succeeded) / float64(max(1, calls))
	f.unconfirmed = float64(unconfirmed) / float64(max(1, orders))
	return f
}

// loadBelow multiplies the loads of a service's downstream calls and of all those under them.
func loadBelow(r *journal.Result, service int32) float64 {
	i := slices.IndexFunc(r.Setup.Groups, func(g journal.Group) bool { return g.Downstream && g.Owner == service })
	if i < 0 {
		return 1
	}
	g := r.Setup.Groups[i]
	return r.Clients[g.Name].Load * loadBelow(r, g.Target)
}

func (row *comparedRow) finish() journal.Row {
	var success, load, peakLoad, peakBeforeDrain, p99, wasted, unconfirmed, recovery []float64
	for _, f := range row.runs {
		success, load, peakLoad = append(success, f.success), append(load, f.load), append(peakLoad, f.peakLoad)
		wasted, unconfirmed = append(wasted, f.wasted), append(unconfirmed, f.unconfirmed)
		peakBeforeDrain = append(peakBeforeDrain, f.peakBeforeDrain)
		if f.success > 0 { // otherwise it has no latency, which is not a latency of 0
			p99 = append(p99, f.p99MS)
		}
		if f.recovery != nil {
			row.Faulted++
			if f.recovery.Recovered {
				recovery = append(recovery, f.recovery.AfterMS)
			}
		}
	}
	row.Success, row.Load, row.PeakLoad = estimateMean(success), estimateMean(load), estimateMean(peakLoad)
	row.P99MS, row.Wasted, row.Unconfirmed = estimateMean(p99), estimateMean(wasted), estimateMean(unconfirmed)
	row.PeakLoadBeforeDrain = estimateMean(peakBeforeDrain)
	row.Recovered, row.RecoveryMS = len(recovery), estimateMean(recovery)
	return row.Row
}

// estimateMean uses Student's t, as there are often only a few seeds.
func estimateMean(xs []float64) journal.Estimate {
	switch len(xs) {
	case 0:
		return journal.Estimate{}
	case 1:
		return journal.Estimate{Mean: xs[0]}
	}
	mean, _, high := stats.MeanCI(xs, 0.95)
	return journal.Estimate{Mean: mean, Margin: high - mean}
}
