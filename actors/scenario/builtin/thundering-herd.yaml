version: 1
name: thundering-herd
about: Fifty clients meet a two-second outage together. Without jitter they come back together too.
duration: 10s
network:
  latency: 2ms
clients:
  herd:
    target: api
    instances: 50
    # A cron job, or a reconnect after a deploy: everyone calls at once.
    bursts: [{at: 0s, calls: 1}]
    policy:
      attempts: 9
      backoff: {base: 100ms, cap: 2s, jitter: full}
services:
  api:
    # Room for ten at a time. The rest of a wave is shed, even after the outage.
    time: 20ms
    workers: 5
    queue: 5
faults:
  - {kind: down, target: api, at: 0s, for: 2s}
properties:
  success-rate: {min: 0.9}
  backoff: {}
variants:
  - {name: no-jitter, set: {clients.herd.policy.backoff.jitter: none}}
  # Full jitter halves the mean wait, so it spends its attempts sooner than equal jitter does.
  - {name: full-jitter, set: {}}
  - {name: equal-jitter, set: {clients.herd.policy.backoff.jitter: equal}}
  # Everyone gets through in the end. Look at the load.
  - {name: for-ever, set: {clients.herd.policy: {attempts: unlimited, backoff: {base: 10ms, factor: 1, jitter: none}}}}
