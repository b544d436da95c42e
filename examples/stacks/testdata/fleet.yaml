version: 1
name: fleet
about: 2,000 callers, lost messages, failures after commit and a short outage.
duration: 5s
network:
  latency: {uniform: [1ms, 5ms]}
  loss: 0.005
  duplicate: 0.005
clients:
  checkout:
    target: orders
    instances: 10
    callers: 200
    think: {exponential: 2s}
    policy: {attempts: 4, timeout: 500ms}
services:
  orders:
    time: {exponential: 10ms}
    fail_after_commit: 0.05
faults:
  - {kind: down, target: orders, at: 2s, for: 500ms}
properties:
  no-duplicate-orders: {}
  no-lost-orders: {}
  safe-retries: {}
  success-rate: {min: 0.5}
