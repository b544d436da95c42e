package policies

// A FieldError says what is wrong with one field of a configuration.
type FieldError struct {
	Path    string // the field's keys as in a file, joined by dots: "backoff.base"
	Problem string // what is wrong, and how to mend it
}

func (e *FieldError) Error() string { return e.Path + ": " + e.Problem }

// Validate returns a *FieldError for the first field that is out of range.
func (c Config) Validate() error {
	if c.Attempts < 0 {
		return &FieldError{"attempts", "must be at least 1"}
	}
	return nil
}

// Validate returns a *FieldError for the first field that is out of range.
func (c LimiterConfig) Validate() error {
	if c.Rate < 0 {
		return &FieldError{"rate", "must not be negative"}
	}
	return nil
}
