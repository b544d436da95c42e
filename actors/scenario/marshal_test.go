package scenario

import (
	"flag"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/retrysim/retrysim/actors"
	"github.com/retrysim/retrysim/actors/internal/check"
	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/policies/policyfile/document"
	"github.com/retrysim/retrysim/simclock"
)

func TestMain(m *testing.M) {
	// The command line is parsed later, so it can still choose another seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func assertRoundTrip(t require.TestingT, s *Scenario) {
	data, err := s.Marshal()
	require.NoError(t, err)
	back, err := Parse("f", data, Options{})
	require.NoError(t, err, "%s", data)
	require.Equal(t, s, back, "%s", data)
}

func TestMarshalRoundTrips(t *testing.T) {
	text := rapid.Map(rapid.OneOf(
		rapid.String(),
		rapid.StringOf(rapid.RuneFrom([]rune(" \t\n:#-?,.'\"\\{}[]&*!|>%@`~<=a1é\u00a0\u2028"))),
		rapid.SampledFrom([]string{"null", "Null", "~", "<<", "true", "no", "010", "1e3", "0x1f", "1_0", ".inf", "---", "12:30", "2001-01-01", "a - b", "a ? b"}),
	), norm.NFC.String)
	name := text.Filter(func(s string) bool { return check.Name("", s) == nil })
	span := rapid.Map(rapid.Int64Range(1, int64(8760*time.Hour)), func(n int64) time.Duration { return time.Duration(n) })
	rapid.Check(t, func(t *rapid.T) {
		s := everyKey()
		s.Name, s.About, s.Digest = text.Draw(t, "name"), text.Draw(t, "about"), text.Draw(t, "digest")
		s.Requires = append(s.Requires, text.Draw(t, "requires"))
		s.Seed, s.Drain = rapid.Uint64().Draw(t, "seed"), span.Draw(t, "drain")
		s.Network.Loss = rapid.Float64Range(0, 1).Draw(t, "loss")
		service := name.Filter(func(n string) bool { return n != "api" }).Draw(t, "service")
		s.Services[service] = actors.Service{
			Time:    simclock.Normal(span.Draw(t, "mean"), 0),
			Queue:   rapid.SampledFrom([]int{policies.Zero, 0, 1, policies.Unlimited}).Draw(t, "queue"),
			Limiter: &policies.LimiterConfig{Rate: rapid.Float64Range(1e-12, 9e9).Draw(t, "rate")},
		}
		s.Faults[1].Target = service
		s.Variants = []Variant{{name.Draw(t, "variant"), []Change{{document.Join("services", service, "workers"), "2"}}}}
		switch rapid.IntRange(0, 2).Draw(t, "properties") {
		case 0:
			s.Properties = nil
		case 1:
			s.Properties = map[string]Property{}
		}
		assertRoundTrip(t, s)
	})
}

func TestMarshalLeavesOutVariantsThatNoLongerApply(t *testing.T) {
	s := parse(t, small+"variants: [{name: a, set: {faults.1.at: 3s}}, {name: b}]", sets(t, "faults=null"))
	data, err := s.Marshal()
	require.NoError(t, err)
	assert.Equal(t, []Variant{{Name: "b"}}, parse(t, string(data), Options{}).Variants)
	assert.Len(t, s.Variants, 2)

	s.Duration = 0
	_, err = s.Marshal()
	assert.ErrorContains(t, err, "duration")
}

func TestCloneSharesNothing(t *testing.T) {
	s := everyKey()
	s.Services["api"].Downstream.Policy = everyKey().Clients["closed"].Policy
	clone := s.Clone()
	require.Equal(t, s, clone)
	var walk func(a, b reflect.Value)
	walk = func(a, b reflect.Value) {
		switch kind := a.Kind(); {
		case kind == reflect.Struct:
			for i := range a.NumField() {
				walk(a.Field(i), b.Field(i))
			}
		case kind != reflect.Pointer && kind != reflect.Map && kind != reflect.Slice || a.IsNil():
		case a.Pointer() == b.Pointer():
			t.Errorf("a %s is shared", a.Type())
		case kind == reflect.Pointer:
			walk(a.Elem(), b.Elem())
		case kind == reflect.Map:
			for _, key := range a.MapKeys() {
				walk(a.MapIndex(key), b.MapIndex(key))
			}
		default:
			for i := range a.Len() {
				walk(a.Index(i), b.Index(i))
			}
		}
	}
	walk(reflect.ValueOf(s), reflect.ValueOf(clone))
}

// Whatever loads must be saved and load the same again.
func FuzzParse(f *testing.F) {
	data, err := os.ReadFile(fixture)
	require.NoError(f, err)
	f.Add(data)
	f.Add([]byte(small + "about: |\n  a\nvariants:\n- name: &n a\n  set: {name: *n, <<: {faults.0: ~}}\n"))
	f.Add([]byte(`{"duration":"1s","clients":{"a":{"target":"b"}},"services":{"b":null}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse("f", data, Options{})
		if err != nil {
			require.Regexp(t, `^f(:\d+)?: `, err.Error())
			return
		}
		assertRoundTrip(t, s)
	})
}

func FuzzSet(f *testing.F) {
	f.Add("faults.0=null", `services."a.b".time={uniform: [0, 1s]}`)
	f.Add("properties.retry-load.max=1.5", "clients.app.policy.breaker.probes=null")
	f.Add("clients.app.policy={attempts: unlimited}", "about='a: b'")
	base := parse(f, small, Options{})
	f.Fuzz(func(t *testing.T, first, second string) {
		var o Options
		for _, flag := range []string{first, second} {
			if c, err := ParseChange(flag); err == nil {
				o.Set = append(o.Set, c)
			}
		}
		s, err := base.With(o)
		if err != nil {
			require.Regexp(t, `^--set `, err.Error())
			return
		}
		assertRoundTrip(t, s)
	})
}
