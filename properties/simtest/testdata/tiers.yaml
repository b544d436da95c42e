version: 1
name: tiers
about: The safe full stack in two tiers, with every safety property on.
duration: 10s
network: {latency: {uniform: [1ms, 10ms]}, loss: 0.01, duplicate: 0.02}
clients:
  app:
    target: orders
    instances: 2
    callers: 15
    think: {exponential: 300ms}
    policy:
      attempts: 4
      timeout: 300ms
      deadline: 2s
      backoff: {base: 20ms, cap: 1s, jitter: decorrelated}
      budget: {ratio: 0.2}
      breaker: {failures: 4, cooldown: 300ms, cooldown_jitter: 0.5}
services:
  orders:
    time: {exponential: 10ms}
    replicas: 2
    workers: 8
    queue: 20
    limiter: {rate: 30, burst: 10}
    fail_after_commit: 0.05
    downstream:
      target: payments
      policy:
        attempts: 3
        timeout: 80ms
        backoff: {base: 10ms, jitter: equal}
        budget: {ratio: 0.1, window: 2s}
        breaker: {failure_rate: 0.5, minimum: 6, window: 1s, cooldown: 200ms, scope: replica}
  payments: {time: {exponential: 15ms}, replicas: 3, drop_expired: true, fail_after_commit: 0.05}
properties:
  no-duplicate-orders: {}
  retry-load: {}
  single-probe: {}
  breaker-cooldown: {}
  no-lost-orders: {}
  safe-retries: {}
  retry-after: {}
  deadline: {}
  backoff: {}
  rate-limit: {}
