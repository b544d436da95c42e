package lab

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"time"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/reports/sqlite"
)

//go:embed lab.html lab.css
var assets embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"ms": millis}).ParseFS(assets, "lab.html"))

const pageSize = 100

type view struct {
	Number      int
	Experiments []int
	Problem     string

	Now                     time.Duration
	Mode, ModeNote          string
	Breaker, BreakerNote    string
	Cooling                 bool
	Next, Calls, By         input
	Settings                []input
	Summary, Digest, Limits string

	Counters []counter
	Bursts   []burstRow // newest first
	Events   []eventRow
	Total    string
	Newer    string // links to the neighbouring pages of the journal
	Older    string
}

type counter struct{ Label, Value string }

// page shows the journal from below the event numbered before, or with 0 from its end.
func (l *Lab) page(ctx context.Context, o *outcome, before int64, why refusal) (reply, error) {
	entries, err := sqlite.Newest(ctx, l.folder.path(o.number, ".db"), before, pageSize)
	if err != nil {
		return reply{}, err
	}
	numbers, err := l.folder.numbers()
	if err != nil {
		return reply{}, err
	}
	v := view{
		Number: o.number, Experiments: numbers, Problem: string(why),
		Now: o.now, Mode: o.mode, ModeNote: o.modeNote(), Cooling: o.cooldownLeft() > 0,
		Next: l.controls.nextInput(), Calls: l.controls.callsInput(), By: l.controls.byInput(),
		Settings: o.settings.inputs(), Summary: o.settings.String(), Digest: o.result.Digest,
		Limits:   fmt.Sprintf("%s calls, %d faults and %.0f virtual hours", commas(maxCalls), maxFaults, horizon.Hours()),
		Counters: counters(o.result.Clients[client]), Bursts: slices.Clone(o.rows), Total: commas(o.events),
	}
	v.Breaker, v.BreakerNote = o.breakerNote()
	slices.Reverse(v.Bursts)
	for _, entry := range entries {
		v.Events = append(v.Events, describe(entry))
	}
	if len(entries) > 0 {
		link := func(before int64) string {
			if before > o.events {
				return pageOf(o.number) + "#journal"
			}
			return fmt.Sprintf("%s?before=%d#journal", pageOf(o.number), before)
		}
		if first := entries[0].Seq; first < o.events {
			v.Newer = link(first + pageSize + 1)
		}
		if last := entries[len(entries)-1].Seq; last > 1 {
			v.Older = link(last)
		}
	}
	if why != "" {
		return render("page", v, http.StatusBadRequest), nil
	}
	return render("page", v, http.StatusOK), nil
}

// trouble is the page for an error that leaves no experiment to show. It offers a new one with s.
func (l *Lab) trouble(err error, s settings) reply {
	status := http.StatusInternalServerError
	if _, ok := err.(refusal); ok { //nolint:errorlint // A wrapped one is about a file, not the request.
		status = http.StatusBadRequest
	} else if errors.Is(err, errNoExperiment) {
		status = http.StatusNotFound
	}
	numbers, _ := l.folder.numbers()
	return render("trouble", view{Problem: err.Error(), Experiments: numbers, Settings: s.inputs()}, status)
}

func render(name string, v view, status int) reply {
	var b bytes.Buffer
	if err := templates.ExecuteTemplate(&b, name, v); err != nil {
		panic(err) // the template is embedded, and the writer cannot fail
	}
	return reply{status: status, contentType: "text/html; charset=utf-8", body: b.Bytes()}
}

func counters(c journal.ClientResult) []counter {
	return []counter{
		{"calls", commas(c.Calls)},
		{"succeeded", commas(c.Succeeded)},
		{"out of attempts", commas(c.Failed.Attempts)},
		{"stopped by budget", commas(c.Failed.Budget)},
		{"stopped by breaker", commas(c.Failed.Breaker)},
		{"attempts sent", commas(c.Attempts)},
		{"of them retries", commas(c.Attempts - c.FirstAttempts)},
		{"breaker trips", commas(c.BreakerTrips)},
	}
}

func (h *history) modeNote() string {
	switch h.mode {
	case healthy:
		return "Every request succeeds."
	case "flaky":
		return "It will fail " + count(h.failuresLeft, "more request") + "."
	default:
		return "Every request gets 503."
	}
}

func (h *history) breakerNote() (state, note string) {
	switch left := h.cooldownLeft(); {
	case h.settings.threshold == 0:
		return "none", "Every call is sent."
	case h.breaker == journal.Closed:
		return h.breaker.String(), "Calls go through."
	case left > 0:
		return h.breaker.String(), "It refuses calls for " + millis(left) + " more."
	default:
		return h.breaker.String(), "The cooldown is over: the next call is the probe."
	}
}
