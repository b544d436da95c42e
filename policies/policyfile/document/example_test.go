package document_test

import (
	"fmt"
	"log"

	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/policies/policyfile/document"
)

func Example() {
	doc, err := document.Parse("policy.yaml", []byte("attempts: 1_000\nbudget: {ratio: 20%}"))
	if err != nil {
		log.Fatal(err)
	}
	if doc, err = doc.Set("budget.kind", "Lifetime"); err != nil {
		log.Fatal(err)
	}
	var c policies.Config
	if err := doc.Decode("", &c); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s%s", document.Encode(c).Marshal(), doc.Where("budget.ratio"))
	// Output:
	// attempts: 1000
	// budget: {kind: lifetime, ratio: 0.2}
	// policy.yaml:2
}
