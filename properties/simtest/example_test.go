package simtest_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/retrysim/retrysim/properties/simtest"
)

// Run makes one run and leaves the judging to the test. Check, with the same
// arguments, runs many seeds and fails the test with a shrunk replay file.
func Example() {
	t := exampleT{} // in a test, its own t

	s := simtest.Load(t, "order-lab")
	result := simtest.Run(t, s, simtest.Variant("response-cache"))
	fmt.Println("with a response cache:", result.Properties["no-duplicate-orders"].Verdict)

	result = simtest.Run(t, s, simtest.Set("services.orders.store", "transactional"), simtest.Seed(7))
	fmt.Println("with the key in the order's transaction:", result.Properties["no-duplicate-orders"].Verdict)
	// Output:
	// with a response cache: violated
	// with the key in the order's transaction: held
}

// exampleT stands in for the *testing.T that an example lacks.
type exampleT struct{ testing.TB }

func (exampleT) Helper()                  {}
func (exampleT) Context() context.Context { return context.Background() }
