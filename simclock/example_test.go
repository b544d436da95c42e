package simclock_test

import (
	"fmt"
	"time"

	"github.com/retrysim/retrysim/simclock"
)

// A reply races a timeout, and cancels it.
func Example() {
	engine := simclock.New(1)
	random := engine.Random()
	latency := simclock.Uniform(10*time.Millisecond, 20*time.Millisecond)

	timeout := engine.After(time.Second, random.Named("timeout"), func() { fmt.Println("timed out") })
	engine.After(latency.Sample(random.Named("latency")), random.Named("reply"), func() {
		engine.Cancel(timeout)
		fmt.Println("reply after", engine.Elapsed())
	})
	engine.Run()
	// Output: reply after 17.757713ms
}
