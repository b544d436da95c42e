// Package guide is the shop that docs/testing-your-code.md tests. Only its tests import retrysim.
package guide

import (
	"context"
	"errors"
	"fmt"
	"math/rand"
	"net/http"
	"strings"
	"time"

	"github.com/sony/gobreaker/v2"
)

// A Client places orders, with up to four attempts in two seconds.
type Client struct {
	// OnBreakerChange, if set, is given each new state.
	OnBreakerChange func(state string)

	url     string
	http    *http.Client
	breaker *gobreaker.CircuitBreaker[int]
}

// NewClient returns a client of the service at url.
func NewClient(url string, transport http.RoundTripper) *Client {
	c := &Client{url: url, http: &http.Client{Transport: transport, Timeout: 800 * time.Millisecond}}
	c.breaker = gobreaker.NewCircuitBreaker[int](gobreaker.Settings{
		Timeout: time.Second,
		OnStateChange: func(_ string, _, to gobreaker.State) {
			if c.OnBreakerChange != nil {
				c.OnBreakerChange(to.String())
			}
		},
	})
	return c
}

// PlaceOrder orders a cart, whose id is also the idempotency key.
func (c *Client) PlaceOrder(ctx context.Context, cart string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for attempt, ceiling := 1, 100*time.Millisecond; ; attempt, ceiling = attempt+1, 2*ceiling {
		status, err := c.breaker.Execute(func() (int, error) { return c.post(ctx, cart) })
		refused := errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests)
		switch {
		case err == nil && status >= 400:
			return fmt.Errorf("the order was turned down with %d", status)
		case err == nil, refused, attempt == 4:
			return err
		}
		select {
		case <-time.After(time.Duration(rand.Int63n(int64(ceiling)))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// post returns an error for what is worth another attempt.
func (c *Client) post(ctx context.Context, cart string) (status int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+"/orders", strings.NewReader(cart))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Idempotency-Key", cart)
	resp, err := c.http.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= 500 {
		return 0, errors.New(resp.Status)
	}
	return resp.StatusCode, nil
}
