package findings

import (
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/properties/simtest"
)

// orders hosts a handler that answers 500 if place fails. keys stands for a table.
func orders(place func(env simtest.ServiceEnv, r *http.Request, keys *sync.Map, key string) error) simtest.Option {
	return simtest.Service("orders", func(env simtest.ServiceEnv) http.Handler {
		var keys sync.Map
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := place(env, r, &keys, r.Header.Get("Idempotency-Key")); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	})
}

// transactional writes the key and the order in one round trip, under a unique index.
func transactional(env simtest.ServiceEnv, r *http.Request, keys *sync.Map, key string) error {
	env.Query(r.Context())
	if _, seen := keys.LoadOrStore(key, true); seen {
		return nil
	}
	return env.Commit(r.Context())
}

func TestHandlerThatCachesOnlySuccesses(t *testing.T) {
	failing := simtest.Variant("failures-after-commit")
	expect(t, journal.Violated, "no-duplicate-orders", failing, orders(func(env simtest.ServiceEnv, r *http.Request, keys *sync.Map, key string) error {
		env.Query(r.Context())
		if _, cached := keys.Load(key); cached {
			return nil
		}
		if err := env.Commit(r.Context()); err != nil {
			return err
		}
		keys.Store(key, true)
		return nil
	}))

	expect(t, journal.Held, "no-duplicate-orders", failing, orders(transactional))
}

func TestHandlerThatChecksAndThenInserts(t *testing.T) {
	doubled := simtest.Variant("doubled-messages")
	expect(t, journal.Violated, "no-duplicate-orders", doubled, orders(func(env simtest.ServiceEnv, r *http.Request, keys *sync.Map, key string) error {
		env.Query(r.Context()) // SELECT
		if _, seen := keys.Load(key); seen {
			return nil
		}
		env.Query(r.Context()) // INSERT
		keys.Store(key, true)
		return env.Commit(r.Context())
	}))

	r := expect(t, journal.Held, "no-duplicate-orders", doubled, orders(transactional))
	assert.Empty(t, r.Properties["no-duplicate-orders"].Detail, "requests raced, so there is no caveat")
}
