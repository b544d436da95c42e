package policies

// Hooks observe a policy. Each is optional, and is called with no lock held.
type Hooks struct {
	// StateChange is called when a breaker changes state.
	StateChange func(StateChange)
}

// A StateChange is one move of a breaker.
type StateChange struct {
	Name     string // as given to [Policy.For]
	From, To State
}
