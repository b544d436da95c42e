package stacks

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/properties/simtest"
)

// placeOrder posts one order under its own idempotency key.
func placeOrder(ctx context.Context, client *http.Client, url, id string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/orders", strings.NewReader(`{"cart":"`+id+`"}`))
	if err != nil {
		return err
	}
	req.Header.Set("Idempotency-Key", id)
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= 400 {
		return fmt.Errorf("the order service answered %s", resp.Status)
	}
	return nil
}

// holdsAndRepeats runs one seed 20 times: every property must hold, with one digest.
func holdsAndRepeats(t *testing.T, options ...simtest.Option) {
	t.Helper()
	s := simtest.Load(t, "testdata/fleet.yaml")
	first := simtest.Run(t, s, options...)
	for name, p := range first.Properties {
		require.Equal(t, journal.Held, p.Verdict, "%s: %s", name, p.Detail)
	}
	require.Greater(t, first.Clients["checkout"].Load, 1.05, "the stack should have retried")
	for run := 2; run <= 20; run++ {
		require.Equal(t, first.Digest, simtest.Run(t, s, options...).Digest, "run %d", run)
	}
}
