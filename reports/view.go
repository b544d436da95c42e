package reports

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"sync"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/reports/internal/chart"
	"github.com/retrysim/retrysim/reports/internal/plots"
	"github.com/retrysim/retrysim/reports/internal/words"
)

// These limits keep a page under 2 MB. The page says what they left out.
const (
	maxRows     = 100 // of any table or list
	maxProofs   = 12
	maxDrawn    = 4 // of the proofs
	maxEvidence = 20
	maxSource   = 50_000 // characters, like the rest
	maxCommand  = 4_000
	maxSentence = 400
	maxCell     = 120
)

// Each chart is drawn twice, since an SVG scaled down to a phone has unreadable labels.
const (
	wideWidth   = 1000
	halfWidth   = 484
	narrowWidth = 340
)

// A view is what the page's template reads.
type view struct {
	Kind, Title, About, Facts string
	Status                    journal.Verdict
	Headline                  string
	Verdicts                  []verdict
	Findings, Warnings        []string
	Tiles                     []tile
	Table                     *table
	Sections                  []section

	Replay, Source string
	SourceCut      bool
	ECharts        template.JS
}

type section struct {
	plots.Set
	Title, Intro string
	Tables       []table
	Proofs       []proof
	Folded       bool
	MoreProofs   int
}

// A proof is one violation.
type proof struct {
	Title            string
	Evidence, Events table
	Chart            *chart.Chart
}

func (v *view) add(s section) {
	if len(s.Charts)+len(s.Notes)+len(s.Tables)+len(s.Proofs) > 0 {
		v.Sections = append(v.Sections, s)
	}
}

func (s *section) addProofs(r *journal.Result, prefix string) {
	for _, name := range names(r.Properties) {
		p := r.Properties[name]
		if p.Verdict != journal.Violated {
			continue
		}
		if len(s.Proofs) == maxProofs {
			s.MoreProofs++
			continue
		}
		out := proof{Title: prefix + violationTitle(name, p)}
		if v := p.Violation; v != nil {
			for i, at := range evidenceTimes(v)[:min(maxEvidence, len(v.Evidence))] {
				out.Evidence.add(at, v.Evidence[i].Text)
			}
			out.Evidence.Note = more(len(v.Evidence) - maxEvidence)
			if r.Setup != nil && len(s.Proofs) < maxDrawn && !s.Folded {
				out.addTimeline(r, v)
			}
		}
		s.Proofs = append(s.Proofs, out)
	}
}

func (p *proof) addTimeline(r *journal.Result, v *journal.Violation) {
	// The chart has room for more than the list.
	p.Chart = plots.Timeline(r, v.Timeline[:min(4*maxRows, len(v.Timeline))], v.At)
	for _, e := range v.Timeline[:min(maxRows, len(v.Timeline))] {
		p.Events.add(fmt.Sprintf("%.6fs", e.At.Seconds()), plots.CallName(r.Setup, e.Call), plots.Describe(r.Setup, &e))
	}
	p.Events.Note = more(len(v.Timeline) - maxRows)
}

func more(n int) string {
	if n <= 0 {
		return ""
	}
	return words.Int(n) + " more are not shown."
}

// endsScript matches what would end a script element early, or hide its end.
var endsScript = regexp.MustCompile(`(?i)<(/script|!--)`)

func (v *view) write(w io.Writer, p Page) error {
	v.Replay, v.Source = p.Replay, words.Clip(p.Source, maxSource)
	v.SourceCut = v.Source != p.Source
	v.ECharts = template.JS(endsScript.ReplaceAll(p.ECharts, []byte(`\x3C$1`))) //nolint:gosec // the user's own script
	var page bytes.Buffer                                                       // so that a failure writes nothing
	if err := pageTemplate().ExecuteTemplate(&page, "page.html", v); err != nil {
		return fmt.Errorf("drawing the report: %w", err)
	}
	_, err := page.WriteTo(w)
	return err
}

//go:embed page
var pageFiles embed.FS

var pageTemplate = sync.OnceValue(func() *template.Template {
	clip := func(n int) func(string) string { return func(s string) string { return words.Clip(words.Clean(s), n) } }
	return template.Must(template.New("").Funcs(template.FuncMap{
		"sentence": clip(maxSentence), "cell": clip(maxCell), "command": clip(maxCommand),
		"kept": func(n int) int { return min(n, maxRows) },
		"more": func(n int) string { return more(n - maxRows) },
		"draw": draw,
	}).ParseFS(pageFiles, "page/*"))
})

// A drawing is a chart in all its forms.
type drawing struct {
	Wide, Narrow template.HTML
	Options      template.JS
}

func draw(c *chart.Chart) (drawing, error) {
	width := wideWidth
	if c.Half {
		width = halfWidth
	}
	wide, err := c.SVG(width, false)
	if err != nil {
		return drawing{}, err
	}
	narrow, err := c.SVG(narrowWidth, false)
	if err != nil {
		return drawing{}, err
	}
	options, err := c.ECharts()
	return drawing{template.HTML(wide), template.HTML(narrow), template.JS(options)}, err //nolint:gosec // both renderers escape their text
}
