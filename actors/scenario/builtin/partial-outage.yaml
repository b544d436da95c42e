version: 1
name: partial-outage
about: One replica in three is dead. A shared breaker flaps; a breaker for each replica isolates it.
duration: 60s
network:
  latency: {uniform: [1ms, 5ms]}
clients:
  app:
    target: api
    instances: 10
    rate: 500
    policy:
      attempts: 3
      timeout: 500ms
      backoff: {base: 20ms, jitter: full}
      budget: {ratio: 0.2, window: 10s}
      # A third of all attempts fail, so three in a row is never far away.
      breaker: {failures: 3, cooldown: 2s, scope: replica}
services:
  api:
    time: {exponential: 10ms}
    replicas: 3
faults:
  - {kind: down, target: api, replica: 0, at: 10s, for: 40s}
properties:
  success-rate: {min: 0.99}
  retry-load: {max: 1.2}
variants:
  # The budget pays for one retry in five calls, and one call in three needs one.
  - {name: no-breaker, set: {clients.app.policy.breaker: null}}
  # Worse than none: while it is open it refuses the two healthy replicas as well.
  - {name: shared-breaker, set: {clients.app.policy.breaker.scope: service}}
  - {name: per-replica, set: {}}
