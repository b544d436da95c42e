// Package stacks runs three common retry stacks, unmodified, under 2,000 callers.
// Its tests are the examples.
package stacks
