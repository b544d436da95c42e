version: 1
name: lockstep-probes
about: A fleet's breakers open together, so they probe together, until the cooldown is jittered.
duration: 40s
network:
  latency: {uniform: [1ms, 3ms]}
clients:
  fleet:
    target: api
    instances: 100
    callers: 2
    think: {uniform: [100ms, 300ms]}
    policy:
      timeout: 1s
      # Each breaker keeps its promise of one probe, but there are 100 breakers.
      breaker: {failures: 2, cooldown: 6s}
services:
  api:
    time: 5ms
faults:
  # It ends just after a wave of probes, so a fleet in lockstep stays away for most of another cooldown.
  - {kind: down, target: api, at: 5s, for: 19500ms}
properties:
  single-probe: {}
  breaker-cooldown: {}
variants:
  - {name: lockstep, set: {}}
  # 4s to 8s, which is still 6s on average. The first instance is back sooner, and the last later.
  - {name: jittered, set: {clients.fleet.policy.breaker: {failures: 2, cooldown: 4s, cooldown_jitter: 1}}}
