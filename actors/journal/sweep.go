package journal

// A Sweep is one scenario over many seeds. Its JSON is that of `retrysim sweep --json`.
type Sweep struct {
	Version     int      `json:"version"`
	Scenario    string   `json:"scenario"`
	Chaos       bool     `json:"chaos"`
	Runs        int      `json:"runs"`
	FailedSeeds []string `json:"failed_seeds"` // ascending
	// Digest covers all runs, and is the same however they were split.
	Digest     string           `json:"digest"`
	OK         bool             `json:"ok"`
	Properties map[string]Tally `json:"properties"`
	// Unexercised names the properties that the scenario lists and no run exercised.
	Unexercised []string `json:"unexercised,omitempty"`
	// Figures is the spread of the main figures over the runs.
	Figures []Spread `json:"figures"`
	Failure *Failure `json:"failure,omitempty"`

	About string `json:"-"`
}

// A Spread is how one figure varied from run to run.
type Spread struct {
	Name   string  `json:"name"` // such as "load"
	Unit   string  `json:"unit"` // "%", "×", "ms" or ""
	Min    float64 `json:"min"`
	P5     float64 `json:"p5"`
	Median float64 `json:"median"`
	P95    float64 `json:"p95"`
	Max    float64 `json:"max"`
	// Histogram counts runs in equal bins from Min to Max.
	Histogram []int `json:"histogram"`
}

// A Failure is a failing seed, cut down.
type Failure struct {
	Seed     uint64 `json:"seed,string"` // at which it was found
	Property string `json:"property"`
	From     Size   `json:"from"`
	To       Size   `json:"to"`
	File     string `json:"file,omitempty"` // the replay file
	// Result is the run of the shrunk scenario.
	Result *Result `json:"-"`
}

// Size is how much there is to read in a run.
type Size struct {
	Callers    int     `json:"callers"`
	Faults     int     `json:"faults"`
	Calls      int64   `json:"calls"`
	Attempts   int64   `json:"attempts"`
	DurationMS float64 `json:"duration_ms"`
}
