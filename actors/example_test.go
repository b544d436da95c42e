package actors_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/policies"
)

type printer struct{}

func (printer) Kinds() journal.KindSet { return journal.Kinds(journal.AttemptEnded) }

func (printer) Observe(e *journal.Event) {
	fmt.Printf("%v: attempt %d got %d\n", e.At, e.Attempt, e.Status)
}

// One call backs off through a two-second outage.
func Example() {
	world, err := actors.New(&actors.System{
		Duration: time.Second,
		Clients: map[string]actors.Client{"app": {
			Target: "api",
			Bursts: []actors.Burst{{Calls: 1}},
			Policy: actors.Policy{Attempts: 4, Backoff: &policies.BackoffConfig{Base: time.Second, Jitter: policies.JitterNone}},
		}},
		Services: map[string]actors.Service{"api": {}},
		Faults:   []actors.Fault{{Kind: actors.FaultDown, Target: "api", For: 2 * time.Second}},
	}, actors.Options{Sinks: []journal.Sink{printer{}}})
	if err != nil {
		log.Fatal(err)
	}
	if err := world.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0s: attempt 1 got 503
	// 1s: attempt 2 got 503
	// 3s: attempt 3 got 200
}
