package reports

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/reports/internal/chart"
	"github.com/retrysim/retrysim/reports/internal/plots"
	"github.com/retrysim/retrysim/reports/internal/words"
)

// Page is what an HTML report shows beside the result. Every field may be empty.
type Page struct {
	Source string // the scenario's YAML
	Replay string // the command that gives the result again
	// ECharts is a copy of echarts.min.js to put in the page. Without it the page
	// asks a CDN for the pinned version, and keeps its SVG charts if that fails.
	ECharts []byte
}

// HTML writes the report of a run. Charts need the result's Series, and the
// timeline of a violation its Timeline.
func HTML(w io.Writer, r *journal.Result, p Page) error {
	v := view{
		Kind: "run", Title: title(r.Scenario, r.Variant), About: r.About,
		Facts:    fmt.Sprintf("seed %d · %s of virtual time · digest %s", r.Seed, words.Millis(1000*r.End.Seconds()), r.Digest),
		Verdicts: runVerdicts(r), Findings: runFindings(r), Warnings: r.Warnings, Tiles: tiles(r),
	}
	v.Status, v.Headline = headline(v.Verdicts, "this run")
	v.addProofs(r, "")
	v.addCharts(r, "")
	v.add(section{Title: "Figures", Tables: []table{clientTable(r), failureTable(r), serviceTable(r)}})
	return v.write(w, p)
}

// ComparisonHTML writes the report of a comparison. Charts need the Series of each row's First.
func ComparisonHTML(w io.Writer, c *journal.Comparison, p Page) error {
	t := comparisonTable(c)
	v := view{Kind: "comparison", Title: c.Scenario, About: c.About, Facts: comparisonSize(c), Findings: comparisonFindings(c)}
	v.Status, v.Headline = comparisonHeadline(c)
	heat := plots.HeatMaps(c)
	if len(heat.Charts) > 0 { // a grid reads better as a map, so its table comes second
		v.add(section{Title: "The grid", Set: heat, Tables: []table{t}})
	} else {
		v.Table = &t
	}
	seed := "the first seed"
	if len(c.Seeds) > 0 {
		seed = "seed " + c.Seeds[0]
	}
	v.add(section{Title: "Over time", Intro: "Each line is one variant on " + seed + ".", Set: plots.Overlays(c)})
	v.add(section{
		Title: "Waves of retries", Set: plots.Waves(c),
		Intro: "The clients' attempts in fine buckets. Retries that move together make spikes, and jitter flattens them.",
	})
	proofs := section{Title: "Violations on " + seed, Folded: true}
	for _, row := range c.Rows {
		if row.First != nil {
			proofs.addProofs(row.First, row.Name+": ")
		}
	}
	v.add(proofs)
	return v.write(w, p)
}

// SweepHTML writes the report of a sweep, with the charts, timeline and scenario of its shrunk failure.
func SweepHTML(w io.Writer, s *journal.Sweep, p Page) error {
	v := view{
		Kind: "sweep", Title: title(s.Scenario, s.Variant), About: s.About, Facts: sweepSize(s) + " · digest " + s.Digest,
		Verdicts: sweepVerdicts(s), Findings: sweepFindings(s),
	}
	v.Status, v.Headline = headline(v.Verdicts, words.Count(s.Runs, "run"))
	var odd section
	for _, t := range troubles(s) {
		v.Status, v.Headline = journal.Violated, t.title
		odd.Title, odd.Proofs = "Runs that cannot be trusted", append(odd.Proofs, proof{Title: t.title})
		for _, line := range t.lines {
			odd.Proofs[len(odd.Proofs)-1].Evidence.add("", line)
		}
	}
	v.add(odd)
	if len(s.FailedSeeds) > 0 {
		v.Status, v.Headline = journal.Violated, words.Int(len(s.FailedSeeds))+" of "+words.Count(s.Runs, "run")+" violated a property"
	}
	if t := spreadTable(s); len(t.Rows) > 0 {
		v.Table = &t
	}
	if f := s.Failure; f != nil {
		p.Source = cmp.Or(f.Source, p.Source)
		v.Findings = append(v.Findings, "The failure below: "+shrunk(f)+".")
		v.addFailure(f)
	}
	v.add(section{Title: "From run to run", Set: plots.Spreads(s)})
	return v.write(w, p)
}

// AttemptsChart writes the clients' first attempts and retries over time, with
// faults and violations, as an SVG image that needs neither scripts nor a network.
func AttemptsChart(w io.Writer, r *journal.Result, width int) error {
	if !plots.Charted(r) {
		return errors.New("the result has no series to draw: ask the run for one")
	}
	if width < narrowWidth {
		return fmt.Errorf("a chart must be at least %d pixels wide, not %d", narrowWidth, width)
	}
	svg, err := plots.Attempts(r).SVG(width, true)
	if err == nil {
		_, err = w.Write(svg)
	}
	return err
}

// fewAttempts is how many a timeline shows better than charts of rates do.
const fewAttempts = 50

