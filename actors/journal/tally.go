package journal

import (
	"slices"
	"strings"
)

// A Tally is one property's verdict over many runs. It does not depend on their order.
type Tally struct {
	// Verdict is violated if any run was, and otherwise held if any run held.
	Verdict      Verdict `json:"verdict"`
	Held         int     `json:"held"` // runs, like the next two
	Violated     int     `json:"violated"`
	NotExercised int     `json:"not_exercised"`
	Exercised    int64   `json:"exercised"` // times, in all runs
	Inferred     bool    `json:"inferred,omitempty"`
	// Caveats are those in the Detail of the runs that did not violate it.
	Caveats []Caveat `json:"caveats,omitempty"`
}

// A Caveat is a limit of a verdict. Those that differ only in their figures count as one.
type Caveat struct {
	Text string `json:"text"` // with the figures of one of the runs
	Runs int    `json:"runs"`
}

// Add counts one more run.
func (t *Tally) Add(p PropertyResult) {
	one := Tally{Exercised: p.Exercised, Inferred: p.Inferred}
	switch p.Verdict {
	case Violated:
		one.Violated = 1
	case Held:
		one.Held = 1
	default:
		one.NotExercised = 1
	}
	if p.Verdict != Violated && p.Detail != "" {
		for text := range strings.SplitSeq(p.Detail, "; ") {
			if i, seen := findCaveat(one.Caveats, text); !seen {
				one.Caveats = slices.Insert(one.Caveats, i, Caveat{text, 1})
			}
		}
	}
	t.Join(one)
}

// Join counts the runs of another tally.
func (t *Tally) Join(other Tally) {
	t.Held += other.Held
	t.Violated += other.Violated
	t.NotExercised += other.NotExercised
	t.Exercised += other.Exercised
	t.Inferred = t.Inferred || other.Inferred
	switch {
	case t.Violated > 0:
		t.Verdict = Violated
	case t.Held > 0:
		t.Verdict = Held
	default:
		t.Verdict = NotExercised
	}
	t.Caveats = slices.Clone(t.Caveats) // a copy of t may share them
	for _, c := range other.Caveats {
		if i, seen := findCaveat(t.Caveats, c.Text); seen {
			t.Caveats[i] = Caveat{min(c.Text, t.Caveats[i].Text), c.Runs + t.Caveats[i].Runs}
		} else {
			t.Caveats = slices.Insert(t.Caveats, i, c)
		}
	}
}

// findCaveat leaves figures out, or a long sweep would keep a caveat for each run.
func findCaveat(sorted []Caveat, text string) (place int, seen bool) {
	words := func(text string) []string {
		return slices.DeleteFunc(strings.Fields(text), func(word string) bool { return '0' <= word[0] && word[0] <= '9' })
	}
	return slices.BinarySearchFunc(sorted, words(text), func(c Caveat, want []string) int { return slices.Compare(words(c.Text), want) })
}
