package main

import (
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
)

// faults stands in front of the service and breaks it as orders.yaml does.
type faults struct {
	service http.Handler

	mu               sync.Mutex
	random           *rand.Rand
	down             bool
	requests, hidden int // hidden counts the commits that were answered with 500
}

func (f *faults) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests++
	if f.down {
		http.Error(w, "down", http.StatusServiceUnavailable)
		return
	}
	answer := httptest.NewRecorder()
	f.service.ServeHTTP(answer, r)
	committed := answer.Code == http.StatusCreated && answer.Header().Get("Idempotent-Replayed") == ""
	if committed && f.random.Float64() < 0.3 {
		f.hidden++
		http.Error(w, "failed after the commit", http.StatusInternalServerError)
		return
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

func (f *faults) goDown() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.down, f.requests = true, 0
}

func (f *faults) counts() (requests, hidden int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.requests, f.hidden
}
