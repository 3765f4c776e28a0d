title: The paper's schedule, with a ReLU network whose loss is minimised exactly
tags: [holder, networks]
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)", "Lipschitz score (6.6), as far as a ReLU reward allows"]
strains: ["there is one last layer for each time, and V comes from an SVD"]
settings: {world: holder, latent: gaussian, score: hats, D: 4, n2: 1024, nu: 0.25, pool: 1024, samples: 2, sampler.steps: 16, measures: [tv]}
paths:
  d1:
    settings: {d: 1, seeds: 48, pool: 4096}
    sweep: {n1: {start: 2^9, stop: 2^25, factor: 16}}
    derive:
      t0: 0.02 * (n1 / 256)^(-2 / 21)
    full:
      settings: {seeds: 96}
      sweep: {n1: {start: 2^8, stop: 2^28, factor: 32}}
  d2:
    quick: false
    settings: {d: 2, seeds: 16}
    sweep: {n1: [512, 6000, 7e4, 8e5, 1e7]}
    derive:
      t0: 0.1 * (n1 / 1024)^(-1 / 12)
faults:
  - name: frozen
    title: always 256 designs
    cases: [the paper's bound]
    sweep: {n1: {start: 2^8, stop: 2^16, factor: 4}}
    derive: {starve_n1: ceil(n1 / 256), seeds: 128 / d^3}
  - name: few
    title: only √n1 designs
    cases: [linear pieces, the sharp rate]
    derive: {starve_n1: ceil(sqrt(n1 / 512))}
    paths:
      d1: {sweep: {n1: {start: 2^9, stop: 2^21, factor: 8}}, settings: {seeds: 96}}
      d2: {sweep: {n1: [512, 2048, 8192, 51200, 524288]}, settings: {seeds: 40}}
claims:
  - &learning
    claim: 25
    case: the paper's bound
    statement: Under the paper's schedule, a ReLU network's distance from the true score's law falls at least as fast as n1^(−2/(3(d+6))).
    metric: tv_learn
    variable: n1
    exponent: -2/(3*(d+6))
    by: [d]
    mark: stated
    theorem: Theorem 6.7
    headline: true
    caveat: The paper states the exponent for SubOpt, and the schedule is our reading.
  - <<: *learning
    case: linear pieces
    statement: It falls at least as fast as n1^(−2/(d+5)), which is the rate of linear pieces in d + 1 inputs.
    exponent: -2/(d+5)
    mark: derived
    headline: false
    caveat: ""
  - <<: *learning
    case: the sharp rate
    statement: It falls as n1^(−(2/5)·(1 − d/(3(d+6)))), as for a kernel with a window over the noisy labels.
    exponent: -2/5 * (1 - d/(3*(d+6)))
    mark: derived
    caveat: ""
