title: The nonparametric reward rate, from preferences
tags: [holder, preference]
quick: false
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)"]
strains: ["real labels, which are what Theorem 6.7 is about"]
settings: {world: holder, labels: preference, score: oracle, pool: 16384}
sweep:
  n2: {start: 2^7, stop: 2^15, factor: 4}
paths:
  features:
    settings: {reward: features, seeds: 96}
  deep:
    settings: {reward: deep, seeds: 24}
faults:
  - name: few
    title: only n2^(2/3) labels
    sweep: {n2: {start: 2^6, stop: 2^14, factor: 4}}
    derive: {starve_n2: ceil((n2 / 64)^(1/3))}
    settings: {seeds: 24}
claims:
  - claim: 9
    case: Hölder reward
    statement: From preferences, an α-smooth reward is learned at the same rate as from real labels.
    metric: e1
    variable: n2
    exponent: -alpha/(2*alpha+d)
    by: [reward]
    mark: derived
    theorem: Theorem 6.7
    caveat: Our extension of claims 9 and 10, at α = 2 and d = 2. The paper's prose does not give this case.
