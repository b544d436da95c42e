// Package findings shows what ordinary scenarios find in released libraries and in
// common handlers, each beside a set-up that holds. Its tests are the examples.
package findings
