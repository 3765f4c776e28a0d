title: The nonparametric reward error against the distribution shift
tags: [holder]
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)"]
sweep:
  a: [0.5, 1, 1.25, 1.5, 1.75, 2, 2.25]
settings: {world: holder, score: oracle, D: 4, nu: 0.25, pool: 16384, seeds: 48}
claims:
  - claim: 15
    statement: Moving the target multiplies the reward error by at most the shift factor √(1 + χ²).
    metric: e1
    variable: sqrt(1 + chi2)
    exponent: 1
    mark: derived
    theorem: Theorem 6.7
    kind: identity
    caveat: The paper states a factor DistroShift(a), and this form of it is ours. The Cauchy–Schwarz inequality makes it true.
