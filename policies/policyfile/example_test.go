package policyfile_test

import (
	"fmt"

	"github.com/retrysim/retrysim/policies/policyfile"
)

func Example() {
	scenario := []byte(`
version: 1
duration: 60s
clients:
  checkout:
    target: orders
    think: 1s
    policy: {attempts: 4, timeout: 500ms, budget: {ratio: 20%}}
services:
  orders: {}
`)
	config, err := policyfile.Parse("checkout.yaml", scenario, "checkout")
	fmt.Println(config.Attempts, config.Timeout, config.Budget.Ratio, err)

	_, err = policyfile.Parse("policy.yaml", []byte("attempts: 4\ntimeout: 500"), "")
	fmt.Println(err)
	// Output:
	// 4 500ms 0.2 <nil>
	// policy.yaml:2: timeout: "500" has no unit; write 500s or 500ms
}
