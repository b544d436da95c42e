// Package lab serves a page on which a user breaks a dependency and fires calls at it.
//
// The page is plain forms, with no script. Each click extends a scenario, which is
// run again from its start on the ordinary engine.
package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/retrysim/retrysim/reports"
)

const maxForm = 4 << 10

// A Lab is the page's handler.
type Lab struct {
	http.Handler

	mu       sync.Mutex // one request at a time
	folder   *folder
	controls controls
}

// Open returns a lab that keeps its experiments in dir, which no other lab may use until Close.
func Open(ctx context.Context, dir string) (*Lab, error) {
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	l := &Lab{folder: f, controls: controls{next: 3, calls: 6, by: 500}}
	if _, err := l.newest(ctx); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", l.handle(l.home))
	mux.Handle("GET /lab.css", http.FileServerFS(assets))
	mux.Handle("POST /experiments", l.handle(l.start))
	mux.Handle("GET /experiments/{number}", l.handleExperiment(l.show))
	mux.Handle("POST /experiments/{number}", l.handleExperiment(l.click))
	mux.Handle("GET /experiments/{number}/chart.svg", l.handleExperiment(chart))
	mux.Handle("GET /experiments/{number}/scenario.yaml", l.handleExperiment(downloadScenario))
	mux.Handle("GET /experiments/{number}/journal.db", l.handleExperiment(l.downloadJournal))
	l.Handler = guard(mux)
	return l, nil
}

// Close frees the folder.
func (l *Lab) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.folder.lock.Close()
}

// A reply is written once the lock is free, so that a slow reader holds up no one.
type reply struct {
	status      int
	contentType string
	body        []byte
	location    string // to redirect to
	filename    string // to download as
}

func (l *Lab) handle(serve func(*http.Request) (reply, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		if err := r.ParseForm(); err != nil {
			http.Error(w, "the form cannot be read: "+err.Error(), http.StatusBadRequest)
			return
		}
		p := l.locked(r, serve)
		if p.location != "" {
			http.Redirect(w, r, p.location, http.StatusSeeOther)
			return
		}
		if p.filename != "" {
			w.Header().Set("Content-Disposition", "attachment; filename="+p.filename)
		}
		w.Header().Set("Content-Type", p.contentType)
		w.WriteHeader(max(p.status, http.StatusOK))
		_, _ = w.Write(p.body)
	})
}

func (l *Lab) locked(r *http.Request, serve func(*http.Request) (reply, error)) reply {
	l.mu.Lock()
	defer l.mu.Unlock()
	p, err := serve(r)
	if err != nil {
		return l.trouble(err, defaults)
	}
	return p
}

func (l *Lab) handleExperiment(serve func(*http.Request, *outcome) (reply, error)) http.Handler {
	return l.handle(func(r *http.Request) (reply, error) {
		number, err := strconv.Atoi(r.PathValue("number"))
		if err != nil {
			return reply{}, errNoExperiment
		}
		o, err := l.folder.load(r.Context(), number)
		if err != nil {
			return reply{}, err
		}
		return serve(r, o)
	})
}

func pageOf(number int) string { return fmt.Sprintf("/experiments/%d", number) }

// newest makes the first experiment if there is none.
func (l *Lab) newest(ctx context.Context) (int, error) {
	numbers, err := l.folder.numbers()
	switch {
	case err != nil:
		return 0, err
	case len(numbers) == 0:
		return l.folder.create(ctx, defaults)
	}
	return numbers[len(numbers)-1], nil
}

func (l *Lab) home(r *http.Request) (reply, error) {
	number, err := l.newest(r.Context())
	return reply{location: pageOf(number)}, err
}

func (l *Lab) start(r *http.Request) (reply, error) {
	s, err := readSettings(r.PostForm)
	if err != nil {
		return l.trouble(err, s), nil
	}
	number, err := l.folder.create(r.Context(), s)
	return reply{location: pageOf(number)}, err
}

func (l *Lab) click(r *http.Request, o *outcome) (reply, error) {
	e, err := l.apply(r.Context(), o, r.PostForm)
	if err == nil {
		err = l.folder.save(r.Context(), e)
	}
	if why, ok := errors.AsType[refusal](err); ok {
		return l.page(r.Context(), o, 0, why)
	}
	return reply{location: pageOf(o.number)}, err
}

func (l *Lab) apply(ctx context.Context, o *outcome, form url.Values) (experiment, error) {
	e, c := o.experiment, &l.controls
	if err := errors.Join(c.nextInput().read(form), c.callsInput().read(form), c.byInput().read(form)); err != nil {
		return e, err
	}
	healed := e
	if o.mode != healthy {
		healed = e.heal()
	}
	switch action := form.Get("do"); action {
	case healthy:
		return healed, nil
	case "flaky":
		return healed.goFlaky(c.next), nil
	case "down":
		if o.mode != action {
			e = healed.goDown()
		}
	case "call":
		return e.fire(ctx, 1, false)
	case "sequence", "concurrent":
		return e.fire(ctx, c.calls, action == "concurrent")
	case "advance":
		e.now += ms(c.by)
	case "second":
		e.now = e.now.Truncate(time.Second) + time.Second
	case "cooldown":
		e.now += o.cooldownLeft()
	default:
		return e, refusal(fmt.Sprintf("The lab has no action %.40q.", action))
	}
	return e, nil
}

func (l *Lab) show(r *http.Request, o *outcome) (reply, error) {
	before := 0
	if err := (input{Name: "before", Label: "The journal's position", Min: 2, Max: 1e9, Number: &before}).read(r.Form); err != nil {
		return reply{}, err
	}
	return l.page(r.Context(), o, int64(before), "")
}

func chart(r *http.Request, o *outcome) (reply, error) {
	width := 840
	if r.Form.Has("narrow") {
		width = 350
	}
	var svg bytes.Buffer
	err := reports.AttemptsSVG(&svg, o.result, width)
	return reply{contentType: "image/svg+xml", body: svg.Bytes()}, err
}

func downloadScenario(_ *http.Request, o *outcome) (reply, error) {
	return reply{contentType: "application/yaml", body: o.source, filename: o.name() + ".yaml"}, nil
}

func (l *Lab) downloadJournal(_ *http.Request, o *outcome) (reply, error) {
	data, err := os.ReadFile(l.folder.path(o.number, ".db"))
	return reply{contentType: "application/vnd.sqlite3", body: data, filename: o.name() + ".db"}, err
}
