version: 1
name: checkout
duration: 10s
clients:
  checkout:
    target: orders
    rate: 100
    policy:
      attempts: 4
      timeout: 5s
      backoff: {base: 10ms, cap: 1s}
      budget: {ratio: 0.2, reserve: 2}
      breaker: {failures: 15, cooldown: 2s}
services:
  orders:
    time: {exponential: 10ms}
    fail_after_commit: 0.1
properties:
  no-duplicate-orders: {}
  retry-load: {max: 1.2, reserve: 2}
