version: 1
name: banked-credit
about: A lifetime budget saves up for ten healthy minutes, and spends it all in one bad half-minute.
duration: 11m
network:
  latency: {uniform: [1ms, 5ms]}
clients:
  app:
    target: api
    rate: 50
    policy:
      attempts: 4
      backoff: {base: 50ms, jitter: full}
      # "Retries are at most 20% of all calls" is true of the whole run, and no help during the outage.
      budget: {kind: lifetime, ratio: 0.2}
services:
  api:
    time: {exponential: 10ms}
faults:
  - {kind: down, target: api, at: 10m, for: 30s}
properties:
  # This judges every interval, not the total.
  retry-load: {max: 1.2, window: 10s}
variants:
  - {name: lifetime, set: {}}
  # Credit expires after ten seconds. That much can still go in one burst, which peak load shows.
  - {name: window, set: {clients.app.policy.budget: {kind: window, ratio: 0.2, window: 10s}}}
