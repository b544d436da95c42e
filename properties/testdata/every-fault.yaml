version: 1
name: every-fault
about: Each distribution, backoff, budget, store and fault, so that the recorded digests cover all their arithmetic.
duration: 20s
network: {latency: {normal: [2ms, 1ms]}, loss: 0.01, duplicate: 0.02}
clients:
  closed:
    target: api
    instances: 5
    callers: 10
    think: {p50: 200ms, p99: 2s}
    lookup: {after: 1s}
    policy:
      attempts: 5
      timeout: 300ms
      deadline: 2s
      backoff: {base: 30ms, factor: 1.7, cap: 1s, jitter: equal}
      budget: {kind: successes, ratio: 0.35, window: 3s}
      breaker: {failure_rate: 0.45, minimum: 8, window: 2s, cooldown: 300ms, cooldown_jitter: 0.3, cooldown_factor: 1.3, scope: replica}
  open:
    target: api
    instances: 3
    rate: 123.4
    policy:
      attempts: 4
      timeout: 250ms
      backoff: {base: 20ms, jitter: decorrelated}
      budget: {kind: bucket, ratio: 0.13, size: 7}
      breaker: {failures: 3, counts: calls, cooldown: 700ms}
  bursty:
    target: cache
    callers: 20
    bursts: [{at: 1s, calls: 5}, {at: 15s, calls: 3}]
    policy: {attempts: 3, timeout: 1s, backoff: {jitter: none}, budget: {kind: lifetime, ratio: 0.3, reserve: 2}}
services:
  api:
    time: {exponential: 10ms}
    replicas: 3
    workers: 4
    queue: 20
    drop_expired: true
    limiter: {rate: 17.3, burst: 9}
    fail_before_commit: 0.05
    fail_after_commit: 0.1
    key_ttl: 400ms
    downstream: {target: db, policy: {attempts: 3, timeout: 50ms, backoff: {base: 3ms}, budget: {ratio: 0.15}}}
  db: {time: {uniform: [1ms, 9ms]}, store: check-then-insert, fail_after_commit: 0.05}
  cache: {time: 5ms, store: response-cache, fail_after_commit: 0.2}
faults:
  - {kind: down, target: api, at: 2s, for: 1s, replica: 1}
  - {kind: flaky, target: db, at: 4s, next: 30}
  - {kind: errors, target: api, at: 5s, for: 1s, share: 0.4, status: 503, retry_after: 1s}
  - {kind: stall, target: db, at: 7s, for: 500ms}
  - {kind: slow, target: api, at: 9s, for: 2s, factor: 3.7}
  - {kind: crash, target: api, at: 12s, for: 1s, replica: 0}
  - {kind: partition, target: db, at: 14s, for: 300ms, direction: replies}
  - {kind: spike, target: open, at: 15s, for: 1s, factor: 2.3}
  - {kind: spike, target: closed, at: 15500ms, for: 1s, factor: 1.9}
