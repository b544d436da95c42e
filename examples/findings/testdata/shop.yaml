version: 1
name: shop
about: A hundred callers and an order service. Each variant adds one kind of trouble.
duration: 20s
network:
  latency: {uniform: [1ms, 5ms]}
clients:
  checkout:
    target: orders
    instances: 2
    callers: 50
    think: {exponential: 1s}
services:
  orders:
    time: {exponential: 20ms}
variants:
  - name: lost-messages
    set:
      network.loss: 0.01
      properties: {no-duplicate-orders: {}}
  - name: outage
    set:
      faults: [{kind: errors, target: orders, at: 5s, for: 10s, status: 500}]
      network.latency: {uniform: [10ms, 30ms]}
      properties: {single-probe: {}}
  - name: partition
    set:
      faults: [{kind: partition, target: orders, at: 5s, for: 10s}]
      properties: {single-probe: {}}
  - name: fast-failures
    set:
      services.orders.fail_before_commit: 1
      services.orders.time: 0
      properties: {retry-load: {max: 1.2}}
  - name: throttled
    set:
      services.orders.limiter: {rate: 20, burst: 10}
      properties: {retry-after: {}}
  - name: failures-after-commit
    set:
      clients.checkout.policy: {attempts: 4, timeout: 1s, backoff: {}}
      services.orders.fail_after_commit: 0.1
      properties: {no-duplicate-orders: {}, no-lost-orders: {}}
  - name: doubled-messages
    set:
      clients.checkout.policy: {attempts: 4, timeout: 1s, backoff: {}}
      network.duplicate: 0.02
      properties: {no-duplicate-orders: {}, no-lost-orders: {}}
