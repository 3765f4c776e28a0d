title: The nonparametric reward rate, with a deep network
tags: [holder]
quick: false
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)"]
strains: ["gradient descent with early stopping stands in for the exact minimiser"]
# e1 does not depend on the score, so the true one stands in for it.
settings: {world: holder, reward: deep, score: oracle, pool: 16384}
sweep:
  alpha: [0.5, 1, 2]
# Smooth, low-dimensional cells are the noisy ones, and the cheap ones. The checks cost five times the largest size.
paths:
  d1:
    settings: {d: 1}
    sweep: {n2: {start: 2^6, stop: 2^14, factor: 4}}
    derive: {seeds: "max(32, 48 / alpha)"}
  d2:
    settings: {d: 2}
    sweep: {n2: {start: 2^8, stop: 2^16, factor: 4}}
    derive: {seeds: ceil(13 * alpha^1.3)}
  d4:
    settings: {d: 4}
    sweep: {alpha: [1, 2], n2: {start: 2^6, stop: 2^14, factor: 4}} # α = 0.5 would cost as much as d = 2
    derive: {seeds: ceil(24 * alpha)}
faults:
  - name: few
    title: only n2^(1/4) labels
    sweep: {n2: [256, 724, 2048, 5793, 16384]}
    derive: {starve_n2: ceil((n2 / 256)^(3/4)), seeds: "max(16, ceil(16 * alpha / d))"}
claims:
  - claim: 10
    case: deep network
    statement: For an α-smooth reward on d latent dimensions, the reward error falls as n2^(−α/(2α+d)).
    metric: e1
    variable: n2
    exponent: -alpha/(2*alpha+d)
    by: [alpha, d]
    mark: stated
    theorem: Theorem 6.7
    headline: true
    caveat: The paper states the exponent for SubOpt as a whole. Training only approximates the theorem's minimiser.
