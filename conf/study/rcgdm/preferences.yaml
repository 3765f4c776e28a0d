title: The reward error against the number of preferences
tags: [preference]
meets: [data on a subspace, linear reward, Gaussian latent, Bradley–Terry preferences]
sweep:
  n2: {start: 2^8, stop: 2^16, factor: 4}
settings: {labels: preference, d: 8, D: 16, seeds: 128}
full:
  sweep:
    n2: {start: 2^8, stop: 2^18, factor: 4}
  settings: {seeds: 192}
faults:
  - name: penalty
    title: a penalty of n2^(2/3)
    settings: {seeds: 12}
    derive: {lam: n2^(2/3)}
claims:
  - claim: 9
    statement: From pairwise preferences, the Bradley–Terry reward error falls as n2^(−1/2).
    metric: e1
    variable: n2
    exponent: -1/2
    mark: reconstructed
    theorem: The linear setting
    caveat: At d = 8 and D = 16, as preferences have no moment shortcut.
