package properties_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/properties"
)

var recordDigests = flag.Bool("record-digests", false, "rewrite testdata/digests.txt")

// Users' replay files hold digests, so a recorded one may change only when a wrong
// result is corrected. CI runs this on other processors too.
func TestRecordedDigests(t *testing.T) {
	t.Parallel()
	const file, everyFault = "testdata/digests.txt", "testdata/every-fault.yaml"
	var got strings.Builder
	for _, name := range append(scenario.Builtins(), everyFault) {
		s, err := scenario.Load(name, scenario.Options{})
		require.NoError(t, err)
		c, err := properties.Compare(t.Context(), s, properties.CompareOptions{})
		require.NoError(t, err)
		for _, row := range c.Rows {
			fmt.Fprintf(&got, "%s %s/%s", row.First.Digest, s.Name, cmp.Or(row.First.Variant, row.Name))
			for _, property := range slices.Sorted(maps.Keys(row.Properties)) {
				fmt.Fprintf(&got, " %s=%s", property, row.Properties[property].Verdict)
			}
			got.WriteString("\n")
		}
	}

	s, err := scenario.Load(everyFault, scenario.Options{Set: []scenario.Change{{Path: "properties", Value: "{}"}}})
	require.NoError(t, err)
	sweep, err := properties.Sweep(t.Context(), s, properties.SweepOptions{Seeds: 10, Chaos: true})
	require.NoError(t, err)
	fmt.Fprintf(&got, "%s every-fault, 10 seeds of chaos\n", sweep.Digest)

	if *recordDigests {
		require.NoError(t, os.WriteFile(file, []byte(got.String()), 0o644))
	}
	want, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, string(want), got.String())
}
