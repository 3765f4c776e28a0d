title: A kernel that narrows a little too fast
control: true
settings: {score: kernel, latent: rough, nu: 1000, a: 0, n2: 64, pool: 1024, samples: 2, measures: [score_risk], seeds: 12, d: 1, D: 1}
sweep:
  latent.smoothness: [1.5, 2]
  n1: {start: 2^17, stop: 2^29, factor: 8}
derive:
  t0: n1^(-2 / (2 * latent.smoothness + d)) * (n1 / 4)^(-0.12)
claims:
  - &narrow
    claim: 16
    mark: derived
    statement: Its variance falls more slowly, by the power 0.18.
    where: {latent.smoothness: 2}
    metric: score_risk
    variable: n1
    exponent: -2 * (latent.smoothness - 1) / (2 * latent.smoothness + d)
    log_power: 0.5
  - {<<: *narrow, claim: 17, where: {latent.smoothness: 1.5}}
