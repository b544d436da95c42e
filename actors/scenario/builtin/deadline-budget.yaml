version: 1
name: deadline-budget
about: A gateway retries for four seconds on behalf of callers who leave after one.
duration: 60s
network:
  latency: {uniform: [1ms, 3ms]}
clients:
  app:
    target: gateway
    rate: 200
    policy: {timeout: 1s}
services:
  gateway:
    time: 1ms
    # A worker is held for the whole downstream call, so slow retries fill the queue.
    workers: 50
    downstream:
      target: payments
      # 4 × 800ms, and 700ms of waits: nearly four times what the caller allows.
      policy: {attempts: 4, timeout: 800ms, backoff: {base: 100ms, jitter: none}}
  payments:
    time: {exponential: 100ms}
faults:
  - {kind: slow, target: payments, at: 10s, for: 15s, factor: 20}
properties:
  recovers: {within: 3s}
variants:
  - {name: no-propagation, set: {}}
  # Each service drops work whose caller has left, and hands the time that is left downstream.
  - name: propagation
    set: {services.gateway.drop_expired: true, services.payments.drop_expired: true}
