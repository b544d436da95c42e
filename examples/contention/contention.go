package main

import (
	"net/http"
	"time"

	"github.com/retrysim/retrysim/netsim"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/simclock"
)

// A race is one run: clients that each need one successful write to one versioned row.
type race struct {
	engine  *simclock.Engine
	link    netsim.Link
	version int

	writes      int
	lastSuccess time.Duration
}

// A client is an actor: a state machine that the engine's timers move on. It never blocks.
type client struct {
	race     *race
	policy   *policies.Policy
	call     policies.Call
	random   simclock.Stream
	attempts uint64
}

// Every draw has a key of its own, so changing the backoff leaves the network's delays alone.
const (
	drawRead = iota
	drawReadReply
	drawWrite
	drawWriteReply
	drawWait
)

// runRace starts all the clients at time 0, and returns when the last has won.
func runRace(seed uint64, clients int, backoff *policies.BackoffConfig) (*race, error) {
	r := &race{
		engine: simclock.New(seed),
		link:   netsim.Link{Latency: simclock.Normal(10*time.Millisecond, 2*time.Millisecond)},
	}
	for i := range clients {
		random := r.engine.Random().With(uint64(i))
		policy, err := policies.New(
			policies.Config{Attempts: policies.Unlimited, Backoff: backoff},
			policies.Options{Clock: r.engine, Seed: random.Named("jitter").Uint64() | 1}, // 0 would ask for a random seed
		)
		if err != nil {
			return nil, err
		}
		c := &client{race: r, policy: policy, call: policy.Begin(policies.CallOptions{}), random: random}
		c.attempt()
	}
	r.engine.Run()
	return r, nil
}

// attempt reads the row's version, and then writes on condition that it still stands.
func (c *client) attempt() {
	if c.policy.Send(&c.call).Stop {
		return
	}
	c.attempts++
	c.send(drawRead, func() {
		read := c.race.version
		c.send(drawReadReply, func() {
			c.send(drawWrite, func() {
				status := c.race.write(read)
				c.send(drawWriteReply, func() { c.done(status) })
			})
		})
	})
}

func (r *race) write(read int) (status int) {
	r.writes++
	if read != r.version {
		return http.StatusConflict
	}
	r.version++
	return http.StatusOK
}

// done asks the policy what comes next, just as a production client's loop does.
func (c *client) done(status int) {
	switch d := c.policy.Done(&c.call, policies.Outcome{Status: status}); {
	case !d.Stop:
		c.race.engine.After(d.Wait, c.draw(drawWait), c.attempt)
	case d.Reason == policies.ReasonSuccess:
		c.race.lastSuccess = c.race.engine.Elapsed()
	}
}

func (c *client) send(purpose uint64, arrive func()) {
	message := c.draw(purpose)
	c.race.engine.After(c.race.link.Delay(message, 0), message, arrive)
}

func (c *client) draw(purpose uint64) simclock.Stream { return c.random.With(c.attempts).With(purpose) }
