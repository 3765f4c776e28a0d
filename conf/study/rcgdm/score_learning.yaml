title: The score's learning error at a fixed stopping time
tags: [linear]
controls: [control_few_points]
meets: [data on a subspace, linear reward, Gaussian latent]
sweep:
  n1: {start: 2^10, stop: 2^50, factor: 1024}
settings: {seeds: 512}
claims:
  - claim: 8
    statement: At a fixed t0, the on-support error that is due to learning the score falls as n1^(−1/2).
    metric: abs(e2_learn)
    variable: n1
    exponent: -1/2
    mark: derived
    theorem: The linear setting
    caveat: For the Gaussian score class, which contains the true score.
