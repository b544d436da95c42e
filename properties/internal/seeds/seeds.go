// Package seeds makes the runs of a shard on several cores.
package seeds

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/properties/internal/diverge"
	"github.com/retrysim/retrysim/properties/internal/shard"
	"github.com/retrysim/retrysim/simclock"
)

const (
	repeatOneIn = 20
	tick        = 100 * time.Millisecond
	ticksToSave = 10
)

// An Error is a run that could not be made, and that ends the sweep.
type Error struct {
	Seed uint64
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("seed %d: %v", e.Seed, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// A Pool makes the runs that State lacks, and adds them to it.
type Pool struct {
	State *shard.State
	// Run makes one run, with the sink attached unless it is nil.
	Run  func(ctx context.Context, seed uint64, sink journal.Sink) (*journal.Result, error)
	Jobs int
	// FailFast starts no run after one has failed. Every lower seed is still finished.
	FailFast bool
	// Save and Progress, if set, are called now and then from Work's goroutine, and at its end.
	Save     func(state []byte) error
	Progress func(done, total int)

	// Lowest is the lowest failing run that Work made.
	Lowest *journal.Result

	next   atomic.Int64
	halted atomic.Bool
	mu     sync.Mutex // State, Lowest and err
	err    *Error
}

// Work returns when all runs are finished, or with the reason why they are not.
func (p *Pool) Work(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := p.report(true); err != nil {
		return err
	}
	p.next.Store(int64(p.State.Done))
	plan, finished := p.State.Plan, maps.Clone(p.State.Ahead)
	var workers sync.WaitGroup
	for range min(p.Jobs, plan.Runs()-p.State.Finished()) {
		workers.Go(func() { p.work(ctx, plan, finished) })
	}
	done := make(chan struct{})
	go func() { workers.Wait(); close(done) }()
	if err := p.watch(done); err != nil {
		cancel()
		<-done
		return err
	}
	if p.err != nil {
		return p.err
	}
	return ctx.Err()
}

func (p *Pool) watch(done <-chan struct{}) error {
	ticker := time.NewTicker(tick) //nolint:forbidigo // it paces saving and progress, which no result depends on
	defer ticker.Stop()
	for ticks := 1; ; ticks++ {
		select {
		case <-done:
			return p.report(true)
		case <-ticker.C:
			p.mu.Lock()
			// Saving holds the workers up, so a long list of seeds is saved less often.
			save := ticks >= ticksToSave+(len(p.State.Failed)+len(p.State.Stopped.Seeds))/10_000
			p.mu.Unlock()
			if save {
				ticks = 0
			}
			if err := p.report(save); err != nil {
				return err
			}
		}
	}
}

func (p *Pool) report(save bool) (err error) {
	var state []byte
	p.mu.Lock()
	done, total := p.State.Finished(), p.State.Runs()
	if save && p.Save != nil {
		state, err = p.State.Encode()
	}
	p.mu.Unlock()
	if state != nil {
		err = p.Save(state)
	}
	if err == nil && p.Progress != nil {
		p.Progress(done, total)
	}
	return err
}

func (p *Pool) work(ctx context.Context, plan shard.Plan, finished map[int]bool) {
	seed, returned := uint64(0), false
	defer func() {
		// The seed is what makes a plug-in's panic, or its t.Fatal, repeatable.
		if cause := recover(); cause != nil {
			p.fail(seed, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		} else if !returned {
			p.fail(seed, errors.New("the run's goroutine was ended, as by t.Fatal"))
		}
	}()
	for !p.halted.Load() && ctx.Err() == nil {
		n := int(p.next.Add(1) - 1)
		if n >= plan.Runs() {
			break
		}
		if seed = plan.Seed(n); !finished[n] {
			p.one(ctx, n, seed)
		}
	}
	returned = true
}

func (p *Pool) one(ctx context.Context, n int, seed uint64) {
	run := func(sink journal.Sink) (*journal.Result, error) { return p.Run(ctx, seed, sink) }
	var (
		r          *journal.Result
		difference *diverge.Difference
		err        error
	)
	twice := repeated(seed)
	if twice {
		r, difference, err = diverge.Twice(run)
	} else {
		r, err = run(nil)
	}
	var o shard.Outcome
	switch {
	case err == nil:
		o = shard.Ran(r)
		if o.Repeated = twice; difference != nil {
			o.Difference = difference.String()
		}
	case errors.Is(err, actors.ErrLimit) || errors.Is(err, actors.ErrStuck):
		o = shard.Stopped(seed, err)
	case ctx.Err() != nil:
		return
	default:
		p.fail(seed, err)
		return
	}
	if p.FailFast && (err != nil || !r.OK) {
		p.halted.Store(true)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.State.Add(n, o)
	if err == nil && !r.OK && (p.Lowest == nil || seed < p.Lowest.Seed) {
		p.Lowest = r
	}
}

func (p *Pool) fail(seed uint64, err error) {
	p.halted.Store(true)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil || seed < p.err.Seed {
		p.err = &Error{seed, err}
	}
}

// repeated picks seed 1 and one of each later twenty. Its place among them
// varies, or some shards would get all the repeats.
func repeated(seed uint64) bool {
	block, place := (seed-1)/repeatOneIn, (seed-1)%repeatOneIn
	if block == 0 {
		return place == 0
	}
	return place == simclock.NewStream(block).Below(repeatOneIn)
}
