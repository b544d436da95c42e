package actors

import "github.com/retrysim/retrysim/policies"

// Validate returns a *policies.FieldError for the first thing that is wrong.
func (s *System) Validate() error {
	if s.Duration <= 0 {
		return &policies.FieldError{Path: "duration", Problem: "must be above 0"}
	}
	return nil
}
