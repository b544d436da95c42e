package store_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errRefused = errors.New("the server refused")

func TestOneKeyFromTwoProcesses(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d database) {
		servers := startServers(t, d, 2)
		var mu sync.Mutex
		replies := map[reply]int{}
		var wg sync.WaitGroup
		for i := range 200 {
			wg.Go(func() {
				r, err := servers[i%2].order("book", http.Header{"Pause": {"300ms"}})
				assert.NoError(t, err)
				mu.Lock()
				defer mu.Unlock()
				replies[r]++
			})
		}
		wg.Wait()
		ids := d.orders(t)["book"]
		require.Len(t, ids, 1)
		assert.Equal(t, map[reply]int{{ids[0], false}: 1, {ids[0], true}: 199}, replies)
	})
}

// A ledger is what the clients were told.
type ledger struct {
	mu          sync.Mutex
	confirmed   map[string][]string
	interrupted []string
}

func (l *ledger) order(t *testing.T, s *server, item string, header http.Header) (reply, bool) {
	t.Helper()
	r, err := s.order(item, header)
	assert.NotErrorIs(t, err, errRefused)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.interrupted = append(l.interrupted, item)
		return r, false
	}
	l.confirmed[item] = []string{r.id}
	return r, true
}

func (l *ledger) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.confirmed)
}

func TestKilledUnderLoad(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d database) {
		l := &ledger{confirmed: map[string][]string{}}
		s := startServers(t, d, 1)[0]
		// Two kills find a request at a known point. The others fall where they may.
		for round, point := range []string{"before commit", "after commit", "", ""} {
			enough := l.count() + 40
			var wg sync.WaitGroup
			for caller := range 8 {
				wg.Go(func() {
					for n, ok := 0, true; ok; n++ {
						_, ok = l.order(t, s, fmt.Sprintf("item-%d-%d-%d", round, caller, n), http.Header{})
					}
				})
			}
			require.Eventually(t, func() bool { return l.count() >= enough }, time.Minute, time.Millisecond)
			if point != "" {
				wg.Go(func() { l.order(t, s, point, http.Header{"Hang": {point}}) })
				require.Equal(t, point, s.line(t))
			}
			s.kill()
			wg.Wait()

			s = startServers(t, d, 1)[0]
			retries := l.interrupted
			l.interrupted = nil
			require.GreaterOrEqual(t, len(retries), 8)
			require.True(t, point == "" || l.confirmed[point] == nil, "the hung request was answered")
			for _, item := range retries {
				r, ok := l.order(t, s, item, http.Header{})
				require.True(t, ok, item)
				if item == point {
					assert.Equal(t, point == "after commit", r.replayed, point)
				}
			}
			require.Equal(t, l.confirmed, d.orders(t), "each confirmed order exists once, and no other")
		}
		for item, ids := range l.confirmed {
			r, err := s.order(item, http.Header{})
			require.NoError(t, err)
			require.Equal(t, reply{ids[0], true}, r)
		}
		t.Logf("%d orders over 4 kills", len(l.confirmed))
	})
}
