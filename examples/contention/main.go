// Contention compares backoffs when many clients race to update one row. The
// model is that of the AWS article "Exponential Backoff And Jitter".
//
// It shows how to write an actor of your own, for a system that a scenario file
// cannot describe: simclock keeps the time, netsim delays the messages, and
// policies decides when to retry.
//
//	go run ./contention -clients 100 -runs 400
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"text/tabwriter"
	"time"

	"github.com/aclements/go-moremath/stats"

	"github.com/retrysim/retrysim/policies"
)

var backoffs = []struct {
	name   string
	config *policies.BackoffConfig
}{
	{"none", nil},
	{"exponential", capped(10*time.Millisecond, policies.JitterNone)},
	{"equal", capped(10*time.Millisecond, policies.JitterEqual)},
	{"full", capped(10*time.Millisecond, policies.JitterFull)},
	{"decorrelated", capped(5*time.Millisecond, policies.JitterDecorrelated)},
}

func capped(base time.Duration, jitter policies.Jitter) *policies.BackoffConfig {
	return &policies.BackoffConfig{Base: base, Cap: 2 * time.Second, Jitter: jitter}
}

func main() {
	clients := flag.Int("clients", 50, "clients that race for the row")
	runs := flag.Int("runs", 100, "runs of each backoff, on seeds 1 and up")
	flag.Parse()
	if err := report(os.Stdout, *clients, *runs); err != nil {
		log.Fatal(err)
	}
}

// report writes the mean and standard deviation of each backoff's work and time.
func report(w io.Writer, clients, runs int) error {
	if clients < 1 || runs < 2 {
		return errors.New("-clients must be at least 1, and -runs at least 2")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "backoff\twrites\tsd\tlast success (ms)\tsd")
	for _, b := range backoffs {
		writes, lastMS, err := measure(clients, runs, b.config)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.0f\t%.0f\n", b.name, writes.Mean(), writes.StdDev(), lastMS.Mean(), lastMS.StdDev())
	}
	return table.Flush()
}

func measure(clients, runs int, backoff *policies.BackoffConfig) (writes, lastMS stats.Sample, err error) {
	for i := range runs {
		r, err := runRace(uint64(i+1), clients, backoff)
		if err != nil {
			return writes, lastMS, err
		}
		writes.Xs = append(writes.Xs, float64(r.writes))
		lastMS.Xs = append(lastMS.Xs, r.lastSuccess.Seconds()*1000)
	}
	return writes, lastMS, nil
}