func (v *view) addFailure(f *journal.Failure) {
	if f.Result == nil {
		return
	}
	const where = ", in the shrunk failure"
	v.addProofs(f.Result, where)
	if f.To.Attempts > fewAttempts {
		v.addCharts(f.Result, where)
	} else if plots.Charted(f.Result) {
		v.add(section{Title: "Over time" + where, Set: plots.Set{Charts: []*chart.Chart{plots.Attempts(f.Result)}}})
	}
}

func (v *view) addProofs(r *journal.Result, where string) {
	proofs := section{Title: "What went wrong" + where}
	proofs.addProofs(r, "")
	v.add(proofs)
}

func (v *view) addCharts(r *journal.Result, where string) {
	if !plots.Charted(r) {
		v.add(section{Title: "Over time" + where, Set: plots.Set{Notes: []string{"The run was not asked for a series, so there are no charts."}}})
		return
	}
	v.add(section{Title: "Over time" + where, Set: plots.OverTime(r)})
	v.add(section{Title: "A closer look" + where, Set: plots.Details(r)})
}

// headline sums verdicts up. It says "held" of the whole only if each was exercised.
func headline(verdicts []verdict, where string) (journal.Verdict, string) {
	by := map[journal.Verdict][]string{}
	for _, v := range verdicts {
		by[v.Verdict] = append(by[v.Verdict], v.Name)
	}
	switch held, idle := len(by[journal.Held]), by[journal.NotExercised]; {
	case len(verdicts) == 0:
		return journal.NotExercised, "No property was checked"
	case len(by[journal.Violated]) > 0:
		return journal.Violated, "Violated: " + words.List(by[journal.Violated])
	case held == len(verdicts):
		return journal.Held, "Every property held in " + where
	default:
		return journal.NotExercised, "Nothing was violated, but " + where + " did not exercise " + words.List(idle)
	}
}

func comparisonHeadline(c *journal.Comparison) (journal.Verdict, string) {
	by := map[journal.Verdict][]string{}
	for _, row := range c.Rows {
		verdict := verdictCell(row.Properties).Verdict
		by[verdict] = append(by[verdict], row.Name)
	}
	switch held, violated := by[journal.Held], len(by[journal.Violated]); {
	case len(held) == len(c.Rows) && len(held) > 0:
		return journal.Held, "Every property held in every variant"
	case violated == 0:
		return journal.NotExercised, "Nothing was violated, but some variants left a property unchecked or unexercised"
	case violated == len(c.Rows):
		return journal.Violated, "Every variant violated a property"
	case len(held) > 0 && len(c.Axes) < 2:
		return journal.Violated, fmt.Sprintf("%d of %d variants violated a property; every property held with %s", violated, len(c.Rows), quoted(held...))
	default:
		return journal.Violated, fmt.Sprintf("%d of %d variants violated a property", violated, len(c.Rows))
	}
}

// A tile is one headline figure.
type tile struct{ Value, Name, Note string }

func tiles(r *journal.Result) []tile {
	t := total(r)
	if t.calls == 0 {
		return nil
	}
	of := func(group string) string {
		if len(r.Clients) > 1 {
			return ", of " + group
		}
		return ""
	}
	p99 := none
	if t.succeeded > 0 {
		p99 = words.Millis(r.Clients[t.slowest].Latency.P99)
	}
	out := []tile{
		{words.Percent(share(t.succeeded, t.calls)), "succeeded", "of " + words.Count(t.calls, "call")},
		{words.Times(r.Clients[t.loaded].Load), "load", "attempts ÷ first attempts" + of(t.loaded)},
		{words.Times(r.Clients[t.peaked].PeakLoad), "peak load", "in the worst second" + of(t.peaked)},
		{p99, "p99 latency", "when calls succeed" + of(t.slowest)},
		{words.Int(t.Unconfirmed), "unconfirmed", "of " + words.Count(t.Orders, "order")},
	}
	switch {
	case t.Duplicates > 0 || r.Recovery == nil:
		return append(out, tile{words.Int(t.Duplicates), "duplicates", "of " + words.Count(t.Orders, "order")})
	case r.Recovery.Recovered:
		return append(out, tile{words.Millis(r.Recovery.AfterMS), "to recover", "after the last fault"})
	}
	return append(out, tile{"never", "recovered", "after the last fault"})
}

// Promise says what a built-in property means, or nothing for a user's own.
func (v verdict) Promise() string {
	return map[string]string{
		"no-duplicate-orders": "No call leads to two orders at one service.",
		"retry-load":          "Retries stay within their share of first attempts, in every interval.",
		"single-probe":        "A breaker that has opened lets one attempt out at a time, until one succeeds.",
		"breaker-cooldown":    "Nothing is sent during a breaker's cooldown.",
		"no-lost-orders":      "A call that saw success has an order, and was told its id.",
		"safe-retries":        "Only what is safe to repeat is retried.",
		"retry-after":         "No retry comes sooner than the server asked.",
		"deadline":            "Nothing starts or ends after a call's deadline.",
		"backoff":             "Each wait lies within the declared schedule.",
		"rate-limit":          "A limiter admits no more than its burst and rate.",
		"recovers":            "Calls succeed again soon after the last fault.",
		"success-rate":        "Enough of the calls succeed.",
	}[v.Name]
}
