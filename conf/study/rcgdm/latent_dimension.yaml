title: The reward error against the latent dimension
tags: [linear]
meets: [data on a subspace, linear reward, Gaussian latent]
sweep:
  d: {start: 2, stop: 128}
settings: {D: 128, nu: 0.125, seeds: 64}
full:
  settings: {seeds: 256}
faults:
  - name: few
    title: only 137 labels, which the largest d nearly uses up
    settings: {starve_n2: 60, seeds: 32}
claims:
  - claim: 4
    statement: The reward error grows at most linearly in the latent dimension, as e1 ≲ √shift·√(d log n2 / n2).
    metric: e1
    variable: d
    exponent: 1
    mark: reconstructed
    theorem: The linear setting
    caveat: ν is fixed. The bound counts d twice, once in the shift.
