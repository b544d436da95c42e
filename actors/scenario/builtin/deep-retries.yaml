version: 1
name: deep-retries
about: Three tiers each try four times, so a dead database gets 64 requests for every call.
duration: 30s
network:
  latency: {uniform: [1ms, 2ms]}
clients:
  app:
    target: gateway
    rate: 50
    policy: {attempts: 4, backoff: {base: 10ms}}
services:
  # A failed downstream call is answered with 502, which the tier above retries.
  gateway:
    downstream:
      target: orders
      policy: {attempts: 4, backoff: {base: 10ms}}
  orders:
    downstream:
      target: database
      policy: {attempts: 4, backoff: {base: 10ms}}
  database: {}
faults:
  # It outlasts the run, so that the last calls meet it too.
  - {kind: down, target: database, at: 0s, for: 1m}
properties:
  retry-load: {max: 1.2}
variants:
  - {name: every-tier, set: {}}
  # Budgets multiply too: 1.2 × 1.2 × 1.2 = 1.728.
  - name: budgets
    set:
      clients.app.policy.budget: {ratio: 0.2}
      services.gateway.downstream.policy.budget: {ratio: 0.2}
      services.orders.downstream.policy.budget: {ratio: 0.2}
  # Retry only next to the failure, and pass the error up.
  - name: one-tier
    set:
      clients.app.policy: {attempts: 1}
      services.gateway.downstream.policy: {attempts: 1}
  - name: one-tier-budget
    set:
      clients.app.policy: {attempts: 1}
      services.gateway.downstream.policy: {attempts: 1}
      services.orders.downstream.policy.budget: {ratio: 0.2}
