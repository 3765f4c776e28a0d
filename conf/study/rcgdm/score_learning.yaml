title: The score's learning error at a fixed stopping time
tags: [linear]
meets: [data on a subspace, linear reward, Gaussian latent]
sweep:
  n1: {start: 2^10, stop: 2^50, factor: 1024}
settings: {seeds: 512}
faults:
  - name: few
    title: only n1^(2/3) designs
    derive: {starve_n1: ceil(n1^(1/3))}
    settings: {seeds: 128}
claims:
  - claim: 8
    statement: At a fixed t0, the on-support error that is due to learning the score falls as n1^(−1/2).
    metric: abs(e2_learn)
    variable: n1
    exponent: -1/2
    mark: derived
    theorem: The linear setting
    caveat: For the Gaussian score class, which contains the true score.
