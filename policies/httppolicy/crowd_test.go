package httppolicy

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrysim/retrysim/policies"
)

// unruly fails in four ways in turn, and otherwise echoes the body.
func unruly(arrived *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		turn := arrived.Add(1) % 8
		if turn == 1 {
			http.Error(w, "before the body", http.StatusServiceUnavailable)
			return
		}
		body, err := io.ReadAll(r.Body)
		switch {
		case turn == 3 || err != nil:
			panic(http.ErrAbortHandler)
		case turn == 5:
			<-r.Context().Done()
		case turn == 7:
			w.WriteHeader(http.StatusInternalServerError)
			fallthrough
		default:
			_, _ = w.Write(body)
		}
	}
}

func TestCrowdOverAnUnrulyServer(t *testing.T) {
	for _, h2 := range []bool{false, true} {
		t.Run(fmt.Sprint("h2=", h2), func(t *testing.T) {
			var arrived, attempts atomic.Int64
			s := httptest.NewUnstartedServer(unruly(&arrived))
			base := &http.Transport{Protocols: new(http.Protocols), MaxIdleConnsPerHost: 16}
			base.Protocols.SetHTTP1(!h2)
			base.Protocols.SetUnencryptedHTTP2(h2)
			s.Config.Protocols, s.Config.ErrorLog = base.Protocols, log.New(io.Discard, "", 0)
			s.Start()
			defer s.Close()
			defer base.CloseIdleConnections()
			p, err := policies.New(policies.Config{Attempts: policies.Unlimited, Timeout: 100 * time.Millisecond}, policies.Options{
				Hooks: policies.Hooks{Attempt: func(context.Context, policies.AttemptEnd) { attempts.Add(1) }},
			})
			require.NoError(t, err)
			rt := NewTransport(p, TransportOptions{Base: base})

			var bodies [16][4]*tracked
			var wg sync.WaitGroup
			for caller := range bodies {
				wg.Go(func() {
					for n := range bodies[caller] {
						text := strings.Repeat(fmt.Sprint(caller, n, ";"), 1+n*5000)
						bodies[caller][n] = track(text)
						echo, err := send(t, rt, request(t, "POST", s.URL, bodies[caller][n]))
						assert.NoError(t, err)
						assert.True(t, echo == text, "the body changed")
					}
				})
			}
			wg.Wait()
			assert.LessOrEqual(t, arrived.Load(), attempts.Load(), "a request went unpaid")
			for _, own := range bodies {
				for _, b := range own {
					require.Eventually(t, func() bool { return b.closed.Load() == 1 }, time.Minute, time.Millisecond)
				}
			}
		})
	}
}
