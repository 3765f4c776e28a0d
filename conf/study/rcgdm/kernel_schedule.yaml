title: The paper's schedule, with the kernel
tags: [holder, kernel]
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)", "Lipschitz score (6.6), as far as a ReLU reward allows"]
strains: ["the kernel integrates the labels' noise out, and is no network"]
settings: {world: holder, latent: gaussian, score: kernel, D: 4, n2: 1024, nu: 0.25, pool: 4096, measures: [tv]}
sweep:
  n1: {start: 1e6, stop: 1e14, factor: 100}
derive:
  t0: 0.01 * (n1 / 1e6)^(-2 / (3 * (d + 6)))
paths: # in more dimensions, one replicate averages over more cells, so fewer are needed
  d1:
    settings: {d: 1, seeds: 64}
  d2:
    quick: false
    settings: {d: 2, seeds: 16}
  d3:
    quick: false
    settings: {d: 3, seeds: 6}
    derive:
      t0: 0.05 * (n1 / 1e6)^(-2 / (3 * (d + 6))) # a smaller t0 would need too fine a grid
faults:
  - name: few
    title: only n1^(3/4) designs
    derive: {starve_n1: ceil((n1 / 1e5)^(1/4)), seeds: "ceil(48 / d^2)"}
    cases: [the sharp rate]
  - name: frozen
    title: always a million designs
    cases: [the paper's bound]
    derive: {starve_n1: ceil(n1 / 1e6), seeds: "ceil(24 / d)"}
claims:
  - claim: 12
    statement: With t0 ∝ n1^(−2/(3(d+6))), the on-support error falls at that same rate.
    metric: e2
    variable: n1
    exponent: -2/(3*(d+6))
    by: [d]
    mark: stated
    theorem: Theorem 6.7
    schedules_own: true
    alongside: abs(e2_stop)
    caveat: The paper states the exponent for SubOpt, and the schedule is our reading. Nearly all of this error is early-stopping bias.
  - &learning
    claim: 16
    case: the paper's bound
    statement: Under the paper's schedule, the kernel's distance that is due to learning falls at least as fast as n1^(−2/(3(d+6))).
    metric: tv_learn
    variable: n1
    exponent: -2/(3*(d+6))
    by: [d]
    mark: reconstructed
    theorem: The proof of Theorem 6.7
  - <<: *learning
    case: the sharp rate
    statement: Under the paper's schedule, that distance falls as n1^(−1/2 + d/(6(d+6))), which is about five times as fast.
    exponent: -1/2 + d/(6*(d+6))
    mark: derived
    headline: true
