title: The reward error against the number of labels
tags: [linear]
meets: [data on a subspace, linear reward, Gaussian latent]
sweep:
  n2: [1e3, 6e3, 3e4, 2e5, 1e6] # far above d, and within reach of a learner that reads rows
settings: {seeds: 256}
full:
  sweep:
    n2: {start: 2^10, stop: 2^34, factor: 64}
  settings: {seeds: 512}
faults:
  - name: few
    title: only n2^(2/3) labels
    derive: {starve_n2: ceil(n2^(1/3))}
claims:
  - claim: 1
    statement: With a linear reward, ridge regression's error under the target law falls as n2^(−1/2).
    metric: e1
    variable: n2
    exponent: -1/2
    mark: reconstructed
    theorem: The linear setting
    caveat: Asymptotic. With few labels the ridge bias matters, and the error falls faster.
