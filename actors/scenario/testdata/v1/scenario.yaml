# Every key of format version 1. Later releases must read this file as it is.
version: 1
name: every-key
about: Each key, set to something other than its default.
seed: 18446744073709551615
duration: 10s
drain: 0s
network: {latency: {normal: [2ms, 500us]}, loss: 0.01, duplicate: 2%}
clients:
  closed:
    target: api
    instances: 2
    callers: 3
    think: {exponential: 1s}
    lookup: {after: 2s, attempts: 5}
    policy:
      attempts: unlimited
      timeout: 500ms
      deadline: 3s
      backoff: {base: 50ms, factor: 1.5, cap: 2s, jitter: equal}
      budget: {kind: bucket, ratio: 0.1, window: 5s, reserve: 1, size: 4}
      breaker:
        failures: 3
        failure_rate: 0.5
        window: 4s
        minimum: 6
        counts: calls
        cooldown: 1s
        cooldown_jitter: 0.25
        cooldown_factor: 2
        cooldown_cap: 8s
        probe_timeout: 7s
        scope: replica
        probes: unlimited
  open: {target: api, rate: 2.5, policy: {keys: none, retry: all}}
  bursty: {target: db, callers: 2, bursts: [{at: 1s, calls: 3, callers: 1}]}
services:
  api:
    time: {p50: 10ms, p99: 80ms}
    replicas: 2
    workers: 8
    queue: 0
    drop_expired: true
    limiter: {rate: 50, burst: 20}
    fail_before_commit: 0.1
    fail_after_commit: 0.2
    store: response-cache
    key_ttl: 24h
    retry_after_format: date
    downstream: {target: db, policy: {attempts: 2}}
  db: {time: {uniform: [1ms, 5ms]}}
faults:
  - {kind: down, target: api, at: 1s, for: 1s, replica: 0}
  - {kind: flaky, target: db, at: 2s, next: 3}
  - {kind: errors, target: api, at: 3s, for: 1s, share: 0.5, status: 429, retry_after: 2s}
  - {kind: partition, target: db, at: 4s, for: 1s, direction: replies}
  - {kind: spike, target: open, at: 5s, for: 1s, factor: 4}
properties:
  retry-load: {max: 1.5, window: 0s, reserve: 2}
  recovers: {within: 2s, to: 0.8}
  success-rate: {min: 0.5}
  mine: {optional: true}
variants:
  - {name: calm, set: {faults: null, services.db.time: 1ms}}
digest: "0123456789012345"
requires: [property mine]
replay: go test -run '^TestCheckout$'
