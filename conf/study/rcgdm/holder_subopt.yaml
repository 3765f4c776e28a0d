title: The whole sub-optimality, with as many labels as unlabelled designs
tags: [holder, kernel]
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)", "Lipschitz score (6.6), as far as a ReLU reward allows"]
strains: ["the score is the minimiser over all functions, and not over a class of networks"]
sweep:
  n1: {start: 2^10, stop: 2^18, factor: 4}
settings: {world: holder, latent: gaussian, score: kernel, d: 1, pool: 4096, seeds: 8}
derive:
  n2: n1
  t0: 0.01 * (n1 / 1024)^(-2 / (3 * (d + 6)))
full:
  settings: {d: 2, seeds: 32}
claims:
  - claim: 14
    statement: With n1 = n2 = n, the sub-optimality beyond E0 falls at the slower of the two named rates.
    metric: abs(subopt - e0)
    variable: n1
    exponent: max(-alpha/(2*alpha+d), -2/(3*(d+6)))
    mark: stated
    theorem: Theorem 6.7
    schedules_own: true
    alongside: abs(E1 + e2_stop + penalty * (D - d) * (1 - exp(-t0)))
    caveat: The off-support error, which the schedule sets, is by far the largest term. SubOpt itself stops at E0, which the paper omits.
