title: The nonparametric reward rate, with ReLU features
tags: [holder]
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)"]
strains: ["the learner minimises over its last layer only"]
# e1 does not depend on the score, so the true one stands in for it.
settings: {world: holder, reward: features, score: oracle, pool: 4096}
sweep:
  d: [2]
  alpha: [2]
  n2: {start: 2^7, stop: 2^15, factor: 4}
derive:
  seeds: max(8, ceil(96 * alpha / d)) # smooth, low-dimensional cells are the noisy ones, and the cheap ones
full:
  settings: {pool: 16384}
  sweep:
    d: [1, 2, 4]
    alpha: [0.5, 1, 2]
faults:
  - name: few
    title: only n2^(2/3) labels
    sweep: {n2: {start: 2^6, stop: 2^14, factor: 4}}
    derive: {starve_n2: ceil((n2 / 64)^(1/3)), seeds: "max(6, ceil(24 * alpha / d))"}
claims:
  - claim: 10
    case: ReLU features
    statement: For an α-smooth reward on d latent dimensions, the reward error falls as n2^(−α/(2α+d)).
    metric: e1
    variable: n2
    exponent: -alpha/(2*alpha+d)
    by: [alpha, d]
    mark: stated
    theorem: Theorem 6.7
    headline: true
    caveat: The paper states the exponent for SubOpt as a whole. The hidden layer is random, and the last is solved exactly.
