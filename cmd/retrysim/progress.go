package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A progress tells standard error how far a long job has got: with a bar on a
// terminal, and elsewhere with a line now and then. A short job shows nothing.
// It is not safe for concurrent use.
type progress struct {
	out  io.Writer
	unit string
	bar  *progressbar.ProgressBar
	next time.Time // nothing is shown before this
	tty  bool
}

const (
	barAfter  = 500 * time.Millisecond
	lineEvery = 10 * time.Second
)

// newProgress counts in a unit such as "seeds".
func newProgress(e *env, unit string) *progress {
	p := &progress{out: e.stderr, unit: unit, next: time.Now().Add(lineEvery)}
	if f, ok := e.stderr.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		p.tty, p.next = true, time.Now().Add(barAfter)
	}
	return p
}

func (p *progress) set(done, total int) {
	switch {
	case time.Now().Before(p.next):
	case !p.tty:
		p.next = time.Now().Add(lineEvery)
		fmt.Fprintf(p.out, "%d of %d %s\n", done, total, p.unit)
	case p.bar == nil:
		p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(p.out), progressbar.OptionSetDescription(p.unit),
			progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond))
	default:
		_ = p.bar.Set(done) // a bar that cannot be drawn is no reason to stop
	}
}

// clear removes the bar.
func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
