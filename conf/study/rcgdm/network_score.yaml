title: The paper's schedule, with the trained subspace network
tags: [holder]
quick: false
controls: [control_kernel]
meets: [data on a subspace, "Hölder reward (6.4)", "light-tailed latent (6.5)", "Lipschitz score (6.6), as far as a ReLU reward allows"]
strains: ["Adam stands in for the exact minimiser"]
# The network and its training are the same at every size, so only the data can make the error fall.
settings:
  {world: holder, latent: gaussian, D: 2, n2: 1024, nu: 1, samples: 64, pool: 1024, measures: [tv], seeds: 24,
   score.width: 24, score.steps: 2000, score.batch: 512, score.rate: 0.02}
sweep:
  d: [1]
  n1: {start: 2^4, stop: 2^12, factor: 4}
derive:
  t0: 0.02 * (n1 / 64)^(-2 / (3 * (d + 6)))
claims:
  - claim: 16
    case: the bound, by a network
    statement: For the trained subspace network too, the distance that is due to learning falls at least as fast as n1^(−2/(3(d+6))).
    metric: tv_learn
    variable: n1
    exponent: -2/(3*(d+6))
    by: [d]
    mark: reconstructed
    theorem: The proof of Theorem 6.7
    headline: true
    caveat: By n1 = 2^14 this much training begins to limit the network, as much as its data do. The control is a kernel, since a network is too noisy to show so small a gap.
