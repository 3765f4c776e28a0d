title: "Control: the paper's schedule, with a kernel that learns from too few of its points"
control: true
settings: {world: holder, latent: gaussian, score: kernel, D: 4, n2: 1024, nu: 1, pool: 4096, d: 1, measures: [tv], seeds: 112}
sweep:
  n1: {start: 1e6, stop: 1e14, factor: 100}
derive:
  t0: 0.01 * (n1 / 1e6)^(-2 / 21)
paths:
  very_few:
    derive: {starve_n1: ceil((n1 / 1e5)^(5/6))}
  few:
    derive: {starve_n1: ceil((n1 / 1e5)^(1/4))}
claims:
  - claim: 16
    case: n1^(1/6) points
    of_case: [the paper's bound, "the bound, by a network"]
    statement: The distance falls only as about n1^(−0.06).
    metric: tv_learn
    variable: n1
    exponent: -2/(3*(d+6))
    where: {path: very_few}
    mark: derived
  - claim: 16
    case: n1^(3/4) points
    of_case: the sharp rate
    statement: The distance falls only as about n1^(−0.35).
    metric: tv_learn
    variable: n1
    exponent: -1/2 + d/(6*(d+6))
    where: {path: few}
    mark: derived
