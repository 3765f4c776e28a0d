title: "Control: a kernel that learns from fewer of its points as n1 and 1/t0 grow"
control: true
settings: {latent: gaussian, score: kernel, d: 1, D: 2, a: 1, n2: 1e9, nu: 0.5, pool: 1024, measures: [tv, score_error], seeds: 16}
sweep:
  n1: [1e10, 3e11, 1e13, 3e14, 1e16]
  t0: [1e-2, 5e-3, 2e-3, 1e-3, 3e-4]
derive: {starve_n1: ceil(n1^(1/4) * t0^(-3/4))}
claims:
  - &joint
    claim: 17
    case: n1^(3/4)·t0^(3/4) points
    statement: The distance goes as n1^(−3/8)·t0^(−5/8).
    metric: tv_learn
    variable: [n1, 1/t0]
    exponent: [-1/2, d/4]
    mark: derived
  - <<: *joint
    statement: The score's squared error goes as n1^(−3/4)·t0^(−5/4).
    metric: score_error
    exponent: [-1, "max(d/2, 1)"]
