version: 1
name: fidelity
about: Run both simulated and over loopback, to compare the two.
duration: 4s
clients:
  checkout:
    target: orders
    rate: 400
    policy:
      attempts: 3
      backoff: {base: 20ms, cap: 1s}
      budget: {ratio: 0.2, window: 1m}
services:
  orders:
    time: {exponential: 5ms}
    fail_before_commit: 0.3
    fail_after_commit: 0.3
properties: {}
variants:
  - {name: budget, set: {}}
  - {name: no-budget, set: {clients.checkout.policy.budget: null}}
  - name: outage
    set:
      clients.checkout.policy.breaker: {failures: 5, cooldown: 1500ms}
      # Instant, or a late success can reset the streak of failures and give load a long tail.
      services.orders: {}
      faults: [{kind: down, target: orders, at: 1s, for: 750ms}]
