# The mixed load of `make soak`, for rig.yaml.
version: 1
duration: 30min
rate: 500
arrivals: poisson
readers: 200
torn: 2%
mix:
  - {device: visa, script: pay, weight: 30}
  - {device: mastercard, script: pay, weight: 20}
  - {device: phones, script: pay, weight: 10}
  - {device: tags, script: ndef, weight: 10}
  - {device: echo, script: echo, weight: 30}
