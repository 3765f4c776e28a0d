title: The paper's schedule, with an ordinary ReLU network that is trained by gradient descent
tags: [holder, networks]
quick: false
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)", "Lipschitz score (6.6), as far as a ReLU reward allows"]
strains: ["gradient descent with early stopping stands in for the exact minimiser", "V comes from an SVD"]
# The network and its training are the same at every size, so only the data can make the error fall.
settings: {world: holder, latent: gaussian, score: binned, D: 4, n2: 1024, nu: 0.25, pool: 4096, samples: 2, sampler.steps: 16, measures: [tv], d: 1, seeds: 24}
sweep:
  n1: {start: 2^5, stop: 2^17, factor: 8}
derive:
  t0: 0.02 * (n1 / 256)^(-2 / 21)
faults:
  - name: frozen
    title: always 32 designs
    settings: {seeds: 56}
    derive: {starve_n1: ceil(n1 / 32)}
claims:
  - claim: 25
    case: by gradient descent
    statement: For a trained ReLU network too, that distance falls at least as fast as n1^(−2/(3(d+6))).
    metric: tv_learn
    variable: n1
    exponent: -2/(3*(d+6))
    by: [d]
    mark: stated
    theorem: Theorem 6.7
    headline: true
    caveat: Beyond this range, the training limits the network as much as its data do.
