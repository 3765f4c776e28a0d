title: The kernel's learning error against the rarity of the target
tags: [kernel]
meets: [data on a subspace, linear reward, Gaussian latent]
strains: ["the kernel integrates the labels' noise out, and is no network"]
# A linear reward has targets as rare as one likes. At this n1, even the rarest has plenty of data near it.
settings: {latent: gaussian, score: kernel, D: 4, n2: 1e9, nu: 0.5, pool: 1024, n1: 1e15, measures: [tv]}
sweep:
  a: [0, 2, 3, 4, 5, 6]
paths:
  d1:
    settings: {d: 1, t0: 1e-4, seeds: 128}
  d2:
    quick: false
    settings: {d: 2, t0: 0.004, seeds: 12}
  d3:
    quick: false
    settings: {d: 3, t0: 0.04, seeds: 12}
claims:
  - claim: 19
    statement: A rare target multiplies the distance that is due to learning by the shift factor √(1 + χ²).
    metric: tv_learn
    variable: sqrt(1 + chi2)
    exponent: 1
    by: [d]
    mark: derived
    theorem: The proof of Theorem 6.7
    caveat: The paper states a factor DistroShift(a), and this form of it is ours. No fault that we know of makes the error grow faster, so there is no control.
