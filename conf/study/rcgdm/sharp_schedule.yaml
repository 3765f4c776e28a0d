title: A sharper schedule for the linear world
tags: [linear]
meets: [data on a subspace, linear reward, Gaussian latent]
sweep:
  n1: {start: 2^16, stop: 2^48, factor: 256}
derive:
  n2: n1
  t0: n1^(-1/2)
settings: {seeds: 768}
faults:
  - name: few
    title: only n1^(3/4) designs
    derive: {starve_n1: ceil(n1^(1/4))}
    settings: {seeds: 128}
claims:
  - &whole
    claim: 18
    case: linear world
    statement: With t0 ∝ n1^(−1/2) and n2 = n1, the sub-optimality beyond E0 falls as n1^(−1/2), and not as claim 7's n1^(−1/6).
    metric: abs(subopt - e0)
    variable: n1
    exponent: -1/2
    mark: derived
    theorem: The proof of Theorem 6.7
    schedules_own: true
    caveat: The off-support error, which the schedule sets, is by far the largest term.
  - <<: *whole
    statement: Under that schedule, the error that is due to learning keeps up, and falls as n1^(−1/2) too.
    metric: abs(e2_learn)
    schedules_own: false
    caveat: ""
