package shop

import (
	"testing"

	"github.com/retrysim/retrysim/properties/simtest"
)

func TestStores(t *testing.T) {
	for name, store := range map[string]string{"sound": "transactional", "it's a cache (v1+)": "response-cache", "no/keys": "none"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			simtest.Check(t, simtest.Load(t, "order-lab"), simtest.Set("services.orders.store", store))
		})
	}
}
