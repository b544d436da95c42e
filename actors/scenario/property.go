package scenario

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/retrysim/retrysim/actors/internal/check"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/policies/policyfile/document"
)

var defaultProperties = []string{"no-duplicate-orders", "retry-load", "single-probe"}

// propertySettings has each built-in property, with the keys it takes beside "optional".
var propertySettings = map[string][]string{
	"no-duplicate-orders": nil,
	"retry-load":          {"max", "window", "reserve"},
	"single-probe":        nil,
	"breaker-cooldown":    nil,
	"no-lost-orders":      nil,
	"safe-retries":        nil,
	"retry-after":         nil,
	"deadline":            nil,
	"backoff":             nil,
	"rate-limit":          nil,
	"recovers":            {"within", "to"},
	"success-rate":        {"min"},
}

// Checked returns the properties to check in a new map: the three defaults if
// Properties is nil, and each with the defaults of its settings filled in. A
// setting of policies.Zero stays so.
func (s *Scenario) Checked() map[string]Property {
	checked := maps.Clone(s.Properties)
	if checked == nil {
		checked = map[string]Property{}
		for _, name := range defaultProperties {
			checked[name] = Property{Optional: true}
		}
	}
	if p, ok := checked["retry-load"]; ok {
		p.Max, p.Window = cmp.Or(p.Max, 1.2), cmp.Or(p.Window, 10*time.Second)
		checked["retry-load"] = p
	}
	if p, ok := checked["recovers"]; ok {
		p.Within, p.To = cmp.Or(p.Within, 30*time.Second), cmp.Or(p.To, 0.9)
		checked["recovers"] = p
	}
	return checked
}

func (s *Scenario) validateProperty(name string, p Property) error {
	takes, builtin := propertySettings[name]
	if !builtin && !slices.Contains(s.Requires, "property "+name) {
		return unknownProperty(name)
	}
	for _, setting := range [...]struct {
		key   string
		given bool
	}{{"max", p.Max != 0}, {"window", p.Window != 0}, {"reserve", p.Reserve != 0}, {"within", p.Within != 0}, {"to", p.To != 0}, {"min", p.Min != 0}} {
		if setting.given && !slices.Contains(takes, setting.key) {
			return check.Problem(setting.key, "is not a setting of %s, which takes only %s", name, strings.Join(append(slices.Clone(takes), "optional"), ", "))
		}
	}
	return cmp.Or(
		check.That(p.Max == 0 || p.Max >= 1 && p.Max <= 1000, "max", "is a load, from 1 to 1000; 1.2 allows one retry for five first attempts"),
		check.Duration("window", p.Window, policies.Zero),
		check.Count("reserve", p.Reserve, 1e9),
		check.Duration("within", p.Within, policies.Zero),
		check.Share("to", p.To),
		check.Share("min", p.Min),
		check.That(p.Min != 0 || name != "success-rate", "min",
			"missing or 0, so nothing could fail it; give the share of calls that must succeed, as in {min: 0.99}"),
	)
}

func unknownProperty(name string) error {
	return check.Problem("", "unknown property; %s", document.Suggest(name, slices.Collect(maps.Keys(propertySettings))))
}
