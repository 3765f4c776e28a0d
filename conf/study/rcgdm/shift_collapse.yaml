title: The reward error against the distribution shift
tags: [linear]
meets: [data on a subspace, linear reward, Gaussian latent]
sweep:
  a: [0, 4, 16, 64]
  coverage: [1, 0.1, 0.01]
settings: {n2: 1048576, seeds: 64}
full:
  settings: {seeds: 128}
faults:
  - name: penalty
    title: a penalty of 300, whose bias grows as the shift itself
    settings: {lam: 300, a: 64, seeds: 8}
    sweep: {coverage: [1, 0.3, 0.1, 0.03, 0.01]}
claims:
  - claim: 2
    statement: The reward error grows as the square root of the shift, whether the target or poor coverage causes it.
    metric: e1
    variable: shift
    exponent: 1/2
    mark: reconstructed
    theorem: The linear setting
    caveat: Needs coverage·n2 ≥ 10(λ/σ)². Below that the ridge bias takes over.
