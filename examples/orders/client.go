package main

import (
	"context"
	_ "embed"
	"io"
	"net/http"
	"strings"

	"github.com/retrysim/retrysim/policies"
	"github.com/retrysim/retrysim/policies/httppolicy"
	"github.com/retrysim/retrysim/policies/policyfile"
)

//go:embed orders.yaml
var scenarioFile []byte

type client struct {
	url  string
	http *http.Client
}

// newClient guards a client with the very policy that the scenario simulates.
func newClient(url string) (*client, error) {
	config, err := policyfile.Parse("orders.yaml", scenarioFile, "shop")
	if err != nil {
		return nil, err
	}
	policy, err := policies.New(config, policies.Options{})
	if err != nil {
		return nil, err
	}
	return &client{url, &http.Client{Transport: httppolicy.NewTransport(policy, httppolicy.TransportOptions{})}}, nil
}

type receipt struct {
	order    string
	replayed bool
}

// order places an order. With an empty key, the transport makes one up.
func (c *client) order(ctx context.Context, item, key string) (receipt, error) {
	return c.call(ctx, http.MethodPost, "/orders", item, key)
}

// lookup asks what became of a key.
func (c *client) lookup(ctx context.Context, key string) (receipt, error) {
	return c.call(ctx, http.MethodGet, "/calls", "", key)
}

func (c *client) call(ctx context.Context, method, path, body, key string) (receipt, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return receipt{}, err
	}
	request.Header.Set("Account", "shop")
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return receipt{}, err
	}
	defer func() { _ = response.Body.Close() }()
	if err := httppolicy.Err(response); err != nil {
		return receipt{}, err
	}
	order, err := io.ReadAll(response.Body)
	return receipt{string(order), response.Header.Get("Idempotent-Replayed") == "true"}, err
}
