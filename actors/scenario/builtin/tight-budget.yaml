version: 1
name: tight-budget
about: A service that can do 300 a second takes 280. A 10% budget keeps its promise, and the service never recovers.
duration: 8m
network:
  latency: 1ms
clients:
  app:
    target: database
    rate: 280
    policy:
      attempts: 2
      timeout: 1s
      budget: {ratio: 0.1}
services:
  database:
    # 300 a second. The queue has no limit, so after the stall every reply comes too late.
    time: 10ms
    workers: 3
faults:
  - {kind: stall, target: database, at: 20s, for: 10s}
properties:
  retry-load: {max: 1.1}
  recovers: {within: 6m}
variants:
  # 560 a second arrive.
  - {name: no-budget, set: {clients.app.policy.budget: null}}
  # 308 a second: still more than it can do.
  - {name: ten-percent, set: {}}
  # 286 a second: the queue drains, at 14 a second.
  - {name: two-percent, set: {clients.app.policy.budget.ratio: 0.02}}
  # The server's own cure: a queue shorter than the timeout.
  - {name: short-queue, set: {services.database.queue: 100}}
