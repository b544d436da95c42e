version: 1
name: flaky-orders
about: 5,000 callers, a server that fails 30% of new orders after committing them, and a five-second outage.
seed: 119
duration: 5.5s
network: {latency: 3ms}
clients:
  checkout:
    target: orders
    instances: 1
    callers: 3
    think: {exponential: 1s}
    policy:
      attempts: 4
      timeout: 500ms
      deadline: 3s
      backoff: {base: 50ms, cap: 2s, jitter: full}
      budget: {ratio: 0.2, window: 10s}
      breaker: {failures: 15, cooldown: 2s, cooldown_jitter: 0.5, probes: unlimited}
services:
  orders: {time: 10ms, limiter: {rate: 150, burst: 20}}
faults:
  - {kind: down, target: orders, at: 0s, for: 5s}
properties:
  no-duplicate-orders: {}
  retry-load: {max: 1.2}
  single-probe: {}
digest: "60c7579fae83e4ff"
