version: 1
name: grid
about: A service that can do 100 a second stalls for five.
duration: 90s
clients:
  web:
    target: api
    rate: 60
    policy: {attempts: 2, timeout: 1s}
services:
  api: {time: 10ms, workers: 1}
faults:
  - {kind: stall, target: api, at: 10s, for: 5s}
properties:
  recovers: {within: 30s}
