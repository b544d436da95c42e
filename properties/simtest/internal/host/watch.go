package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The watchdog counts ticks, not time, so a suspended process does not set it off.
const (
	tick        = 250 * time.Millisecond
	lockedTicks = 8   // with every goroutine blocked, and one of them on a mutex
	stillTicks  = 120 // in any other state
)

// watch waits, in real time, for the run to end or its virtual time to stop.
func (d *driver) watch(ctx context.Context, done <-chan error) error {
	ticker := time.NewTicker(tick) //nolint:forbidigo // the one part that runs in real time
	defer ticker.Stop()
	var last uint64
	for still := 0; ; {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
		}
		if beats := d.beats.Load(); beats != last {
			last, still = beats, 0
		} else if still++; still%lockedTicks == 0 {
			if err := cmp.Or(ctx.Err(), d.stopped(still >= stillTicks, time.Duration(still)*tick)); err != nil && d.beats.Load() == last {
				d.abandoned = true
				return d.note(err) // which ends the run if it ever moves again
			}
		}
	}
}

func (d *driver) stopped(patienceOver bool, real time.Duration) error {
	all := d.hosted()
	onMutex := func(g *goroutine) bool { return strings.Contains(g.state, "Mutex.") }
	holdsTime := func(g *goroutine) bool { return !strings.Contains(g.state, "(durable)") }
	switch {
	case slices.ContainsFunc(all, func(g goroutine) bool { return onMutex(&g) }) &&
		!slices.ContainsFunc(all, func(g goroutine) bool { return holdsTime(&g) && !onMutex(&g) }):
		return fmt.Errorf("virtual time has stopped: it cannot pass while a goroutine waits for a mutex, and the holder is waiting for it to pass; "+
			"release the mutex before a request, a sleep or a Query, or lock with a channel%s", places(all, onMutex))
	case patienceOver:
		return fmt.Errorf("the run has stood still for %v of real time: hosted code is in a loop, or waits for something outside the simulation, "+
			"such as a socket or a channel made before the run%s", real, places(all, holdsTime))
	default:
		return nil
	}
}

// leaked explains the panic with which a bubble ends if it has goroutines left.
func (d *driver) leaked(p any) error {
	left := d.hosted()
	if len(left) == 0 {
		return fmt.Errorf("hosted code cannot run here: %v", p)
	}
	return fmt.Errorf("hosted code leaked goroutines: they were still there %v after every call had returned; end them with their call's context, or in Cleanup%s",
		grace, places(left, func(*goroutine) bool { return true }))
}
