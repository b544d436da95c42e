package journal_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/journal"
)

// A Table keeps something about each call, at the cost of a slice.
func Example() {
	var attempts journal.Table[int]
	call := journal.NewID(0, 7)
	for _, e := range []journal.Event{{Kind: journal.AttemptSent, Call: call}, {Kind: journal.AttemptSent, Call: call}} {
		*attempts.At(e.Call)++
	}
	fmt.Println("call", call.Serial(), "made", *attempts.At(call), "attempts")
	// Output: call 7 made 2 attempts
}

func TestTableKeepsValuesAsItGrowsInAnyOrder(t *testing.T) {
	var table journal.Table[journal.ID]
	id := func(i uint64) journal.ID { return journal.NewID(int32(i%3), i*i%20_011) }
	for i := range uint64(10_000) {
		require.Zero(t, *table.At(id(i)))
		*table.At(id(i)) = id(i)
	}
	for i := range uint64(10_000) {
		require.Equal(t, id(i), *table.At(id(i)))
	}
}
